// Every kind of table behind the one handle.
#include <filesystem>
#include <fstream>

#include "support.hpp"

static const Options kCsv{{"type", "format-table"}, {"file.format", "csv"}};

TEST(one_api_names_copies_and_scans_every_kind) {
  const std::vector<std::pair<const char*, const char*>> columns{{"k", "INT"}, {"v", "STRING"}};
  for (const Table& table : {warehouse.Create("append", columns),
                             warehouse.Create("keyed", columns, {{"primary-key", "k"}}),
                             warehouse.Create("csv", columns, kCsv)}) {
    Insert(table, {Int32s("k", {1}), Strings("v", {"a"})});
  }
  const struct {
    std::string database, name;
    int32_t kind;
    Lines rows;
  } kinds[] = {
      {"db", "append", PAIMON_TABLE_APPEND, {"1 | a"}},
      {"db", "keyed", PAIMON_TABLE_PRIMARY_KEY, {"1 | a"}},
      {"db", "csv", PAIMON_TABLE_FORMAT, {"1 | a"}},
      {"db", "keyed$audit_log", PAIMON_TABLE_SYSTEM, {"+I | 1 | a"}},
      {"sys", "partitions", PAIMON_TABLE_SYSTEM, {}},
  };
  for (const auto& [database, name, kind, rows] : kinds) {
    const Table table = Must(warehouse.catalog.LoadTable({database, name}));
    const Table copy = Must(table.Copy({{"note", "x"}, {"type", "object-table"}}));
    Same({copy.name(), copy.full_name(), copy.location()},
         {name, database + "." + name, table.location()});
    CHECK(table.kind() == kind && copy.kind() == kind);
    CHECK(Must(copy.GetOptions()).count("note") && !Must(table.GetOptions()).count("note"));
    Same(ReadAll(copy), rows);
    if (kind == PAIMON_TABLE_SYSTEM) {
      Refused(WriteContextBuilder(table).Finish(), PAIMON_UNSUPPORTED, "read-only");
      Refused(CommitContextBuilder(table).Finish(), PAIMON_UNSUPPORTED, "read-only");
    }
  }
}

TEST(a_format_table_takes_files_that_others_put_there_and_has_no_history) {
  const Table table = warehouse.CreateKeyValue(kCsv);
  std::ofstream(table.location() + "/export.csv") << "1,\"a, b\"\r\n2,c";
  Same(ReadAll(table), {"1 | a, b", "2 | c"});
  Refused(table.SwitchToBranch("dev"), PAIMON_UNSUPPORTED, "format table");
  Refused(table.Copy({{"scan.snapshot-id", "1"}}), PAIMON_UNSUPPORTED, "'scan.snapshot-id'");
  Refused(warehouse.catalog.LoadTable({"db", "t$files"}), PAIMON_UNSUPPORTED, "format table");
}

TEST(an_override_serves_every_operation_and_changes_no_file) {
  const Table stored = warehouse.CreateKeyValue({{"data-file.prefix", "stored-"},
                                                 {"commit.user-prefix", "stored"},
                                                 {"source.split.target-size", "1 gb"}});
  const Table table =
      Must(warehouse.catalog.LoadTable({"db", "t"}, {{"data-file.prefix", "mine-"},
                                                     {"commit.user-prefix", "mine"},
                                                     {"source.split.target-size", "1 b"}}));
  Insert(table, {Int32s("k", {1}), Strings("v", {"a"})});
  Insert(table, {Int32s("k", {2}), Strings("v", {"b"})});
  const auto all_hold = [&](const char* name, const char* text) {
    const Lines rows = ReadAll(Must(warehouse.catalog.LoadTable({"db", name})));
    const auto holds = [&](const std::string& row) { return row.find(text) != std::string::npos; };
    return rows.size() == 2 && std::all_of(rows.begin(), rows.end(), holds);
  };
  CHECK(all_hold("t$files", "/mine-") && all_hold("t$snapshots", "| mine_"));
  const Plan small = PlanOf(table), large = PlanOf(stored);
  CHECK(small.splits().size() == 2 && large.splits().size() == 1);
  const Table again = Must(warehouse.catalog.LoadTable({"db", "t"}));
  CHECK(Must(again.GetSchemaJson()) == Must(stored.GetSchemaJson()));
  CHECK(!std::filesystem::exists(table.location() + "/schema/schema-1"));
}

TEST(no_kind_of_table_or_file_passes_the_batch_size) {
  const std::vector<std::pair<const char*, Options>> layouts = {
      {"parquet", {}},
      {"orc", {{"file.format", "orc"}}},
      {"avro", {{"file.format", "avro"}}},
      {"keyed", {{"primary-key", "k"}, {"bucket", "1"}}},
      {"evolving", {{"row-tracking.enabled", "true"}, {"data-evolution.enabled", "true"}}},
      {"csv", kCsv}};
  for (const auto& [name, options] : layouts) {
    const Table table = warehouse.Create(name, {{"k", "INT"}}, options);
    for (const int32_t key : {3, 4, 5}) Insert(table, {Int32s("k", {1, 2, key})});
  }
  for (const char* name : {"parquet", "orc", "avro", "keyed", "evolving", "csv", "keyed$audit_log",
                           "keyed$snapshots", "orc$files"}) {
    const Table table = Must(warehouse.catalog.LoadTable({"db", name}));
    for (const bool counts_only : {false, true}) {
      ReadContextBuilder builder(table);
      if (counts_only) builder.SetProjection({});
      BatchStream stream = Must(Must(builder.SetBatchSize(2).Finish()).ReadPlan(PlanOf(table)));
      int64_t rows = 0;
      while (const UniqueArray batch = Must(stream.Next())) {
        CHECK(batch->length <= 2);
        rows += batch->length;
      }
      CHECK(rows > 2 && rows == static_cast<int64_t>(ReadAll(table).size()));
    }
  }
}
