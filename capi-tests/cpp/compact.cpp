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
