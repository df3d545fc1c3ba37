// Prints the schema and the first rows of a table.
//   show_table PATH [KEY=VALUE]...     The options may choose a branch, tag or snapshot.
#include <cstdio>
#include <paimon/paimon.hpp>

#include "arrow_print.hpp"

constexpr uint64_t kRows = 20;

static paimon::Status Show(const char* path, const paimon::Options& options) {
  PAIMON_TRY_ASSIGN(const auto runtime, paimon::Runtime::Create());
  PAIMON_TRY_ASSIGN(const auto table, paimon::Table::Open(runtime, path, options));
  PAIMON_TRY_ASSIGN(const auto schema, table.GetSchemaJson());
  std::printf("Table %s\n%s\n\n", table.full_name().c_str(), schema.c_str());

  PAIMON_TRY_ASSIGN(auto scan, paimon::ScanContextBuilder(table).SetLimit(kRows).Finish());
  PAIMON_TRY_ASSIGN(const auto plan, scan.NextPlan());
  PAIMON_TRY_ASSIGN(const auto read, paimon::ReadContextBuilder(table).SetLimit(kRows).Finish());
  PAIMON_TRY_ASSIGN(auto batches, read.ReadPlan(plan));
  return example::Print(std::move(batches));
}

int main(int argc, char** argv) {
  // Microseconds reach every year that a table can hold; nanoseconds do not.
  paimon::Options options{{"read.timestamp-unit", "micros"}};
  bool is_well_formed = argc >= 2;
  for (int i = 2; i < argc; i++) {
    const std::string option = argv[i];
    const size_t equals = option.find('=');
    is_well_formed &= equals != std::string::npos;
    options[option.substr(0, equals)] = option.substr(equals + 1);
  }
  if (!is_well_formed) {
    std::fprintf(stderr, "usage: %s PATH [KEY=VALUE]...\n", argv[0]);
    return 2;
  }
  const paimon::Status status = Show(argv[1], options);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
