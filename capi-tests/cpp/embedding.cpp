// Host file systems, scopes and logs.
#include <cstring>
#include <numeric>

#include "memory_file_system.hpp"

TEST(a_given_file_system_wins_and_shares_no_cache) {
  const auto mapped = std::make_shared<Memory>(), given = std::make_shared<Memory>();
  {
    const Runtime runtime = Mapping(mapped, "2");
    const Table table = CreateIn(runtime, "mem://w");
    Same(ReadAll(table), kRows);
    const Plan plan = PlanOf(table);
    given->files = std::exchange(mapped->files, {});
    mapped->threads.clear();

    const FileSystem own = Must(FileSystem::FromHost(given));
    Same(ReadAll(Must(table.WithFileSystem(own))), kRows);
    Same(ReadAll(Must(Table::Open(Must(runtime.WithFileSystem(own)), table.location()))), kRows);
    const Catalog catalog = Must(Catalog::Open(runtime, {{"warehouse", "mem://w"}}));
    Same(ReadAll(Must(Must(catalog.WithFileSystem(own)).LoadTable({"db", "t"}))), kRows);
    Same(Sorted(Must(ReadContextBuilder(table).SetFileSystem(own).Finish()).ReadPlan(plan)), kRows);
    CHECK(mapped->threads.empty());

    // Both of the others have had these manifests cached.
    const auto damaged = std::make_shared<Memory>();
    for (const auto& [path, content] : given->files) {
      damaged->files[path] = path.find("/manifest/") == std::string::npos ? content : "junk";
    }
    const FileSystem third = Must(FileSystem::FromHost(damaged));
    Refused(Must(ScanContextBuilder(table).SetFileSystem(third).Finish()).NextPlan(),
            PAIMON_CORRUPT, "manifest");
    Refused(own.RenewCredentials({}), PAIMON_INVALID_ARGUMENT, "host");
  }
  CHECK(mapped.use_count() == 1 && given.use_count() == 1);
}

TEST(host_failures_are_errors) {
  const auto memory = std::make_shared<Memory>();
  const Runtime runtime = Mapping(memory, "2");
  const Table table = CreateIn(runtime, "mem://w");
  memory->throws = true;
  Refused(Table::Open(runtime, table.location()), PAIMON_IO, "out of tape");
  Refused(Table::Open(runtime, "cosn://name/t"), PAIMON_UNSUPPORTED, "cosn");

  // A host that was built when the table ended after `destroy`.
  int destroyed = 0;
  paimon_file_system_callbacks old;
  std::memset(&old, 0xff, sizeof(old));
  old.struct_size = offsetof(paimon_file_system_callbacks, is_remote);
  old.user_data = &destroyed;
  old.destroy = [](void* count) { ++*static_cast<int*>(count); };
  {
    paimon_file_system* handle = nullptr;
    Must(Status(paimon_file_system_new(&old, &handle)));
    const FileSystem lacking(handle);
    Refused(Table::Open(Must(runtime.WithFileSystem(lacking)), "/t"), PAIMON_UNSUPPORTED, "list");
  }
  Refused(Status(paimon_file_system_new(&old, nullptr)), PAIMON_INVALID_ARGUMENT, "out");
  CHECK(destroyed == 2);
}

TEST(a_failure_has_the_same_class_in_mid_stream_as_when_opening) {
  const auto memory = std::make_shared<Memory>();
  const Warehouse remote{"mem://w", Mapping(memory, "0")};
  Must(remote.catalog.CreateDatabase("db"));
  const Table table = remote.CreateKeyValue();
  for (const int32_t key : {1, 2}) Insert(table, {Int32s("k", {key}), Strings("v", {"a"})});
  const Plan plan = PlanOf(table);
  for (const int32_t code :
       {PAIMON_NOT_FOUND, PAIMON_PERMISSION_DENIED, PAIMON_UNAVAILABLE, PAIMON_CORRUPT,
        PAIMON_UNSUPPORTED, PAIMON_CANCELLED, PAIMON_MEMORY_LIMIT, PAIMON_IO}) {
    memory->failure = code;
    Refused(Table::Open(Mapping(memory, "0"), table.location()), code, "");
    memory->good_opens = 1;
    BatchStream stream = Must(Must(ReadContextBuilder(table).Finish()).ReadPlan(plan));
    CHECK(Must(stream.Next())->length == 1);
    Refused(stream.Next(), code, "as arranged");
  }
}

TEST(one_query_is_cancelled_and_counted_without_the_others) {
  const auto memory = std::make_shared<Memory>();
  const Table table = CreateIn(Mapping(memory, "2"), "mem://w");
  const Scope planning = Must(Scope::Create());
  const Plan plan = PlanOf(Must(table.WithScope(planning)));
  const int64_t files = Must(planning.GetMetric("scan.planned.files"));
  const Read shared = Must(ReadContextBuilder(table).Finish());
  const Scope doomed = Must(Scope::Create()), other = Must(Scope::Create());

  memory->stalls = true;
  std::thread killer([&] {
    while (!memory->has_stalled) std::this_thread::yield();
    Must(Scope::Clone(doomed)).Cancel();
  });
  Refused(Must(Must(shared.WithScope(doomed)).ReadPlan(plan)).Next(), PAIMON_CANCELLED, "cancel");
  killer.join();
  memory->stalls = false;

  memory->scopes.clear();
  Same(Sorted(Must(shared.WithScope(other)).ReadPlan(plan)), kRows);
  const auto metrics = Must(other.GetMetrics());
  CHECK(memory->scopes == std::set{other.id()} && other.id() != doomed.id());
  CHECK(metrics.at("read.returned.rows") == 2 && metrics.at("read.opened.files") == files);
  CHECK(metrics.at("io.read.requests") == files &&
        Must(doomed.GetMetric("read.returned.rows")) == 0);
  Refused(other.GetMetric("luck"), PAIMON_NOT_FOUND, "luck");

  const Scope late = Must(ScopeBuilder().SetTimeout(std::chrono::milliseconds(0)).Finish());
  Refused(Must(warehouse.catalog.WithScope(late)).ListDatabases(), PAIMON_DEADLINE_EXCEEDED, "");
}

struct Account {
  const size_t limit;
  std::atomic<size_t> held{0}, refusals{0};

  bool Reserve(size_t bytes) {
    for (size_t before = held; before + bytes <= limit;) {
      if (held.compare_exchange_weak(before, before + bytes)) return true;
    }
    ++refusals;
    return false;
  }
  void Release(size_t bytes) { held -= bytes; }
};

TEST(two_queries_at_once_keep_to_their_own_file_systems_and_accounts) {
  const auto mapped = std::make_shared<Memory>();
  const Table shared = CreateIn(Mapping(mapped, "2"), "mem://w");
  const auto files = std::exchange(mapped->files, {});
  const auto query = [&] {
    const auto own = std::make_shared<Memory>();
    own->files = files;
    Account account{64 << 20};
    const Scope scope = Must(ScopeBuilder().SetMemoryAccount(&account).Finish());
    {
      const Table scoped = Must(shared.WithScope(scope));
      const Table table = Must(scoped.WithFileSystem(Must(FileSystem::FromHost(own))));
      for (int round = 0; round < 10; round++) Same(ReadAll(table), kRows);
    }
    CHECK(own->scopes == std::set{scope.id()});
    CHECK(Must(scope.GetMetric("memory.peak.bytes")) > 0 && account.held == 0);
  };
  std::thread other(query);
  query();
  other.join();
}

TEST(metrics_keep_their_names_which_end_in_a_unit) {
  const auto metrics = Must(Must(Scope::Create()).GetMetrics());
  for (const char* name :
       {"io.read.requests", "io.read.bytes", "io.write.requests", "io.write.bytes",
        "io.other.requests", "io.http.requests", "io.retried.requests", "memory.reserved.bytes",
        "memory.peak.bytes", "spill.written.bytes", "scan.read.manifests", "scan.planned.files",
        "read.opened.files", "read.returned.rows", "write.accepted.rows", "write.created.files",
        "commit.attempts"}) {
    CHECK(metrics.count(name) == 1);
  }
  const std::set<std::string> units{"attempts", "bytes", "files", "manifests", "requests", "rows"};
  for (const auto& [name, value] : metrics) {
    CHECK(units.count(name.substr(name.rfind('.') + 1)) == 1 && value == 0);
  }
}

TEST(a_writer_spills_and_a_reader_slows_when_the_host_refuses_memory) {
  const Table whole = warehouse.CreateKeyValue(
      {{"primary-key", "k"}, {"bucket", "4"}, {"write-only", "true"}, {"read.batch-size", "4096"}});
  const std::string value(100, 'v');
  std::vector<int32_t> keys(1000);
  const std::vector<const char*> values(keys.size(), value.c_str());

  Account account{1 << 20}, nothing{0};
  const Scope scope = Must(ScopeBuilder().SetMemoryAccount(&account).Finish());
  const Table table = Must(whole.WithScope(scope));
  {
    Write writer = Must(WriteContextBuilder(table).Finish());
    for (int start = 0; start < 60000; start += 1000) {
      std::iota(keys.begin(), keys.end(), start);
      Batch batch = MakeBatch({Int32s("k", keys), Strings("v", values)});
      Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
    }
    Must(Must(CommitContextBuilder(table).Finish()).Apply(Must(writer.PrepareCommit())));
  }
  CHECK(account.refusals > 0 && account.held == 0);
  CHECK(Must(scope.GetMetric("spill.written.bytes")) > 0);

  // Room for one batch, and not for the two that this slow consumer leaves waiting.
  Account tight{700 << 10};
  const Table slowed =
      Must(whole.WithScope(Must(ScopeBuilder().SetMemoryAccount(&tight).Finish())));
  CHECK(ReadAll(slowed).size() == 60000 && tight.refusals > 0 && tight.held == 0);

  const Scope poor = Must(ScopeBuilder().SetMemoryAccount(&nothing).Finish());
  const Table starved = Must(whole.WithScope(poor));
  Refused(Must(ScanContextBuilder(starved).Finish()).NextPlan(), PAIMON_MEMORY_LIMIT, "host");
  // Batches that threads had under way are still handed over.
  BatchStream stream = Must(Must(ReadContextBuilder(starved).Finish()).ReadPlan(PlanOf(whole)));
  Result<UniqueArray> next = stream.Next();
  while (next.ok() && *next) next = stream.Next();
  Refused(next, PAIMON_MEMORY_LIMIT, "host");
  Batch batch = MakeBatch({Int32s("k", keys), Strings("v", values)});
  Refused(
      Must(WriteContextBuilder(starved).Finish()).WriteBatch(*batch.schema, std::move(batch.array)),
      PAIMON_MEMORY_LIMIT, "host");
  CHECK(nothing.held == 0);
}

TEST(a_scope_bounds_memory_by_itself) {
  const Table table = warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "1"}});
  const std::string value(100'000, 'v');
  const auto write_within = [&](uint64_t bytes) {
    const Scope scope = Must(ScopeBuilder().SetMemoryLimit(bytes).Finish());
    Batch batch = MakeBatch({Int32s("k", {1}), Strings("v", {value.c_str()})});
    Write writer = Must(WriteContextBuilder(Must(table.WithScope(scope))).Finish());
    return writer.WriteBatch(*batch.schema, std::move(batch.array));
  };
  Must(write_within(64 << 20));
  Refused(write_within(1), PAIMON_MEMORY_LIMIT, "");
}

TEST(a_logger_hears_of_commits_until_it_is_removed) {
  std::atomic<int> commits{0};
  const auto log = [&](int32_t level, const char* target, const char*) {
    commits += level == PAIMON_LOG_INFO && std::strcmp(target, "commit") == 0;
  };
  const Runtime runtime = Must(RuntimeBuilder().SetLogger(PAIMON_LOG_INFO, log).Finish());
  const Table table = CreateIn(runtime, warehouse.path + "/w");
  CHECK(commits == 2);
  Must(runtime.RemoveLogger());
  CHECK(Insert(table, {Int32s("k", {3}), Strings("v", {"c"})}) == 3 && commits == 2);
}
