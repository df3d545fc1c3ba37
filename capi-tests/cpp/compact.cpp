// Compaction jobs.
#include "support.hpp"

// Partitions "a" and "b", each with two versions of key 1.
static Table WrittenTwice(const Warehouse& warehouse) {
  Table table = warehouse.Create(
      "t", {{"p", "STRING"}, {"k", "INT"}, {"v", "INT"}},
      {{"primary-key", "p,k"}, {"partition", "p"}, {"bucket", "1"}, {"write-only", "true"}});
  for (const int32_t version : {1, 2}) {
    Insert(table, {Strings("p", {"a", "b"}), Int32s("k", {1, 1}), Int32s("v", {version, version})});
  }
  return table;
}

TEST(one_call_compacts_and_reports) {
  const Table table = WrittenTwice(warehouse);
  CompactContextBuilder job(table, "nightly");
  job.SetBranch("main").SetOption("read.batch-size", "1");
  CHECK(Must(job.Compact()) == 0);

  job.SetFull(true);
  const auto stop = [](const CompactProgress&) { return Status(PAIMON_CANCELLED, "not now"); };
  Refused(job.Compact(stop), PAIMON_CANCELLED, "not now");
  CHECK(PlanOf(table).row_count() == 4);

  CompactProgress last{};
  CHECK(Must(job.Compact([&](const CompactProgress& now) { return last = now, Status(); })) == 3);
  CHECK(last.tasks_done == 2 && last.tasks_total == 2 && last.bytes_done == last.bytes_total);
  CHECK(PlanOf(table).row_count() == 2);
  Same(ReadAll(table), {"a | 1 | 2", "b | 1 | 2"});
}

TEST(tasks_run_elsewhere) {
  const Table table = WrittenTwice(warehouse);
  const auto only_a = Must(Predicate::Leaf(PAIMON_OP_EQUAL, "p", Literals().String("a")));
  const auto tasks =
      Must(CompactContextBuilder(table).SetFull(true).SetPartitionFilter(only_a).PlanTasks());
  CHECK(tasks.size() == 1 && tasks[0].byte_size() > 0);
  const std::string bytes = Must(tasks[0].Serialize());
  Refused(CompactTask::Deserialize(bytes.substr(1)), PAIMON_CORRUPT, "compaction task");

  const Table worker = Must(warehouse.catalog.LoadTable({"db", "t"}));
  const CompactTask task = Must(CompactTask::Deserialize(bytes));
  const CommitMessages first = Must(task.Run(worker)), second = Must(task.Run(worker));
  CHECK(Must(Must(CommitContextBuilder(table).Finish()).Apply(first)) == 3);
  Refused(Must(CommitContextBuilder(table).Finish()).Apply(second), PAIMON_CONFLICT, "");
  CHECK(PlanOf(table).row_count() == 3);
  Same(ReadAll(table), {"a | 1 | 2", "b | 1 | 2"});
}

TEST(clustering_sorts_the_rows_of_all_files) {
  const Table table = warehouse.CreateKeyValue();
  Insert(table, {Int32s("k", {9, 1}), Strings("v", {"a", "b"})});
  Insert(table, {Int32s("k", {5}), Strings("v", {"c"})});
  CompactContextBuilder job(table);
  Refused(job.SetClustering().Compact(), PAIMON_INVALID_ARGUMENT, "clustering.columns");
  CHECK(Must(job.SetClustering({"k"}, " Order").Compact()) == 3);
  Same(Must(Rows(Must(Must(ReadContextBuilder(table).Finish()).ReadPlan(PlanOf(table))))),
       {"1 | b", "5 | c", "9 | a"});
  const auto tasks = Must(job.SetClustering({"k", "v"}).PlanTasks());
  Refused(tasks.at(0).Serialize(1), PAIMON_UNSUPPORTED, "version 1");
  Refused(job.SetClustering({"k"}, "spiral").Compact(), PAIMON_INVALID_ARGUMENT, "spiral");
}

TEST(rescaling_lets_writers_use_the_new_number_of_buckets) {
  WrittenTwice(warehouse);
  Must(warehouse.catalog.AlterTable({"db", "t"}, SchemaChanges().SetOption("bucket", "8")));
  const Table table = Must(warehouse.catalog.LoadTable({"db", "t"}));
  CHECK(Must(CompactContextBuilder(table).SetRescaling().Compact()) == 3);
  Insert(table, {Strings("p", {"a"}), Int32s("k", {1}), Int32s("v", {3})});
  Same(ReadAll(table), {"a | 1 | 3", "b | 1 | 2"});
}

TEST(manifests_are_merged_once) {
  CompactContextBuilder job(WrittenTwice(warehouse));
  CHECK(Must(job.SetGoal(PAIMON_COMPACT_DELETIONS).Compact()) == 0);
  CHECK(Must(job.SetGoal(PAIMON_COMPACT_MANIFESTS).Compact()) == 3);
  CHECK(Must(job.Compact()) == 0);
}

TEST(files_are_adopted_into_a_partition) {
  const Table source = warehouse.CreateKeyValue();
  Insert(source, {Int32s("k", {1}), Strings("v", {"a"})});
  const Table table =
      warehouse.Create("u", {{"p", "INT"}, {"k", "INT"}, {"v", "STRING"}}, {{"partition", "p"}});
  CompactContextBuilder job(table);
  const std::string files = warehouse.path + "/db.db/t/bucket-0/";
  Refused(job.SetAdoption({files}).Compact(), PAIMON_INVALID_ARGUMENT, "partition column 'p'");
  CHECK(Must(job.SetAdoption({files}, {{"p", "7"}}).Compact()) == 1);
  Same(ReadAll(table), {"7 | 1 | a"});
  Same(ReadAll(source), {"1 | a"});
}
