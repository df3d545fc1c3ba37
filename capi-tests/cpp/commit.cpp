// Committing and maintenance.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support.hpp"

static CommitMessages Row(const Table& table, int32_t key, const char* value) {
  return Prepare(table, {Int32s("k", {key}), Strings("v", {value})});
}

static int64_t Put(const Table& table, int32_t key, const char* value) {
  return Insert(table, {Int32s("k", {key}), Strings("v", {value})});
}

// Waits until all that was done so far lies in the past, and gives the time in milliseconds.
static int64_t ALittleLater() {
  using namespace std::chrono;
  std::this_thread::sleep_for(milliseconds(20));
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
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
  CHECK(Must(Must(ScanContextBuilder(table).SetStreaming(true).Finish()).NextPlan()).watermark() ==
        1000);
  std::string snapshot;
  std::getline(std::ifstream(table.location() + "/snapshot/snapshot-1"), snapshot, '\0');
  CHECK(snapshot.find("\"source\"") != std::string::npos);
}

TEST(files_that_were_never_committed_are_aborted_or_cleaned) {
  const Table table = warehouse.CreateKeyValue();
  const auto files = [&] {
    return std::distance(std::filesystem::directory_iterator(table.location() + "/bucket-0"), {});
  };
  Put(table, 1, "a");
  const CommitMessages aborted = Row(table, 2, "b"), forgotten = Row(table, 3, "c");
  Must(Must(CommitContextBuilder(table).Finish()).Abort(aborted));
  CHECK(files() == 2);
  const int64_t cutoff = ALittleLater();
  CHECK(Must(RemoveOrphanFiles(table, cutoff, /*dry_run=*/true)).size() == 1 && files() == 2);
  CHECK(Must(RemoveOrphanFiles(table, cutoff)).size() == 1 && files() == 1);
  Same(ReadAll(table), {"1 | a"});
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

TEST(a_rollback_forgets_the_later_snapshots) {
  const Table table = warehouse.CreateKeyValue();
  for (int32_t key : {1, 2, 3}) Put(table, key, "a");
  Must(RollbackToSnapshot(table, 2));
  Same(ReadAll(table), {"1 | a", "2 | a"});
}

TEST(tags_and_consumers_expire_when_their_time_is_over) {
  const Table table = warehouse.CreateKeyValue();
  Put(table, 1, "a");
  Must(CreateTag(table, "brief", 1, /*lifetime_millis=*/1));
  Must(CreateTag(table, "lasting", 1));
  Must(ResetConsumer(table, "idle", 1));
  ALittleLater();
  Same(Must(ExpireTags(table)), {"brief"});
  Same(Must(ExpireConsumers(Must(table.Copy({{"consumer.expiration-time", "1 ms"}})))), {"idle"});
  Same(Must(ListTags(table)), {"lasting"});
  Same(Must(ListConsumers(table)), {});
}

TEST(a_changelog_expires_after_its_snapshots) {
  const Table table = warehouse.CreateKeyValue({{"primary-key", "k"},
                                                {"bucket", "1"},
                                                {"changelog-producer", "input"},
                                                {"snapshot.num-retained.min", "1"},
                                                {"snapshot.num-retained.max", "1"},
                                                {"changelog.num-retained.max", "9"}});
  for (int32_t key : {1, 2, 3, 4}) Put(table, key, "a");
  const Table shorter = Must(table.Copy({{"changelog.num-retained.max", "2"}}));
  CHECK(Must(ExpireChangelog(shorter)) == 2 && Must(ExpireChangelog(shorter)) == 0);
}

TEST(old_partitions_expire) {
  const Table table = warehouse.CreateKeyValue({{"partition", "v"}, {"write-only", "true"}});
  Insert(table, {Int32s("k", {1, 2}), Strings("v", {"2001-02-03", "9999-01-01"})});
  Refused(ExpirePartitions(table), PAIMON_INVALID_ARGUMENT, "partition.expiration-time");
  const Table expiring = Must(table.Copy({{"partition.expiration-time", "30 d"}}));
  Same(Must(ExpirePartitions(expiring)), {"v=2001-02-03"});
  Same(ReadAll(table), {"2 | 9999-01-01"});
}
