// Times the checkpoints of a streaming writer whose primary-key table keeps growing.
// Usage: streaming EMPTY_DIRECTORY CHECKPOINTS
#include <random>
#include <thread>

#include "arrow_build.hpp"
#include "must.hpp"
#include "timing.hpp"

using namespace paimon;
using timing::Clock;

constexpr int kRowsPerCheckpoint = 21'000;
constexpr std::chrono::milliseconds kInterval{200};
// One row in so many replaces an earlier one.
constexpr int kRowsPerUpdate = 20;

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

static Table CreateTable(const char* directory) {
  auto definition = TableDefinition::FromJson(R"({"primaryKeys": ["id"], "fields": [
      {"name": "id", "type": "BIGINT"}, {"name": "time", "type": "BIGINT"},
      {"name": "amount", "type": "DOUBLE"}, {"name": "name", "type": "STRING"}]})");
  definition.SetOption("bucket", "1");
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

static void Report(const char* name, const std::vector<double>& millis) {
  using timing::Percentile;
  timing::Print(name, {Percentile(millis, 50), Percentile(millis, 99), Percentile(millis, 100)});
}

int main(int argc, char** argv) {
  const int checkpoints = argc == 3 ? std::atoi(argv[2]) : 0;
  if (checkpoints < 1) {
    return std::fprintf(stderr, "usage: %s EMPTY_DIRECTORY CHECKPOINTS\n", argv[0]), 2;
  }
  const Table table = CreateTable(argv[1]);
  Write writer = Must(WriteContextBuilder(table, "stream").Finish());
  Commit commit = Must(CommitContextBuilder(table, "stream").Finish());
  Source source;
  std::vector<double> prepared, committed;

  const auto begun = Clock::now();
  for (int checkpoint = 1; checkpoint <= checkpoints; checkpoint++) {
    example::Batch batch = source.Next(kRowsPerCheckpoint);
    // The schedule is fixed, so after a stall the late checkpoints follow without a pause.
    std::this_thread::sleep_until(begun + checkpoint * kInterval);
    const auto start = Clock::now();
    Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
    const CommitMessages messages = Must(writer.PrepareCommit(checkpoint));
    prepared.push_back(1000 * timing::SecondsSince(start));
    Must(commit.Apply(messages, checkpoint));
    committed.push_back(1000 * timing::SecondsSince(start));
  }
  Must(commit.Apply(Must(writer.PrepareCommit())));

  if (CountRows(table) != source.keys()) return std::fputs("the table has other rows\n", stderr), 1;
  Report("Writing and preparing", prepared);
  Report("With the commit", committed);
}
