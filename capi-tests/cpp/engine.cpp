// What a query engine uses to read little, on all of its threads.
#include <numeric>
#include <stdexcept>

#include "support.hpp"

// 4,000 rows in small pages, of which one is then updated.
static Table Updated(Warehouse& warehouse) {
  Table table = warehouse.CreateKeyValue({{"primary-key", "k"},
                                          {"bucket", "1"},
                                          {"write-only", "true"},
                                          {"parquet.page.row.count.limit", "256"}});
  std::vector<int32_t> keys(4000);
  std::iota(keys.begin(), keys.end(), 0);
  Insert(table, {Int32s("k", keys), Strings("v", std::vector<const char*>(keys.size(), "old"))});
  Insert(table, {Int32s("k", {7}), Strings("v", {"new"})});
  return table;
}

TEST(the_pieces_of_a_split_are_shipped_and_read_on_their_own) {
  const Table table = Updated(warehouse);
  const Plan plan = PlanOf(table);
  const Read read = Must(ReadContextBuilder(table).SetOrdered(false).Finish());
  const Plan pieces = Must(read.Divide(plan.splits().at(0), 1001));
  CHECK(pieces.splits().size() == 4);
  Lines rows;
  for (const SplitView piece : pieces.splits()) {
    const Split shipped = Must(Split::Deserialize(Must(piece.Serialize())));
    const Lines some = Sorted(read.ReadSplit(shipped));
    CHECK(!piece.is_raw() && some.size() > 500 && some.size() < 1500);
    rows.insert(rows.end(), some.begin(), some.end());
  }
  std::sort(rows.begin(), rows.end());
  Same(rows, ReadAll(table));
  Refused(read.Divide(plan.splits().at(0), 0), PAIMON_INVALID_ARGUMENT, "at least 1");
}

TEST(a_filter_that_tightens_ends_a_running_stream_early) {
  const Table table = Updated(warehouse);
  const Plan plan = PlanOf(table);
  const Read read = Must(ReadContextBuilder(table).SetOrdered(false).SetBatchSize(100).Finish());
  BatchStream stream = Must(read.ReadSplit(plan.splits().at(0)));
  CHECK(Must(stream.Next())->length > 0);
  Must(read.SetLateFilter(Must(Predicate::Leaf(PAIMON_OP_EQUAL, "v", Literals().String("new")))));
  // What was decoded already still comes.
  const Lines rest = Sorted(std::move(stream));
  CHECK(rest.size() < 500 && std::count(rest.begin(), rest.end(), "7 | new") == 1);
  Refused(read.SetLateFilter(Must(Predicate::Leaf(PAIMON_OP_IS_NULL, "x"))),
          PAIMON_INVALID_ARGUMENT, "no column 'x'");
}

TEST(the_hosts_own_test_skips_rows_and_its_failure_fails_the_stream) {
  const Table table = Updated(warehouse);
  const Read read = Must(ReadContextBuilder(table).Finish());
  Must(read.AddLateTest("k", [](const ArrowSchema&, const ArrowArray& keys, uint8_t* passing) {
    for (int64_t i = 0; i < keys.length; i++) {
      passing[i / 8] |= (At<int32_t>(keys, i) % 2000 == 7) << i % 8;
    }
    return Status();
  }));
  Same(Sorted(read.ReadPlan(PlanOf(table))), {"2007 | old", "7 | new"});

  Must(read.AddLateTest("v", [](const ArrowSchema&, const ArrowArray&, uint8_t*) -> Status {
    throw std::runtime_error("no more");
  }));
  Refused(Rows(Must(read.ReadPlan(PlanOf(table)))), PAIMON_INTERNAL, "no more");
}

TEST(rows_are_fetched_by_the_addresses_that_a_read_gave) {
  const Table table = Updated(warehouse);
  const Plan plan = PlanOf(table);
  ReadContextBuilder finder(table);
  finder.SetProjection({"__paimon_file_path", "__paimon_row_index"});
  finder.SetFilter(Must(Predicate::Leaf(PAIMON_OP_EQUAL, "k", Literals().Int(7))));
  BatchStream found = Must(Must(finder.Finish()).ReadPlan(plan));
  const UniqueSchema schema = Must(found.GetSchema());
  const Read read = Must(ReadContextBuilder(table).Finish());
  Same(Sorted(read.Fetch(plan, *schema, Must(found.Next()))), {"7 | new"});

  Batch stray =
      MakeBatch({Strings("__paimon_file_path", {"/x"}), Int32s("__paimon_row_index", {0})});
  Refused(read.Fetch(plan, *stray.schema, std::move(stray.array)), PAIMON_INVALID_ARGUMENT,
          "no file /x");
}

TEST(columns_come_in_the_encodings_that_were_asked_for) {
  const Table table = warehouse.Create(
      "t", {{"p", "INT"}, {"v", "STRING"}, {"d", "DECIMAL(12, 2)"}}, {{"partition", "p"}});
  ReadContextBuilder builder(table);
  builder.SetEncodings(PAIMON_ENCODING_DICTIONARY | PAIMON_ENCODING_STRING_VIEW |
                       PAIMON_ENCODING_RUN_END | PAIMON_ENCODING_NARROW_DECIMAL);
  const UniqueSchema schema = Must(Must(builder.Finish()).GetSchema());
  const auto format = [&](int column) { return std::string(schema->children[column]->format); };
  CHECK(format(0) == "+r" && format(1) == "i" && format(2) == "d:12,2,64");
  CHECK(std::string(schema->children[1]->dictionary->format) == "vu");
  Refused(builder.SetEncodings(16).Finish(), PAIMON_INVALID_ARGUMENT, "PAIMON_ENCODING");
}
