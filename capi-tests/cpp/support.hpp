// What the C++ tests share. A test program defines cases with TEST, and gets its main() from here.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <paimon/paimon.hpp>
#include <string>
#include <vector>

#include "arrow_build.hpp"
#include "arrow_print.hpp"

using namespace example;
using namespace paimon;
using Lines = std::vector<std::string>;

[[noreturn]] inline void Fail(const std::string& why, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: %s\n", file, line, why.c_str());
  std::_Exit(1);
}

#define CHECK(...) ((__VA_ARGS__) ? void() : Fail("not true: " #__VA_ARGS__, __FILE__, __LINE__))

// These report the line of their caller.
#define CALLER const char *file = __builtin_FILE(), int line = __builtin_LINE()

inline void Must(const Status& status, CALLER) {
  if (!status.ok()) Fail(status.ToString(), file, line);
}

template <class T>
T Must(Result<T> result, CALLER) {
  Must(result.status(), file, line);
  return std::move(result).value();
}

// The Status or Result must have this code, and a message that holds `text`.
template <class Outcome>
void Refused(const Outcome& outcome, int32_t code, const std::string& text, CALLER) {
  const Status& status = outcome.status();
  if (status.code() != code || status.message().find(text) == std::string::npos) {
    Fail("expected " + Status(code, text).ToString() + ", got " + status.ToString(), file, line);
  }
}

inline void Same(const Lines& actual, const Lines& expected, CALLER) {
  std::string text = "other rows than expected:";
  for (const std::string& row : actual) text += "\n  " + row;
  if (actual != expected) Fail(text, file, line);
}

inline Plan PlanOf(const Table& table) {
  return Must(Must(ScanContextBuilder(table).Finish()).NextPlan());
}

// The rows of a stream as text, such as "1 | a", sorted.
inline Lines Sorted(Result<BatchStream> stream, CALLER) {
  Lines rows = Must(Rows(Must(std::move(stream), file, line)), file, line);
  std::sort(rows.begin(), rows.end());
  return rows;
}

inline Lines ReadAll(const Table& table, CALLER) {
  return Sorted(Must(ReadContextBuilder(table).Finish()).ReadPlan(PlanOf(table)), file, line);
}

inline CommitMessages Prepare(const Table& table, const std::vector<Column>& columns, CALLER) {
  Write writer = Must(WriteContextBuilder(table).Finish(), file, line);
  Batch batch = MakeBatch(columns);
  Must(writer.WriteBatch(*batch.schema, std::move(batch.array)), file, line);
  return Must(writer.PrepareCommit(), file, line);
}

// Writes and commits, and gives the snapshot's id.
inline int64_t Insert(const Table& table, const std::vector<Column>& columns, CALLER) {
  const CommitMessages messages = Prepare(table, columns, file, line);
  return Must(Must(CommitContextBuilder(table).Finish()).Apply(messages), file, line);
}

// Each case gets a warehouse of its own, with the database "db".
struct Warehouse {
  std::string path;
  Runtime runtime = Must(RuntimeBuilder().SetOption("threads", "2").Finish());
  Catalog catalog = Must(Catalog::Open(runtime, {{"warehouse", path}}));

  // `columns` are pairs of a name and an SQL type.
  Table Create(const std::string& name,
               const std::vector<std::pair<const char*, const char*>>& columns,
               const Options& options = {}, CALLER) const {
    std::string fields;
    for (const auto& [column, type] : columns) {
      fields += (fields.empty() ? "" : ",") + std::string(R"({"name":")") + column +
                R"(","type":")" + type + R"("})";
    }
    auto definition = TableDefinition::FromJson(R"({"fields":[)" + fields + "]}");
    for (const auto& [key, value] : options) definition.SetOption(key, value);
    Must(catalog.CreateTable({"db", name}, definition), file, line);
    return Must(catalog.LoadTable({"db", name}), file, line);
  }

  // The table `t(k INT, v STRING)`. The option "primary-key" gives it one.
  Table CreateKeyValue(const Options& options = {}, CALLER) const {
    return Create("t", {{"k", "INT"}, {"v", "STRING"}}, options, file, line);
  }
};

struct Case {
  const char* name;
  void (*run)(Warehouse&);
};

inline std::vector<Case> cases;

#define TEST(name)                                                         \
  static void name(Warehouse&);                                            \
  static const bool name##_added = (cases.push_back({#name, name}), true); \
  static void name([[maybe_unused]] Warehouse& warehouse)

int main(int argc, char** argv) {
  CHECK(argc == 2 && !cases.empty());
  for (const Case& test : cases) {
    Warehouse warehouse{std::string(argv[1]) + "/" + test.name};
    Must(warehouse.catalog.CreateDatabase("db"));
    test.run(warehouse);
  }
}
