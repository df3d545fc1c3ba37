// Times the checkpoints of a streaming writer whose primary-key table keeps growing.
// Usage: streaming SCRATCH_DIRECTORY [CHECKPOINTS ROWS_EACH INTERVAL_MS [OPTION=VALUE]...]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <paimon/paimon.hpp>
#include <random>
#include <thread>

#include "arrow_build.hpp"

using namespace paimon;
using Clock = std::chrono::steady_clock;

// One row in so many replaces an earlier one.
constexpr int kRowsPerUpdate = 20;

static void Must(const Status& status) {
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    std::exit(1);
  }
}

template <class T>
static T Must(Result<T> result) {
  Must(result.status());
  return std::move(result).value();
}

static double MillisSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Keys are scattered, so that every file overlaps all others and none can just change its level.
class Source {
 public:
  example::Batch Next(int rows) {
    std::vector<int64_t> ids, times;
    std::vector<double> amounts;
    std::vector<std::string> names;
    for (int row = 0; row < rows; row++) {
      const bool updates = keys_ > 0 && random_() % kRowsPerUpdate == 0;
      const uint64_t number = updates ? random_() % keys_ : keys_++;
      ids.push_back(static_cast<uint32_t>(number * 2654435761u));
      times.push_back(time_++);
      amounts.push_back(static_cast<double>(random_() % 100'000) / 100);
      names.push_back("customer-" + std::to_string(random_() % 10'000));
    }
    std::vector<const char*> texts;
    for (const std::string& name : names) texts.push_back(name.c_str());
    return example::MakeBatch({example::Int64s("id", ids), example::Int64s("time", times),
                               example::Doubles("amount", amounts),
                               example::Strings("name", texts)});
  }

  int64_t keys() const { return static_cast<int64_t>(keys_); }

 private:
  std::mt19937_64 random_{1};
  uint64_t keys_ = 0;
  int64_t time_ = 0;
};

static Table CreateTable(const char* directory, char** option, char** end) {
  auto definition = TableDefinition::FromJson(R"({"primaryKeys": ["id"], "fields": [
      {"name": "id", "type": "BIGINT"}, {"name": "time", "type": "BIGINT"},
      {"name": "amount", "type": "DOUBLE"}, {"name": "name", "type": "STRING"}]})");
  definition.SetOption("bucket", "1");
  for (; option < end; option++) {
    const std::string pair = *option;
    const size_t equals = pair.find('=');
    definition.SetOption(pair.substr(0, equals), pair.substr(equals + 1));
  }
  const Catalog catalog = Must(Catalog::Open(Must(Runtime::Create()), {{"warehouse", directory}}));
  Must(catalog.CreateDatabase("db"));
  Must(catalog.CreateTable({"db", "stream"}, definition));
  return Must(catalog.LoadTable({"db", "stream"}));
}

static int64_t CountRows(const Table& table) {
  const Plan plan = Must(Must(ScanContextBuilder(table).Finish()).NextPlan());
  BatchStream stream = Must(Must(ReadContextBuilder(table).Finish()).ReadPlan(plan));
  int64_t rows = 0;
  while (const UniqueArray batch = Must(stream.Next())) rows += batch->length;
  return rows;
}

static void Report(const char* name, std::vector<double> millis) {
  std::sort(millis.begin(), millis.end());
  const double median = millis[millis.size() / 2];
  const double p99 = millis[(millis.size() * 99 + 99) / 100 - 1];
  const auto slow = millis.end() - std::upper_bound(millis.begin(), millis.end(), 5 * median);
  std::printf("%s: p50 %.1f ms, p99 %.1f ms (%.1f times), worst %.0f ms, %td above 5 times\n", name,
              median, p99, p99 / median, millis.back(), slow);
}

int main(int argc, char** argv) {
  const int checkpoints = argc > 4 ? std::atoi(argv[2]) : 1'000;
  const int rows_each = argc > 4 ? std::atoi(argv[3]) : 21'000;
  const std::chrono::milliseconds interval{argc > 4 ? std::atoi(argv[4]) : 200};
  if ((argc != 2 && argc < 5) || checkpoints < 1 || rows_each < 1) {
    const char* more = "[CHECKPOINTS ROWS_EACH INTERVAL_MS [OPTION=VALUE]...]";
    return std::fprintf(stderr, "usage: %s SCRATCH_DIRECTORY %s\n", argv[0], more), 2;
  }
  const Table table = CreateTable(argv[1], argv + std::min(argc, 5), argv + argc);
  Write writer = Must(WriteContextBuilder(table, "stream").Finish());
  Commit commit = Must(CommitContextBuilder(table, "stream").Finish());
  Source source;
  std::vector<double> prepared, committed;

  const auto begun = Clock::now();
  for (int checkpoint = 1; checkpoint <= checkpoints; checkpoint++) {
    example::Batch batch = source.Next(rows_each);
    // The schedule is fixed, so after a stall the late checkpoints follow without a pause.
    std::this_thread::sleep_until(begun + checkpoint * interval);
    const auto start = Clock::now();
    Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
    const CommitMessages messages = Must(writer.PrepareCommit(checkpoint));
    prepared.push_back(MillisSince(start));
    Must(commit.Apply(messages, checkpoint));
    committed.push_back(MillisSince(start));
  }
  const double seconds = MillisSince(begun) / 1000;
  Must(commit.Apply(Must(writer.PrepareCommit())));

  const int64_t rows = CountRows(table);
  if (rows != source.keys()) return std::fprintf(stderr, "the table has other rows\n"), 1;
  std::printf("%d checkpoints in %.1f s, up to %lld rows\n", checkpoints, seconds,
              static_cast<long long>(rows));
  Report("write and prepare", prepared);
  Report("with the commit", committed);
}
