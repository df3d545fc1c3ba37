// Which threads the library starts, and what becomes of them in a forked child.
#include <sys/wait.h>
#include <unistd.h>

#include "memory_file_system.hpp"
#include "usage.hpp"

TEST(without_threads_all_work_runs_on_the_callers) {
  const auto memory = std::make_shared<Memory>();
  const long before = ThreadCount();
  const Runtime runtime = Mapping(memory, "0");
  Same(ReadAll(CreateIn(runtime, "mem://w")), kRows);
  Same(ReadAll(CreateIn(runtime, warehouse.path + "/local")), kRows);
  CHECK(ThreadCount() == before && memory->threads == std::set{std::this_thread::get_id()});
}

TEST(opening_starts_no_thread_and_the_options_bound_the_rest) {
  const auto memory = std::make_shared<Memory>();
  const Table written = CreateIn(Mapping(memory, "0"), "mem://w");
  for (int32_t key = 3; key < 9; key++) Insert(written, {Int32s("k", {key}), Strings("v", {"c"})});
  const Plan plan = PlanOf(written);
  const long before = ThreadCount();
  const Runtime runtime = Must(RuntimeBuilder()
                                   .SetOption("threads", "3")
                                   .SetOption("io-threads", "2")
                                   .SetFileSystem("mem", Must(FileSystem::FromHost(memory)))
                                   .Finish());
  const Table table = Must(Table::Open(runtime, written.location()));
  std::vector<BatchStream> streams;
  for (int reader = 0; reader < 8; reader++) {
    Must(ScanContextBuilder(table).Finish());
    const Read read = Must(ReadContextBuilder(table).Finish());
    for (SplitView split : plan.splits()) streams.push_back(Must(read.ReadSplit(split)));
  }
  CHECK(ThreadCount() <= before);

  const Read read = Must(ReadContextBuilder(table).Finish());
  for (int reader = 0; reader < 8; reader++) streams.push_back(Must(read.ReadPlan(PlanOf(table))));
  for (BatchStream& stream : streams) CHECK(Must(stream.Next()));
  CHECK(before < ThreadCount() && ThreadCount() <= before + 5);
}

// A child cannot free what the parent's threads held, so it ends without a check for leaks.
[[noreturn]] static void EndChild() {
  execlp("true", "true", nullptr);
  _exit(1);
}

static void AwaitChild() {
  int status = -1;
  CHECK(wait(&status) > 0 && status == 0);
}

TEST(a_forked_child_gets_errors_and_leaves_the_parents_files_alone) {
  const Table table = CreateIn(warehouse.runtime, warehouse.path + "/w");
  const Table append = warehouse.CreateKeyValue({{"target-file-size", "1 b"}});
  Write writer = Must(WriteContextBuilder(append).Finish());
  Batch batch = MakeBatch({Int32s("k", {7}), Strings("v", {"z"})});
  Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  BatchStream stream = Must(Must(ReadContextBuilder(table).Finish()).ReadPlan(PlanOf(table)));
  Must(stream.Next());

  if (fork() == 0) {
    alarm(60);
    Refused(stream.Next(), PAIMON_INVALID_STATE, "fork");
    Refused(writer.PrepareCommit(), PAIMON_INVALID_STATE, "fork");
    stream = BatchStream();
    writer = Write();
    Same(ReadAll(Must(Table::Open(Must(Runtime::Create()), table.location()))), kRows);
    EndChild();
  }
  AwaitChild();
  Must(Must(CommitContextBuilder(append).Finish()).Apply(Must(writer.PrepareCommit())));
  Same(ReadAll(append), {"7 | z"});
}

TEST(a_forked_child_leaves_the_compaction_of_a_stream_to_its_parent) {
  const Table table = warehouse.CreateKeyValue(
      {{"primary-key", "k"}, {"bucket", "1"}, {"num-sorted-run.compaction-trigger", "2"}});
  Write writer = Must(WriteContextBuilder(table, "stream").Finish());
  Commit commit = Must(CommitContextBuilder(table, "stream").Finish());
  for (int32_t checkpoint = 1; checkpoint <= 6; checkpoint++) {
    Batch batch = MakeBatch({Int32s("k", {0, checkpoint}), Strings("v", {"a", "b"})});
    Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
    const CommitMessages messages = Must(writer.PrepareCommit(checkpoint));
    if (fork() == 0) {
      alarm(60);
      Refused(writer.PrepareCommit(), PAIMON_INVALID_STATE, "fork");
      writer = Write();
      EndChild();
    }
    AwaitChild();
    Must(commit.Apply(messages, checkpoint));
  }
  Must(commit.Apply(Must(writer.PrepareCommit())));
  CHECK(ReadAll(table).size() == 7 && PlanOf(table).row_count() < 12);
}

TEST(a_child_does_not_wait_for_what_the_parents_threads_were_doing) {
  Table table = CreateIn(warehouse.runtime, warehouse.path + "/w");
  Lookup lookup = Must(Lookup::Create(table));
  const auto look_up = [&] {
    Batch keys = MakeBatch({Int32s("k", {1})});
    return lookup.Get(*keys.schema, std::move(keys.array));
  };
  std::atomic<int> rounds{0};
  std::atomic<bool> stops{false};
  std::thread worker([&] {
    for (; !stops; rounds++) {
      Same(ReadAll(table), kRows);
      Must(look_up());
    }
  });
  for (int child = 0; child < 12; child++) {
    while (rounds <= child) std::this_thread::yield();
    if (fork() == 0) {
      alarm(60);
      Refused(look_up(), PAIMON_INVALID_STATE, "fork");
      Refused(Table::Open(warehouse.runtime, table.location()), PAIMON_INVALID_STATE, "fork");
      Same(ReadAll(Must(Table::Open(Must(Runtime::Create()), table.location()))), kRows);
      lookup = Lookup();
      table = Table();
      warehouse.catalog = Catalog();
      warehouse.runtime = Runtime();
      EndChild();
    }
    AwaitChild();
  }
  stops = true;
  worker.join();
}
