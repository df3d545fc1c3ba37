// Prints the rows of a split that Planner.java made. It reads no snapshot or manifest.
//   worker TABLE SCHEMA_FILE SPLIT_FILE
#include <cstdio>
#include <fstream>
#include <iterator>
#include <paimon/paimon.hpp>

#include "../arrow_print.hpp"

static paimon::Result<paimon::BatchStream> ReadSplit(const paimon::Runtime& runtime,
                                                     const std::string& path,
                                                     const std::string& schema_json,
                                                     const std::string& split_bytes) {
  PAIMON_TRY_ASSIGN(const auto table, paimon::Table::Open(runtime, path, {}, schema_json));
  PAIMON_TRY_ASSIGN(const auto split, paimon::Split::Deserialize(split_bytes));
  PAIMON_TRY_ASSIGN(const auto read, paimon::ReadContextBuilder(table).Finish());
  return read.ReadSplit(split);
}

static paimon::Result<std::string> Load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return paimon::Status(PAIMON_IO, "cannot open " + path);
  return std::string(std::istreambuf_iterator<char>(file), {});
}

static paimon::Status Run(const char* path, const char* schema_file, const char* split_file) {
  PAIMON_TRY_ASSIGN(const auto runtime, paimon::Runtime::Create());
  PAIMON_TRY_ASSIGN(const auto schema_json, Load(schema_file));
  PAIMON_TRY_ASSIGN(const auto split_bytes, Load(split_file));
  PAIMON_TRY_ASSIGN(auto batches, ReadSplit(runtime, path, schema_json, split_bytes));
  return example::Print(std::move(batches));
}

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fprintf(stderr, "usage: %s TABLE SCHEMA_FILE SPLIT_FILE\n", argv[0]);
    return 2;
  }
  const paimon::Status status = Run(argv[1], argv[2], argv[3]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
