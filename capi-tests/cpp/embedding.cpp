// Host file systems, scopes and threads.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include "support.hpp"

// Files in memory, and a record of who has asked for them.
struct Memory : HostFileSystem {
  std::mutex mutex;
  std::map<std::string, std::string> files;
  std::set<std::thread::id> threads;
  std::set<uint64_t> scopes;
  std::atomic<bool> stalls{false}, has_stalled{false}, throws{false};

  struct Input : Reader {
    std::string content;
    explicit Input(std::string content) : content(std::move(content)) {}
    uint64_t size() const override { return content.size(); }
    // Short reads are allowed.
    Result<size_t> Read(ScopeView, uint64_t offset, uint8_t* buffer, size_t length) override {
      return content.copy(reinterpret_cast<char*>(buffer), std::min<size_t>(length, 100), offset);
    }
  };

  struct Output : Writer {
    Memory& memory;
    std::string path;
    std::vector<uint8_t> content;
    Output(Memory& memory, std::string path) : memory(memory), path(std::move(path)) {}
    Status Write(ScopeView, const uint8_t* bytes, size_t length) override {
      content.insert(content.end(), bytes, bytes + length);
      return {};
    }
    Status Finish(ScopeView scope) override {
      return memory.Put(scope, path, content.data(), content.size(), true);
    }
  };

  std::unique_lock<std::mutex> Enter(ScopeView scope) {
    std::unique_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
    scopes.insert(scope.id());
    return lock;
  }

  Result<std::unique_ptr<Reader>> Open(ScopeView scope, const std::string& path,
                                       std::optional<uint64_t>) override {
    if (throws) throw std::runtime_error("out of tape");
    for (; stalls; has_stalled = true) PAIMON_TRY(scope.Check());
    const auto lock = Enter(scope);
    if (!files.count(path)) return Status(PAIMON_NOT_FOUND, "not in memory");
    return std::unique_ptr<Reader>(new Input(files[path]));
  }

  Result<std::unique_ptr<Writer>> Create(ScopeView, const std::string& path) override {
    return std::unique_ptr<Writer>(new Output(*this, path));
  }

  Status Put(ScopeView scope, const std::string& path, const uint8_t* bytes, size_t length,
             bool only_if_absent) override {
    const auto lock = Enter(scope);
    if (only_if_absent && files.count(path)) return Status(PAIMON_ALREADY_EXISTS, "taken");
    files[path].assign(bytes, bytes + length);
    return {};
  }

  Result<FileStatus> Stat(ScopeView scope, const std::string& path) override {
    if (!Must(List(scope, path)).empty()) return FileStatus{"", 0, true};
    const auto lock = Enter(scope);
    if (!files.count(path)) return Status(PAIMON_NOT_FOUND, "not in memory");
    return FileStatus{"", files[path].size()};
  }

  Result<std::vector<FileStatus>> List(ScopeView scope, const std::string& path) override {
    const auto lock = Enter(scope);
    std::vector<FileStatus> children;
    for (const auto& [file, content] : files) {
      if (file.rfind(path + "/", 0) != 0) continue;
      const size_t start = path.size() + 1, slash = file.find('/', start);
      const std::string name = file.substr(start, slash - start);
      if (children.empty() || children.back().name != name) {
        children.push_back({name, content.size(), slash != std::string::npos});
      }
    }
    return children;
  }

  Status MakeDirectory(ScopeView scope, const std::string& path) override {
    return Put(scope, path + "/.keep", nullptr, 0, false);
  }
};

static Runtime Mapping(std::shared_ptr<Memory> memory, const char* threads) {
  const FileSystem file_system = Must(FileSystem::FromHost(std::move(memory)));
  return Must(
      RuntimeBuilder().SetOption("threads", threads).SetFileSystem("MEM", file_system).Finish());
}

// With the rows "1 | b" and "2 | a".
static Table CreateIn(const Runtime& runtime, const std::string& path) {
  const Warehouse warehouse{path, Must(runtime.WithScope(Must(Scope::Create())))};
  Must(warehouse.catalog.CreateDatabase("db"));
  Table table = warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "2"}});
  Insert(table, {Int32s("k", {1, 2}), Strings("v", {"a", "a"})});
  Insert(table, {Int32s("k", {1}), Strings("v", {"b"})});
  return table;
}

static const Lines kRows = {"1 | b", "2 | a"};

static long ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(without_threads_all_work_runs_on_the_callers) {
  const auto memory = std::make_shared<Memory>();
  const long before = ThreadCount();
  const Runtime runtime = Mapping(memory, "0");
  Same(ReadAll(CreateIn(runtime, "mem://w")), kRows);
  Same(ReadAll(CreateIn(runtime, warehouse.path + "/local")), kRows);
  CHECK(ThreadCount() == before && memory->threads == std::set{std::this_thread::get_id()});
}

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
  Refused(Table::Open(runtime, "hdfs://name/t"), PAIMON_UNSUPPORTED, "hdfs");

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
    if ((held += bytes) <= limit) return true;
    held -= bytes;
    ++refusals;
    return false;
  }
  void Release(size_t bytes) { held -= bytes; }
};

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
  // Batches that threads had under way are still handed over.
  BatchStream stream = Must(Must(ReadContextBuilder(starved).Finish()).ReadPlan(PlanOf(starved)));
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
    _exit(0);
  }
  int status = -1;
  CHECK(wait(&status) > 0 && status == 0);
  Must(Must(CommitContextBuilder(append).Finish()).Apply(Must(writer.PrepareCommit())));
  Same(ReadAll(append), {"7 | z"});
}
