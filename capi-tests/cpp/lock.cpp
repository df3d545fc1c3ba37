// The host's lock, and tables that need one.
#include <mutex>
#include <thread>

#include "memory_file_system.hpp"
#include "support.hpp"

static std::vector<Column> Row(int32_t k) { return {Int32s("k", {k}), Strings("v", {"x"})}; }

// Records what it is asked, and fails as often as it is told to.
struct Recorder : HostLock {
  Lines events;
  int refusals = 0, losses = 0;

  struct Held : Lease {
    Recorder& owner;
    std::string name;
    Held(Recorder& by, std::string of) : owner(by), name(std::move(of)) {}
    ~Held() override { owner.events.push_back("-" + name); }
    Status Confirm(ScopeView) override {
      return owner.losses-- > 0 ? Status(PAIMON_IO, "it expired") : Status();
    }
  };

  Result<std::unique_ptr<Lease>> Acquire(ScopeView, const std::string& database,
                                         const std::string& table) override {
    if (refusals-- > 0) return Status(PAIMON_UNAVAILABLE, "it is busy");
    events.push_back("+" + database + "." + table);
    return std::unique_ptr<Lease>(new Held(*this, database + "." + table));
  }

  Lines Take() { return std::exchange(events, {}); }
};

static std::shared_ptr<Recorder> Record(Warehouse& warehouse) {
  auto lock = std::make_shared<Recorder>();
  warehouse.runtime = Must(warehouse.runtime.WithLock(lock));
  warehouse.catalog = Must(Catalog::Open(warehouse.runtime, {{"warehouse", warehouse.path}}));
  return lock;
}

TEST(schemas_snapshots_tags_and_branches_are_made_under_the_lock) {
  const auto lock = Record(warehouse);
  const Lines once = {"+db.t", "-db.t"};
  const Lines both = {"+db.t", "+db.t$branch_dev", "-db.t$branch_dev", "-db.t"};
  const Table table = warehouse.CreateKeyValue();
  Same(lock->Take(), once);
  Insert(table, Row(1));
  Same(lock->Take(), once);
  Insert(Must(Table::Open(warehouse.runtime, table.location())), Row(2));
  Same(lock->Take(), once);
  Must(warehouse.catalog.AlterTable({"db", "t"}, SchemaChanges().SetOption("note", "x")));
  Same(lock->Take(), once);
  Must(CreateTag(table, "base"));
  Same(lock->Take(), once);
  Must(CreateBranch(table, "dev", "base"));
  Same(lock->Take(), both);
  Insert(Must(table.SwitchToBranch("dev")), Row(3));
  Same(lock->Take(), both);
  Insert(Must(warehouse.catalog.LoadTable({"db", "t"}, {{"lock.enabled", "FALSE"}})), Row(4));
  Same(ReadAll(table), {"1 | x", "2 | x", "4 | x"});
  Same(lock->Take(), {});
}

TEST(a_refused_lock_publishes_nothing_and_a_lost_one_is_taken_again) {
  const auto lock = Record(warehouse);
  const Table table = warehouse.CreateKeyValue();
  const CommitMessages messages = Prepare(table, Row(1));
  Commit commit = Must(CommitContextBuilder(table).Finish());
  lock->Take();
  lock->refusals = 1;
  Refused(commit.Apply(messages), PAIMON_UNAVAILABLE, "the lock of 'db.t': it is busy");
  Same(ReadAll(table), {});
  lock->losses = 1;
  CHECK(Must(commit.Apply(messages)) == 1);
  Same(lock->Take(), {"+db.t", "-db.t", "+db.t", "-db.t"});
  Same(ReadAll(table), {"1 | x"});
  lock->losses = 1;
  Refused(CreateTag(table, "base"), PAIMON_CONFLICT, "the lock was lost");
}

TEST(a_lock_that_nobody_has_stops_changes_and_not_reads) {
  Insert(warehouse.CreateKeyValue(), Row(1));
  const Options options = {
      {"warehouse", warehouse.path}, {"lock.enabled", "true"}, {"lock.type", "jdbc"}};
  const Catalog catalog = Must(Catalog::Open(warehouse.runtime, options));
  const Table table = Must(catalog.LoadTable({"db", "t"}));
  Same(ReadAll(table), {"1 | x"});
  const std::string why = "'lock.type=jdbc'";
  Refused(WriteContextBuilder(table).Finish(), PAIMON_UNSUPPORTED, why);
  Refused(CommitContextBuilder(table).Finish(), PAIMON_UNSUPPORTED, why);
  Refused(catalog.AlterTable({"db", "t"}, SchemaChanges().SetOption("note", "x")),
          PAIMON_UNSUPPORTED, why);
  const Table by_path =
      Must(Table::Open(warehouse.runtime, table.location(), {{"lock.enabled", "true"}}));
  Refused(CommitContextBuilder(by_path).Finish(), PAIMON_UNSUPPORTED, "'lock.enabled=true'");

  const Runtime locked = Must(warehouse.runtime.WithLock(std::make_shared<Recorder>()));
  CHECK(Insert(Must(Must(Catalog::Open(locked, options)).LoadTable({"db", "t"})), Row(2)) == 2);
}

struct Mutex : HostLock {
  std::mutex mutex;

  struct Held : Lease {
    std::lock_guard<std::mutex> guard;
    explicit Held(std::mutex& of) : guard(of) {}
  };

  Result<std::unique_ptr<Lease>> Acquire(ScopeView, const std::string&,
                                         const std::string&) override {
    return std::unique_ptr<Lease>(new Held(mutex));
  }
};

// A store whose every put overwrites.
struct Unconditional : Memory {
  Status Put(ScopeView scope, const std::string& path, const uint8_t* bytes, size_t length,
             bool only_if_absent) override {
    // Memory also finishes streamed files with this call.
    const bool is_streamed = path.find("/bucket-") != std::string::npos;
    if (only_if_absent && !is_streamed) return Status(PAIMON_UNSUPPORTED, "no conditions");
    std::this_thread::yield();
    return Memory::Put(scope, path, bytes, length, false);
  }
};

TEST(under_a_lock_a_store_needs_no_conditional_put) {
  const FileSystem store = Must(FileSystem::FromHost(std::make_shared<Unconditional>()));
  const Runtime unlocked = Must(warehouse.runtime.WithFileSystem(store));
  const Runtime locked = Must(unlocked.WithLock(std::make_shared<Mutex>()));
  warehouse.catalog = Must(Catalog::Open(locked, {{"warehouse", "s3://lake/w"}}));
  Must(warehouse.catalog.CreateDatabase("db"));
  const Table table = warehouse.CreateKeyValue({{"commit.max-retries", "1000"},
                                                {"commit.max-retry-wait", "20 ms"},
                                                {"write-only", "true"}});
  std::vector<std::thread> writers;
  for (int writer = 0; writer < 3; ++writer) {
    writers.emplace_back([&] {
      for (int k = 0; k < 5; ++k) Insert(table, Row(k));
    });
  }
  for (std::thread& writer : writers) writer.join();
  CHECK(ReadAll(table).size() == 15);

  const Table bare = Must(Table::Open(unlocked, table.location()));
  Refused(Must(CommitContextBuilder(bare).Finish()).Apply(Prepare(bare, Row(9))),
          PAIMON_UNSUPPORTED, "no conditions");
  // On an object store, naming a lock is enough to ask for it.
  const Table named = Must(Table::Open(unlocked, table.location(), {{"lock.type", "jdbc"}}));
  Refused(CommitContextBuilder(named).Finish(), PAIMON_UNSUPPORTED, "'lock.type=jdbc'");
}
