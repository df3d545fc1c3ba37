// Prints how many vector searches one caller gets through in a second, without Python in between.
// Usage: vector_queries TABLE QUERIES DIMENSION SECONDS. ../parts/search.py makes the table, whose
// column is `v`, and the file of raw floats.
#include <fstream>

#include "must.hpp"
#include "timing.hpp"

using namespace paimon;
using Query = std::vector<float>;

constexpr uint64_t kRows = 10;

static void Search(const Table& table, const Read& read, const Query& query) {
  ScanContextBuilder search(table);
  search.SetVectorSearch("v", query, query.size(), kRows);
  const Plan plan = Must(Must(search.Finish()).NextPlan());
  uint64_t rows = 0;
  for (SplitView split : plan.splits()) {
    BatchStream stream = Must(read.ReadSplit(split));
    while (const UniqueArray batch = Must(stream.Next())) rows += batch->length;
  }
  if (rows != kRows) Must(Status(PAIMON_INTERNAL, "a search gave too few rows"));
}

static std::vector<Query> ReadQueries(const char* path, size_t dimension) {
  std::vector<Query> queries;
  std::ifstream file(path, std::ios::binary);
  Query next(dimension);
  while (file.read(reinterpret_cast<char*>(next.data()), dimension * sizeof(float))) {
    queries.push_back(next);
  }
  if (queries.empty()) Must(Status(PAIMON_INVALID_ARGUMENT, "there are no queries"));
  return queries;
}

int main(int argc, char** argv) {
  if (argc != 5 || std::atoi(argv[3]) <= 0) {
    return std::fprintf(stderr, "usage: %s TABLE QUERIES DIMENSION SECONDS\n", argv[0]), 2;
  }
  const std::vector<Query> queries = ReadQueries(argv[2], std::atoi(argv[3]));
  const double seconds = std::atof(argv[4]);
  const Table table = Must(Table::Open(Must(Runtime::Create()), argv[1]));
  ReadContextBuilder reading(table);
  const Read read = Must(reading.SetProjection({"_ROW_ID", "__paimon_search_score"}).Finish());
  for (const Query& query : queries) Search(table, read, query);

  const auto start = timing::Clock::now();
  size_t done = 0;
  do {
    Search(table, read, queries[done++ % queries.size()]);
  } while (timing::SecondsSince(start) < seconds);
  timing::Print("Queries per second", {done / timing::SecondsSince(start)});
}
