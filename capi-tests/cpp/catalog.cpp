// Catalogs, tables, options and branches.
#include <filesystem>

#include "support.hpp"

static const char* const kSchema = R"({"fields": [{"name": "k", "type": "INT"}]})";

TEST(databases_and_tables_come_and_go) {
  const Catalog& catalog = warehouse.catalog;
  Must(catalog.CreateDatabase("größe"));
  Must(catalog.CreateDatabase("db", /*ignore_if_exists=*/true));
  Refused(catalog.CreateDatabase("db"), PAIMON_ALREADY_EXISTS, "'db'");
  Same(Must(catalog.ListDatabases()), {"db", "größe"});

  const auto definition = TableDefinition::FromJson(kSchema);
  Must(catalog.CreateTable({"db", "a b"}, definition));
  Must(catalog.CreateTable({"db", "a b"}, definition, /*ignore_if_exists=*/true));
  Refused(catalog.CreateTable({"db", "a b"}, definition), PAIMON_ALREADY_EXISTS, "'db.a b'");
  Refused(catalog.CreateTable({"none", "t"}, definition), PAIMON_NOT_FOUND, "'none'");
  std::filesystem::create_directory(warehouse.path + "/db.db/no_table");
  Same(Must(catalog.ListTables("db")), {"a b"});

  Must(catalog.RenameTable({"db", "a b"}, {"größe", "t"}));
  Refused(catalog.LoadTable({"db", "a b"}), PAIMON_NOT_FOUND, "'db.a b'");
  Refused(catalog.DropDatabase("größe"), PAIMON_INVALID_STATE, "still has tables");
  Must(catalog.DropTable({"größe", "t"}));
  Must(catalog.DropTable({"größe", "t"}, /*ignore_if_missing=*/true));
  Refused(catalog.DropTable({"größe", "t"}), PAIMON_NOT_FOUND, "'größe.t'");
  Must(catalog.DropDatabase("größe"));

  Must(catalog.CreateTable({"db", "t"}, definition));
  Must(catalog.DropDatabase("db", false, /*cascade=*/true));
  Same(Must(catalog.ListDatabases()), {});
}

TEST(names_stay_inside_the_warehouse) {
  const Catalog& catalog = warehouse.catalog;
  const auto definition = TableDefinition::FromJson(kSchema);
  warehouse.CreateKeyValue();
  for (const std::string& name : Lines{"", " ", ".", "..", "../x", "/x", "a\\b", {"t\0x", 3}}) {
    Refused(catalog.CreateDatabase(name), PAIMON_INVALID_ARGUMENT, "");
    Refused(catalog.DropDatabase(name, true, true), PAIMON_INVALID_ARGUMENT, "");
    Refused(catalog.CreateTable({"db", name}, definition), PAIMON_INVALID_ARGUMENT, "");
    Refused(catalog.DropTable({"db", name}, true), PAIMON_INVALID_ARGUMENT, "");
    Refused(catalog.RenameTable({"db", "t"}, {"db", name}), PAIMON_INVALID_ARGUMENT, "");
  }
  Refused(catalog.LoadTable({"db", "t", "../../x"}), PAIMON_INVALID_ARGUMENT, "../../x");
  Refused(catalog.DropTable({"db", "t$branch_dev"}), PAIMON_INVALID_ARGUMENT, "branch");
  Same(Must(catalog.ListTables("db")), {"t"});
}

TEST(a_table_describes_itself) {
  const Batch columns = MakeBatch({Strings("day", {}), Int64s("id", {}), Doubles("x", {})});
  Must(warehouse.catalog.CreateTable({"db", "t"}, TableDefinition::FromArrow(*columns.schema)
                                                      .SetPrimaryKeys({"id", "day"})
                                                      .SetPartitionKeys({"day"})
                                                      .SetOption("bucket", "2")
                                                      .SetComment("notes")));
  const std::string location = warehouse.path + "/db.db/t";
  const Table table =
      Must(Table::Open(warehouse.runtime, "file://" + location + "/", {{"x", "y"}}));
  Same({table.name(), table.full_name(), table.location(), table.branch()},
       {"t", "db.t", location, "main"});
  Same(Must(table.GetPrimaryKeys()), {"id", "day"});
  Same(Must(table.GetPartitionKeys()), {"day"});
  CHECK(Must(table.GetOptions()) == Options{{"branch", "main"}, {"bucket", "2"}, {"x", "y"}});
  const UniqueSchema schema = Must(table.GetSchema());
  CHECK(schema->children[1]->flags == 0 && schema->children[2]->flags == ARROW_FLAG_NULLABLE);

  // A worker that is given the schema needs no schema file.
  const std::string json = Must(table.GetSchemaJson());
  CHECK(json.find("notes") != std::string::npos);
  Insert(table, {Strings("day", {"mon"}), Int64s("id", {1}), Doubles("x", {0.5})});
  std::filesystem::remove_all(location + "/schema");
  Same(ReadAll(Must(Table::Open(warehouse.runtime, location, {}, json))), {"mon | 1 | 0.5"});
  Refused(Table::Open(warehouse.runtime, location, {}, "{"), PAIMON_INVALID_ARGUMENT, "JSON");
}

template <class Builder>
static void CheckContext(const Table& table) {
  const auto with = [&](const char* key, const char* value) {
    return Builder(table).SetOption(key, value).Finish().status();
  };
  Must(with("bucket", " 2"));
  Must(with("target-file-size", "65536KB"));
  Must(with("merge-engine", "Deduplicate"));
  Must(with("read.batch-size", "7"));
  Refused(with("bucket", "4"), PAIMON_INVALID_ARGUMENT,
          "option 'bucket' is '4' in the context but '2' on the table");
  Refused(with("fs.oss.accessKeySecret", "other"), PAIMON_INVALID_ARGUMENT,
          "is '******' in the context but '******' on the table");
  Refused(with("read.batch-size", "many"), PAIMON_INVALID_ARGUMENT, "read.batch-size");
  for (const char* key : {"scan.snapshot-id", "s3.endpoint", "sequence.field"}) {
    Refused(with(key, "1"), PAIMON_INVALID_ARGUMENT, "paimon_table_copy");
  }
  Refused(Builder(table).SetBranch("qa").Finish(), PAIMON_INVALID_ARGUMENT, "'main' and 'qa'");
}

TEST(contexts_cannot_contradict_their_table) {
  warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "2"}, {"target-file-size", "64 mb"}});
  const Table table = Must(
      warehouse.catalog.LoadTable({"db", "t", "MAIN"}, {{"fs.oss.accessKeySecret", "made-up"}}));
  CheckContext<ScanContextBuilder>(table);
  CheckContext<ReadContextBuilder>(table);
  CheckContext<WriteContextBuilder>(table);
  CheckContext<CommitContextBuilder>(table);
}

TEST(every_way_to_name_a_branch_agrees) {
  const Table main = warehouse.CreateKeyValue();
  std::filesystem::create_directories(main.location() + "/branch/branch-dev");
  std::filesystem::copy(main.location() + "/schema", main.location() + "/branch/branch-dev/schema");
  Insert(main, {Int32s("k", {1}), Strings("v", {"main"})});
  const Table dev = Must(main.SwitchToBranch("dev"));
  const CommitMessages messages = Prepare(dev, {Int32s("k", {2}), Strings("v", {"dev"})});
  CHECK(Must(Must(CommitContextBuilder(main).SetBranch("dev").Finish()).Apply(messages)) == 1);

  const Catalog& catalog = warehouse.catalog;
  Same(ReadAll(Must(catalog.LoadTable({"db", "t", "dev"}))), {"2 | dev"});
  Same(ReadAll(Must(catalog.LoadTable({"db", "t$branch_dev"}))), {"2 | dev"});
  Same(ReadAll(Must(Table::Open(warehouse.runtime, main.location(), {{"branch", "dev"}}))),
       {"2 | dev"});
  Same(ReadAll(Must(dev.Copy({{"branch", "main"}}))), {"2 | dev"});
  Same(ReadAll(Must(main.Copy({{"branch", "dev"}, {"type", "format-table"}}))), {"1 | main"});
  Same({dev.full_name(), dev.branch(), main.branch()}, {"db.t$branch_dev", "dev", "main"});

  Refused(catalog.LoadTable({"db", "t"}, {{"branch", "dev"}}), PAIMON_INVALID_ARGUMENT,
          "identifier");
  Refused(catalog.LoadTable({"db", "t", "dev"}, {{"branch", "qa"}}), PAIMON_INVALID_ARGUMENT,
          "'dev' and 'qa'");
  Refused(main.SwitchToBranch("qa"), PAIMON_NOT_FOUND, "branch 'qa'");
}
