// Snapshot read views and point lookups.
#include <filesystem>
#include <thread>

#include "support.hpp"

static const Options kKeyed = {{"primary-key", "k"}, {"bucket", "2"}};

static Lines Find(const Lookup& lookup, const std::vector<int32_t>& keys) {
  Batch batch = MakeBatch({Int32s("k", keys)});
  const UniqueArray found = Must(lookup.Get(*batch.schema, std::move(batch.array)));
  const UniqueSchema schema = Must(lookup.GetSchema());
  Lines rows(found->length);
  for (int64_t row = 0; row < found->length; row++) {
    for (int64_t column = 0; column < found->n_children; column++) {
      rows[row] += Value(*schema->children[column], *found->children[column], row) + ";";
    }
  }
  return rows;
}

TEST(a_view_outlives_its_table_and_serves_many_threads) {
  SnapshotReadView view;
  {
    const Table table = warehouse.CreateKeyValue(kKeyed);
    Insert(table, {Int32s("k", {1, 2}), Strings("v", {"a", "b"})});
    view = Must(PlanOf(table).GetReadView());
    Insert(table, {Int32s("k", {2, 3}), Strings("v", {"new", "new"})});
  }
  CHECK(view.snapshot_id() == 1 && view.branch() == "main");
  CHECK(view.location() == warehouse.path + "/db.db/t");
  CHECK(Must(view.GetSchema())->n_children == 2);
  CHECK(Must(view.GetSchemaJson()).find("primaryKeys") != std::string::npos);

  const Table table = Must(Table::Open(warehouse.runtime, "file:" + view.location() + "/"));
  const Lookup lookup = Must(Lookup::Create(table, view, {"v"}));
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; i++) {
    threads.emplace_back([&] {
      const Plan plan = Must(Must(ScanContextBuilder(table).SetReadView(view).Finish()).NextPlan());
      const Read read = Must(ReadContextBuilder(table).SetReadView(view).Finish());
      Same(Sorted(read.ReadPlan(plan)), {"1 | a", "2 | b"});
      Same(Find(lookup, {3, 2, 1, 2}), {"NULL;false;", "b;true;", "a;true;", "b;true;"});
    });
  }
  for (std::thread& thread : threads) thread.join();
  Same(Find(Must(Lookup::Create(table)), {2}), {"2;new;true;"});
}

TEST(a_lookup_says_what_is_wrong_with_its_keys) {
  Refused(Lookup::Create(warehouse.Create("log", {{"k", "INT"}})), PAIMON_INVALID_ARGUMENT,
          "primary key");
  const Lookup lookup = Must(Lookup::Create(warehouse.CreateKeyValue(kKeyed)));
  Same(Find(lookup, {1}), {"NULL;NULL;false;"});
  for (const Column& column : {Int32s("other", {1}), Strings("k", {"1"})}) {
    Batch batch = MakeBatch({column});
    Refused(lookup.Get(*batch.schema, std::move(batch.array)), PAIMON_INVALID_ARGUMENT, "'k'");
  }
}

TEST(an_index_changes_no_answer) {
  const Table table = warehouse.CreateKeyValue(
      {{"row-tracking.enabled", "true"}, {"data-evolution.enabled", "true"}});
  const Predicate seven = Must(Predicate::Leaf(PAIMON_OP_EQUAL, "k", Literals().Int(7)));
  const auto sevens = [&] {
    const Plan plan = Must(Must(ScanContextBuilder(table).SetFilter(seven).Finish()).NextPlan());
    return Sorted(Must(ReadContextBuilder(table).SetFilter(seven).Finish()).ReadPlan(plan));
  };
  const GlobalIndex index{"k", "Bitmap"};
  Insert(table, {Int32s("k", {7, 8}), Strings("v", {"a", "b"})});
  CHECK(Must(index.Build(table)) == 2 && Must(index.Build(table)) == 0);
  Insert(table, {Int32s("k", {7}), Strings("v", {"c"})});
  Same(sevens(), {"7 | a", "7 | c"});
  CHECK(Must(index.Drop(table)) == 4);
  Same(sevens(), {"7 | a", "7 | c"});
  Refused(GlobalIndex{"k", "vector"}.Build(table), PAIMON_UNSUPPORTED, "'vector'");
}
