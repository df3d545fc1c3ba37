// Paths into a shredded VARIANT, as columns and in filters.
#include "support.hpp"

using namespace std::string_literals;

static Column Binaries(std::string name, const std::vector<std::string>& values) {
  std::vector<int32_t> offsets{0};
  std::string bytes;
  for (const std::string& value : values) offsets.push_back((bytes += value).size());
  return {std::move(name), "z", static_cast<int64_t>(values.size()), {"", BytesOf(offsets), bytes}};
}

// A batch with the column `v`, each of whose objects has one encoded value under the name "a".
template <class C>
static ArrowOwner<C> Objects(const std::vector<std::string>& values) {
  std::vector<std::string> objects;
  for (const std::string& value : values) {
    objects.push_back("\x02\x01\x00\x00"s + static_cast<char>(value.size()) + value);
  }
  const std::vector<std::string> names(values.size(), "\x01\x01\x00\x01"s + "a");
  const Column variants{"v", "+s", static_cast<int64_t>(values.size()), {""}};
  auto batch = Export<C>(variants, {variants});
  auto column = Export<C>(variants, {Binaries("metadata", names), Binaries("value", objects)});
  std::swap(*batch.get()->children[0], *column.get());
  return batch;
}

// The values of "a" are 1, 7, "12" and "x".
static Table Shredded(const Warehouse& warehouse) {
  const char* schema =
      R"({"type":"ROW","fields":[{"name":"v","type":)"
      R"({"type":"ROW","fields":[{"name":"a","type":"INT"}]}}]})";
  Table table = warehouse.Create("t", {{"v", "VARIANT"}}, {{"variant.shreddingSchema", schema}});
  const std::vector<std::string> values{"\x0c\x01", "\x0c\x07", "\x09"s + "12", "\x05x"};
  Write writer = Must(WriteContextBuilder(table).Finish());
  Must(writer.WriteBatch(*Objects<ArrowSchema>(values), Objects<ArrowArray>(values)));
  Must(Must(CommitContextBuilder(table).Finish()).Apply(Must(writer.PrepareCommit())));
  return table;
}

TEST(a_path_is_a_column_of_the_type_that_is_asked_for) {
  const Table table = Shredded(warehouse);
  const Predicate large =
      Must(Predicate::PathLeaf(PAIMON_OP_GREATER, {"v", "$.a", "INT"}, Literals().Int(5)));
  ReadContextBuilder builder(table);
  builder.AddProjectedPath("text", {"v", "$.a", "STRING"})
      .AddProjectedPath("number", {"v", "$['a']", "bigint", PAIMON_VARIANT_MATCHING});
  const Read read = Must(builder.SetFilter(large).Finish());
  CHECK(Must(read.GetSchema())->children[1]->name == "number"s);
  Same(Sorted(read.ReadPlan(PlanOf(table))), {"12 | NULL", "7 | 7"});

  builder.SetProjection({}).AddProjectedPath("text", {"v", "$.b", "STRING"});
  Same(Sorted(Must(builder.Finish()).ReadPlan(PlanOf(table))), {"NULL", "NULL"});
  Refused(builder.AddProjectedPath("text", {"v", "$"}).Finish(), PAIMON_INVALID_ARGUMENT, "twice");
}

TEST(a_cast_may_fail_a_stream_but_not_a_filter) {
  const Table table = Shredded(warehouse);
  const ColumnPath strict{"v", "$.a", "INT", PAIMON_VARIANT_CAST};
  const Read read = Must(ReadContextBuilder(table).AddProjectedPath("a", strict).Finish());
  Refused(Must(read.ReadPlan(PlanOf(table))).Next(), PAIMON_INVALID_ARGUMENT, "\"x\" cannot be");
  Refused(Predicate::PathLeaf(PAIMON_OP_IS_NULL, strict), PAIMON_INVALID_ARGUMENT, "no cast");
  Refused(Predicate::PathLeaf(PAIMON_OP_IS_NULL, {"v", "a"}), PAIMON_INVALID_ARGUMENT, "`$`");
}
