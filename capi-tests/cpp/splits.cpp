// What an engine relies on when it plans in one process and reads in another, or by itself.
#include <filesystem>
#include <numeric>

#include "support.hpp"

TEST(a_worker_reads_a_serialized_split_without_the_table_metadata) {
  const Table table = warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "1"}});
  Insert(table, {Int32s("k", {1, 2}), Strings("v", {"a", "b"})});
  Insert(table, {Int32s("k", {2}), Strings("v", {"c"})});
  const Plan plan = PlanOf(table);
  const SplitView planned = plan.splits().at(0);
  const std::string schema = Must(table.GetSchemaJson());
  for (const char* directory : {"/schema", "/snapshot", "/manifest"}) {
    std::filesystem::remove_all(table.location() + directory);
  }

  const Table worker = Must(Table::Open(warehouse.runtime, table.location(), {}, schema));
  const Read read = Must(ReadContextBuilder(worker).Finish());
  for (const std::string& bytes : {Must(planned.Serialize()), Must(planned.Serialize(8, true))}) {
    const Split split = Must(Split::Deserialize(bytes));
    CHECK(split.view().snapshot_id() == 2);
    Same(Sorted(read.ReadSplit(split)), {"1 | a", "2 | c"});
    Refused(Split::Deserialize(bytes.substr(0, bytes.size() - 1)), PAIMON_CORRUPT, "split");
  }
  Refused(planned.Serialize(7), PAIMON_UNSUPPORTED, "version 7");
  Refused(Split::Deserialize({}), PAIMON_CORRUPT, "split");

  CHECK(!planned.is_raw() && !planned.exact_row_count() && !plan.exact_row_count());
  Refused(planned.GetRawFiles(), PAIMON_UNSUPPORTED, "merge");
  Refused(planned.GetDeletedPositions(worker, 0), PAIMON_UNSUPPORTED, "merge");
}

TEST(raw_files_come_with_their_deleted_positions_and_exact_counts) {
  const Table table = warehouse.CreateKeyValue(
      {{"primary-key", "k"}, {"bucket", "1"}, {"deletion-vectors.enabled", "true"}});
  std::vector<int32_t> keys(5000);
  std::iota(keys.begin(), keys.end(), 0);
  Insert(table, {Int32s("k", keys), Strings("v", std::vector<const char*>(keys.size(), "old"))});
  Insert(table, {Int32s("k", {3, 4000}), Strings("v", {"new", "new"})});
  const Plan plan = PlanOf(table);
  const SplitView split = plan.splits().at(0);
  CHECK(split.is_raw() && split.row_count() == 5002);
  CHECK(split.exact_row_count() == 5000u && plan.exact_row_count() == 5000u);

  BatchStream stream = Must(split.GetRawFiles());
  const UniqueSchema schema = Must(stream.GetSchema());
  const UniqueArray files = Must(stream.Next());
  const auto cell = [&](int column, int64_t row) {
    return Value(*schema->children[column], *files->children[column], row);
  };
  CHECK(files->length == 2);
  const size_t old = cell(4, 0) == "5000" ? 0 : 1;
  CHECK(std::to_string(std::filesystem::file_size(cell(0, old))) == cell(1, old));
  CHECK(cell(2, old) == "parquet" && cell(3, old) == "0" && cell(6, old) == "2");
  const UniqueArray deleted = Must(split.GetDeletedPositions(table, old));
  CHECK(deleted->length == 2 && At<int64_t>(*deleted, 0) == 3 && At<int64_t>(*deleted, 1) == 4000);
  CHECK(Must(split.GetDeletedPositions(table, 1 - old))->length == 0);
  Refused(split.GetDeletedPositions(table, 2), PAIMON_INVALID_ARGUMENT, "no file 2");

  CHECK(Must(table.GetSchema(0))->n_children == 2);
  CHECK(Must(table.GetSchemaJson(0)) == Must(table.GetSchemaJson()));
  Refused(table.GetSchema(1), PAIMON_NOT_FOUND, "schema-1");
}

TEST(partitions_are_given_as_values_and_as_text) {
  const Table table = warehouse.CreateKeyValue({{"partition", "v"}});
  Insert(table, {Int32s("k", {1, 2, 3}), Strings("v", {"a/b", nullptr, "a/b"})});
  const Table sorted = Must(table.Copy({{"scan.plan-sort-partition", "true"}}));
  const Plan plan = PlanOf(sorted);
  const auto splits = plan.splits();
  CHECK(Must(splits.at(0).GetPartitionSpec(table)) == Options{{"v", "__DEFAULT_PARTITION__"}});
  CHECK(Must(splits.at(1).GetPartitionSpec(table)) == Options{{"v", "a/b"}});
  Same(Sorted(splits.at(1).GetPartitionValues(table)), {"a/b"});
  const Table other = warehouse.Create("other", {{"k", "INT"}});
  Refused(splits.at(1).GetPartitionValues(other), PAIMON_INVALID_ARGUMENT, "another table");

  const auto count = [&](const char* column, const Literals& value) {
    const auto filter = Must(Predicate::Leaf(PAIMON_OP_EQUAL, column, value));
    return Must(Must(ScanContextBuilder(table).SetFilter(filter).Finish()).NextPlan())
        .exact_row_count();
  };
  CHECK(count("v", Literals().String("a/b")) == 2u);
  CHECK(!count("k", Literals().Int(1)));
}

TEST(a_stream_follows_commits_and_resumes_as_a_consumer) {
  const Table table = Must(warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "1"}})
                               .Copy({{"consumer-id", "job"}}));
  const Read read = Must(ReadContextBuilder(table).SetRowKinds(true).Finish());
  const auto follow = [&] { return Must(ScanContextBuilder(table).SetStreaming(true).Finish()); };
  Scan scan = follow();
  const Plan idle = Must(scan.NextPlan());
  CHECK(idle && idle.snapshot_id() == 0 && !idle.watermark() && Must(scan.Checkpoint()) == 0);

  Insert(table, {Int32s("k", {1}), Strings("v", {"a"})});
  Same(Sorted(read.ReadPlan(Must(scan.NextPlan()))), {"1 | a | 0"});
  Must(scan.NotifyCheckpointComplete(Must(scan.Checkpoint())));
  Insert(table, {Int32s("k", {1}), Strings("v", {"a"}), RowKinds({kDelete})});
  Same(Sorted(read.ReadPlan(Must(scan.NextPlan()))), {"1 | a | 3"});
  Same(Sorted(read.ReadPlan(Must(follow().NextPlan()))), {"1 | a | 3"});

  Must(scan.Restore(1));
  CHECK(Must(scan.NextPlan()).snapshot_id() == 1);
  auto resumed = follow();
  Must(resumed.RestoreSerialized(Must(scan.SerializeCheckpoint())));
  auto second = Must(resumed.NextPlan());
  CHECK(second.snapshot_id() == 2 && second.schema_id() == 0 && !idle.schema_id());
  Refused(resumed.RestoreSerialized("2"), PAIMON_CORRUPT, "checkpoint");
  Must(scan.Restore(9));
  Refused(scan.NextPlan(), PAIMON_NOT_FOUND, "snapshot 9");
  Refused(scan.Restore(-1), PAIMON_INVALID_ARGUMENT, "checkpoint -1");
  Refused(Must(ScanContextBuilder(table).Finish()).Checkpoint(), PAIMON_INVALID_STATE, "streaming");
}
