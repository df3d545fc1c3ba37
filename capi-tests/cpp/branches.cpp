// Branches and real-time writes.
#include "support.hpp"

static std::vector<Column> Row(int32_t k, const char* v) {
  return {Int32s("k", {k}), Strings("v", {v})};
}

TEST(branches_are_made_renamed_published_and_deleted) {
  const Table main = warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "1"}});
  Insert(main, Row(1, "main"));
  Must(CreateTag(main, "base"));
  Must(CreateBranch(main, "dev", "base"));
  Must(CreateBranch(main, "empty"));
  Refused(CreateBranch(main, "dev"), PAIMON_ALREADY_EXISTS, "'dev'");
  Must(RenameBranch(main, "dev", "qa"));
  Same(Must(ListBranches(main)), {"empty", "qa"});

  Write writer = Must(WriteContextBuilder(main).SetBranch("qa").Finish());
  Batch batch = MakeBatch(Row(1, "qa"));
  Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  const CommitMessages messages = Must(writer.PrepareCommit());
  CHECK(Must(Must(CommitContextBuilder(main).SetBranch("qa").Finish()).Apply(messages)) == 2);
  const Plan plan = Must(Must(ScanContextBuilder(main).SetBranch("qa").Finish()).NextPlan());
  Same(Sorted(Must(ReadContextBuilder(main).SetBranch("qa").Finish()).ReadPlan(plan)), {"1 | qa"});
  Same(ReadAll(main), {"1 | main"});

  const Table qa = Must(main.SwitchToBranch("qa"));
  const std::string both = " names two branches: 'qa' and 'dev'";
  const int32_t invalid = PAIMON_INVALID_ARGUMENT;
  Refused(ScanContextBuilder(qa).SetBranch("dev").Finish(), invalid, "scan" + both);
  Refused(ReadContextBuilder(qa).SetBranch("dev").Finish(), invalid, "read" + both);
  Refused(WriteContextBuilder(qa).SetBranch("dev").Finish(), invalid, "write" + both);
  Refused(CommitContextBuilder(qa).SetBranch("dev").Finish(), invalid, "commit" + both);
  CHECK(Must(Table::Open(warehouse.runtime, main.location(), {{"branch", ""}})).branch() == "main");

  Must(FastForward(main, "qa"));
  Must(DeleteBranch(main, "qa"));
  Same(ReadAll(main), {"1 | qa"});
  Refused(main.SwitchToBranch("qa"), PAIMON_NOT_FOUND, "'qa'");
}

TEST(a_branch_named_at_the_load_serves_every_operation) {
  const Table main = warehouse.CreateKeyValue({});
  Must(CreateBranch(main, "dev"));
  const Table ways[] = {
      Must(warehouse.catalog.LoadTable({"db", "t", "dev"})),
      Must(warehouse.catalog.LoadTable({"db", "t$branch_dev"}, {{"branch", "dev"}})),
      Must(Table::Open(warehouse.runtime, main.location(), {{"branch", "dev"}})),
      Must(Table::Open(warehouse.runtime, main.location() + "$branch_dev")),
  };
  Lines written;
  for (const Table& dev : ways) {
    Insert(dev, Row(1, "dev"));
    written.push_back("1 | dev");
    Same(ReadAll(dev), written);
  }
  Same(ReadAll(main), {});
}

TEST(a_copy_commits_to_its_own_branch) {
  const Table main = warehouse.CreateKeyValue({});
  Must(CreateBranch(main, "dev"));
  const Table dev = Must(main.SwitchToBranch("dev"));
  const Table of_main = Must(main.Copy({{"branch", "dev"}}));
  const Table of_dev = Must(dev.Copy({{"branch", "main"}}));
  Insert(of_main, Row(1, "main"));
  Insert(of_dev, Row(2, "dev"));
  Same({of_main.branch(), of_dev.branch()}, {"main", "dev"});
  Same(ReadAll(main), {"1 | main"});
  Same(ReadAll(dev), {"2 | dev"});
  const Lines listed = ReadAll(Must(warehouse.catalog.LoadTable({"db", "t$branches"})));
  CHECK(listed.size() == 1 && listed[0].rfind("dev | ", 0) == 0);
}

TEST(system_tables_read_the_fallback_branch_too) {
  const Table main =
      warehouse.CreateKeyValue({{"primary-key", "k,v"}, {"partition", "v"}, {"bucket", "1"}});
  Must(CreateBranch(main, "rt"));
  const Table rt = Must(main.SwitchToBranch("rt"));
  Insert(main, Row(1, "a"));
  Insert(rt, Row(2, "a"));
  Insert(rt, Row(3, "b"));
  const Options options = {{"scan.fallback-branch", "rt"},
                           {"table-read.sequence-number.enabled", "true"}};
  const auto load = [&](const char* name) {
    return Must(warehouse.catalog.LoadTable({"db", name}, options));
  };
  const Table table = load("t");
  const Plan plan = PlanOf(table);
  Lines branches;
  for (const SplitView split : plan.splits()) branches.push_back(Must(split.GetBranch(table)));
  Same(branches, {"main", "rt"});
  Same(ReadAll(load("t$audit_log")), {"+I | 0 | 1 | a", "+I | 0 | 3 | b"});

  Same(ReadAll(load("t$ro")), {});
  for (const Table* branch : {&main, &rt})
    Must(CompactContextBuilder(*branch).SetFull(true).Compact());
  Same(ReadAll(load("t$ro")), {"1 | a", "3 | b"});
}

TEST(real_time_rows_show_before_their_commit) {
  const Table table = warehouse.CreateKeyValue(
      {{"primary-key", "k"}, {"bucket", "1"}, {"realtime.enabled", "true"}});
  const RealtimeContext realtime = Must(RealtimeContext::Create(table));
  const auto live = [&] {
    const Plan plan =
        Must(Must(ScanContextBuilder(table).SetRealtime(realtime).Finish()).NextPlan());
    return Sorted(Must(ReadContextBuilder(table).SetRealtime(realtime).Finish()).ReadPlan(plan));
  };
  Write writer = Must(WriteContextBuilder(table).SetRealtime(realtime).Finish());
  Batch batch = MakeBatch({Int64s("_REALTIME_OFFSET", {10, 12, 15}), Int32s("k", {1, 2, 1}),
                           Strings("v", {"a", "b", "c"})});
  Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  Must(writer.Seal());
  Same(live(), {"1 | c", "2 | b"});
  Same(ReadAll(table), {});
  CHECK(Must(GetRealtimeOffset(table, {}, 0)) == -1);

  const CommitMessages messages = Must(writer.PrepareCommit(1));
  Same({Must(GetOffsetRangesJson(messages))},
       {R"([{"partition":{},"bucket":0,"start":10,"end":16}])"});
  Refused(messages.Serialize(), PAIMON_INVALID_ARGUMENT, "real-time offsets");
  Commit commit = Must(CommitContextBuilder(table).Finish());
  Must(realtime.Refresh(Must(commit.Apply(messages, 1))));
  CHECK(Must(commit.Apply(messages, 1)) == 0);
  Same(live(), {"1 | c", "2 | b"});
  CHECK(Must(GetRealtimeOffset(table, {}, 0)) == 16);
  Same({Must(GetRealtimeOffsetsJson(table))},
       {R"({"version":1,"offsets":[{"partition":{},"bucket":0,"offset":16}]})"});
  Refused(Must(WriteContextBuilder(table).Finish()).Seal(), PAIMON_INVALID_STATE, "real-time");
}
