// Altering tables, listing partitions, and database properties.
#include "support.hpp"

TEST(every_kind_of_change) {
  const Catalog& catalog = warehouse.catalog;
  const Identifier name{"db", "t"};
  warehouse.CreateKeyValue({{"primary-key", "k"}, {"old", "1"}});
  Must(catalog.AlterTable(name, SchemaChanges().DropPrimaryKey().SetColumnNullable("k", true)));
  Insert(Must(catalog.LoadTable(name)), {Int32s("k", {1}), Strings("v", {"a"})});

  Must(catalog.AlterTable(name, SchemaChanges()
                                    .AddColumn("r", "ROW<x INT>", Position::Before("v"), "a row")
                                    .AddColumn({"r", "y"}, "INT", Position::First())
                                    .AddColumn("n", "INT", Position::After("k"))
                                    .DropColumn({"r", "x"})
                                    .RenameColumn("v", "w")
                                    .MoveColumn("k", Position::Last())
                                    .SetColumnType("k", "DOUBLE")
                                    .SetColumnComment("r", std::nullopt)
                                    .SetColumnDefault("n", "77")
                                    .SetComment("notes")
                                    .SetOption("new", "2")
                                    .RemoveOption("old")));
  const Table table = Must(catalog.LoadTable(name));
  Same(ReadAll(table), {"NULL | NULL | a | 1"});
  CHECK(Must(table.GetOptions()) == Options{{"branch", "main"}, {"new", "2"}});
  const std::string json = Must(table.GetSchemaJson());
  const auto has = [&](const char* text) { return json.find(text) != std::string::npos; };
  CHECK(has("notes") && has("\"77\"") && has("\"y\"") && !has("\"x\"") && !has("a row"));

  Refused(catalog.AlterTable(name, SchemaChanges().DropColumn("v")), PAIMON_NOT_FOUND, "'v'");
  Refused(catalog.AlterTable(name, SchemaChanges().AddColumn("z", "INTT").SetComment("x")),
          PAIMON_UNSUPPORTED, "INTT");
  Refused(catalog.AlterTable(name, SchemaChanges().MoveColumn("k", {})), PAIMON_INVALID_ARGUMENT,
          "position");
}

TEST(partitions_are_listed) {
  const Table table = warehouse.CreateKeyValue({{"partition", "v"}});
  Insert(table, {Int32s("k", {1, 2, 3}), Strings("v", {"a", "b", "a"})});
  const Lines rows = Sorted(warehouse.catalog.ListPartitions({"db", "t"}));
  CHECK(rows.size() == 2 && rows[0].find("| 2 |") != std::string::npos);
}

TEST(a_directory_has_no_properties) {
  const Catalog& catalog = warehouse.catalog;
  CHECK(Must(catalog.GetDatabaseProperties("db")).empty());
  Refused(catalog.GetDatabaseProperties("none"), PAIMON_NOT_FOUND, "'none'");
  Refused(catalog.AlterDatabase("db", {{"a", "1"}}, {"b"}), PAIMON_UNSUPPORTED, "properties");
}
