// What a query engine uses to read little, on all of its threads.
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "many_splits.hpp"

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
  Same(Sorted(read.Fetch(plan.splits(), *schema, Must(found.Next()))), {"7 | new"});

  Batch stray =
      MakeBatch({Strings("__paimon_file_path", {"/x"}), Int32s("__paimon_row_index", {0})});
  Refused(read.Fetch(plan.splits(), *stray.schema, std::move(stray.array)), PAIMON_INVALID_ARGUMENT,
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

// The member at `path` of the one row that a stream has, as text.
static std::string Member(Result<BatchStream> result, const std::vector<std::string>& path) {
  BatchStream stream = Must(std::move(result));
  const UniqueSchema schema = Must(stream.GetSchema());
  const UniqueArray row = Must(stream.Next());
  std::pair<const ArrowSchema*, const ArrowArray*> at{schema.get(), row.get()};
  for (const std::string& name : path) {
    int64_t child = 0;
    while (at.first->children[child]->name != name) CHECK(++child < at.first->n_children);
    at = {at.first->children[child], at.second->children[child]};
  }
  return Value(*at.first, *at.second, 0);
}

TEST(metadata_tells_bounds_counts_and_order) {
  const Table table = Updated(warehouse);
  CHECK(Must(Analyze(table, {"v"})) == 3);
  const Plan plan = PlanOf(table);
  const SplitView split = plan.splits().at(0);
  const Read read = Must(ReadContextBuilder(table).Finish());
  CHECK(Member(read.GetStatistics(plan.splits()), {"rows"}) == "4001");
  CHECK(Member(read.GetStatistics(plan.splits()), {"rows_exact"}) == "false");
  CHECK(Member(read.GetStatistics({split}), {"columns", "k", "max"}) == "3999");
  CHECK(Member(read.GetStatistics(plan.splits()), {"columns", "v", "distinct"}) == "2");
  CHECK(split.bucket_count() == 1 && Must(read.ListSortColumns(split)) == Lines{"k"});
  Refused(Analyze(table, {"x"}), PAIMON_INVALID_ARGUMENT, "no column 'x'");
}

TEST(a_top_n_plan_leaves_files_out) {
  const Table table = warehouse.CreateKeyValue();
  for (int32_t k : {10, 30, 20}) Insert(table, {Int32s("k", {k, k + 1}), Strings("v", {"a", "b"})});
  ScanContextBuilder scan(table);
  scan.SetTopN("k", /*descending=*/true, /*nulls_first=*/false, /*rows=*/2);
  const Plan plan = Must(Must(scan.Finish()).NextPlan());
  Same(Sorted(Must(ReadContextBuilder(table).Finish()).ReadPlan(plan)), {"30 | a", "31 | b"});
  Refused(scan.SetLimit(1).Finish(), PAIMON_INVALID_ARGUMENT, "not both");
}

TEST(the_hosts_executor_may_run_tasks_at_once_soon_or_late) {
  const Table written = OfManySplits(warehouse, 20);
  std::mutex mutex;
  std::vector<std::thread> threads;
  std::vector<std::pair<paimon_run_task, void*>> late;
  int submitted = 0;
  RuntimeBuilder builder;
  builder.SetOption("threads", "4").SetExecutor([&](paimon_run_task run, void* task) {
    const std::lock_guard lock(mutex);
    if (submitted % 3 == 0) threads.emplace_back(run, task);
    if (submitted % 3 == 1) late.emplace_back(run, task);
    if (submitted++ % 3 == 2) run(task);
  });
  Same(ReadAll(Must(Table::Open(Must(builder.Finish()), written.location()))), ReadAll(written));
  for (std::thread& thread : threads) thread.join();
  for (const auto& [run, task] : late) run(task);
  CHECK(submitted >= 3);
}

TEST(one_thread_reads_many_splits_and_waits_only_for_wakes) {
  const Table table = OfManySplits(warehouse, 40);
  const Plan plan = PlanOf(table);
  const Read read = Must(ReadContextBuilder(table).Finish());
  CHECK(CountWithoutBlocking(read, plan) == 40);
}
