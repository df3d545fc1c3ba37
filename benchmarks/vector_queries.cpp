// Prints how many vector searches one caller gets through in a second, without Python in between.
// Usage: vector_queries TABLE QUERIES DIMENSION SECONDS. search.py makes the table, whose column is
// `v`, and the file of raw floats.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <paimon/paimon.hpp>

using namespace paimon;
using Clock = std::chrono::steady_clock;

constexpr uint64_t kRows = 10;

static Status Search(const Table& table, const Read& read, const std::vector<float>& query) {
  ScanContextBuilder search(table);
  PAIMON_TRY_ASSIGN(auto scan, search.SetVectorSearch("v", query, query.size(), kRows).Finish());
  PAIMON_TRY_ASSIGN(const Plan plan, scan.NextPlan());
  uint64_t rows = 0;
  for (SplitView split : plan.splits()) {
    PAIMON_TRY_ASSIGN(auto stream, read.ReadSplit(split));
    while (true) {
      PAIMON_TRY_ASSIGN(const auto batch, stream.Next());
      if (!batch) break;
      rows += batch->length;
    }
  }
  return rows == kRows ? Status() : Status(PAIMON_INTERNAL, "a search gave too few rows");
}

static Status Run(const char* path, const char* query_file, size_t dimension, double seconds) {
  std::vector<std::vector<float>> queries;
  std::ifstream file(query_file, std::ios::binary);
  std::vector<float> next(dimension);
  while (file.read(reinterpret_cast<char*>(next.data()), dimension * sizeof(float))) {
    queries.push_back(next);
  }
  if (queries.empty()) return Status(PAIMON_INVALID_ARGUMENT, "there are no queries");

  PAIMON_TRY_ASSIGN(const auto runtime, Runtime::Create());
  PAIMON_TRY_ASSIGN(const auto table, Table::Open(runtime, path));
  ReadContextBuilder reading(table);
  reading.SetProjection({"_ROW_ID", "__paimon_search_score"});
  PAIMON_TRY_ASSIGN(const auto read, reading.Finish());
  for (const auto& query : queries) PAIMON_TRY(Search(table, read, query));

  const auto start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  size_t done = 0;
  for (; elapsed() < seconds; done++) {
    PAIMON_TRY(Search(table, read, queries[done % queries.size()]));
  }
  std::printf("%f\n", done / elapsed());
  return {};
}

int main(int argc, char** argv) {
  if (argc != 5 || std::atoi(argv[3]) <= 0) {
    return std::fprintf(stderr, "usage: %s TABLE QUERIES DIMENSION SECONDS\n", argv[0]), 2;
  }
  const Status status = Run(argv[1], argv[2], std::atoi(argv[3]), std::atof(argv[4]));
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
