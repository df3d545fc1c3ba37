// Committing and maintenance.
#include "support.hpp"

static CommitMessages Row(const Table& table, int32_t key, const char* value) {
  return Prepare(table, {Int32s("k", {key}), Strings("v", {value})});
}

static int64_t Put(const Table& table, int32_t key, const char* value) {
  return Insert(table, {Int32s("k", {key}), Strings("v", {value})});
}

TEST(messages_travel_as_bytes_and_apply_once) {
  const Table table = warehouse.CreateKeyValue();
  CommitMessages all = Must(CommitMessages::Create());
  Must(all.Append(Must(CommitMessages::Deserialize(Must(Row(table, 1, "a").Serialize(12)), 12))));
  Must(all.Append(Must(CommitMessages::DeserializeOne(Must(Row(table, 2, "b").SerializeOne(0))))));
  Refused(all.Append(all), PAIMON_INVALID_ARGUMENT, "itself");
  Refused(all.SerializeOne(2), PAIMON_INVALID_ARGUMENT, "message 2");
  Refused(CommitMessages::Deserialize("junk"), PAIMON_CORRUPT, "version 14");
  Must(all.SetWatermark(1000));
  Must(all.SetProperty("source", "test"));

  int64_t identifier = 0;
  const std::string checkpoint = Must(all.SerializeCommittable(7));
  const auto restored = Must(CommitMessages::DeserializeCommittable(checkpoint, &identifier));
  CHECK(identifier == 7 && restored.size() == 2);
  Commit commit = Must(CommitContextBuilder(table, "job").Finish());
  CHECK(Must(commit.FilterAndApply(restored, identifier)) == 1);
  CHECK(Must(commit.FilterAndApply(restored, identifier)) == 0);
  Must(commit.Abort(restored));
  Same(ReadAll(table), {"1 | a", "2 | b"});
}

TEST(overwrite_drop_and_truncate) {
  const Table table = warehouse.CreateKeyValue({{"partition", "v"}});
  Insert(table, {Int32s("k", {1, 2, 3, 4}), Strings("v", {"a", "b", "c", "d"})});
  Commit commit = Must(CommitContextBuilder(table).SetOverwrite().Finish());
  Must(commit.Apply(Row(table, 5, "a")));
  Must(commit.DropPartitions({Options{{"v", "b"}}, Options{{"v", "d"}}}));
  Same(ReadAll(table), {"3 | c", "5 | a"});
  CHECK(Must(commit.Truncate()) == 4);
  Same(ReadAll(table), {});
}

TEST(tags_consumers_expiry_and_rollback) {
  const Table table = warehouse.CreateKeyValue();
  for (int32_t key : {1, 2, 3, 4}) Put(table, key, "a");
  Must(CreateTag(table, "draft"));
  Must(ReplaceTag(table, "draft", 1));
  Must(RenameTag(table, "draft", "first"));
  Same(Must(ListTags(table)), {"first"});
  CHECK(Must(GetTag(table, "first")) == 1 && Must(ExpireTags(table)).empty());

  const Table brief =
      Must(table.Copy({{"snapshot.num-retained.min", "1"}, {"snapshot.num-retained.max", "1"}}));
  Must(ResetConsumer(table, "reader", 3));
  Same(Must(ListConsumers(table)), {"reader"});
  CHECK(Must(GetConsumer(table, "reader")) == 3 && Must(ExpireConsumers(table)).empty());
  CHECK(Must(ExpireSnapshots(brief)) == 2 && Must(ExpireChangelog(brief)) == 0);
  Must(DeleteConsumer(table, "reader"));

  Refused(RollbackToSnapshot(table, 2), PAIMON_SNAPSHOT_EXPIRED, "snapshot 2");
  Must(RollbackToTag(table, "first"));
  Must(DeleteTag(table, "first"));
  Same(ReadAll(table), {"1 | a"});
  Same(Must(RemoveOrphanFiles(table)), {});
}

TEST(old_partitions_expire) {
  const Table table = warehouse.CreateKeyValue({{"partition", "v"}, {"write-only", "true"}});
  Insert(table, {Int32s("k", {1, 2}), Strings("v", {"2001-02-03", "9999-01-01"})});
  Refused(ExpirePartitions(table), PAIMON_INVALID_ARGUMENT, "partition.expiration-time");
  const Table expiring = Must(table.Copy({{"partition.expiration-time", "30 d"}}));
  Same(Must(ExpirePartitions(expiring)), {"v=2001-02-03"});
  Same(ReadAll(table), {"2 | 9999-01-01"});
}
