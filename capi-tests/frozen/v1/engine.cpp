// An engine that was written for the first release. It must pass, unchanged, with every later
// library, and compile with every later header. It shares no code with the other tests, which
// may move on.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <paimon/paimon.hpp>

using namespace paimon;
using Rows = std::vector<std::pair<int32_t, int32_t>>;

#define EXPECT(...) \
  if (!(__VA_ARGS__)) return Status(PAIMON_INTERNAL, "not true: " #__VA_ARGS__)

// Storage in memory. Every slot of the callbacks ends here.
class Memory : public HostFileSystem {
  struct Input : Reader {
    std::string content;
    explicit Input(std::string content) : content(std::move(content)) {}
    uint64_t size() const override { return content.size(); }
    Result<size_t> Read(ScopeView, uint64_t offset, uint8_t* buffer, size_t length) override {
      return content.copy(reinterpret_cast<char*>(buffer), length, offset);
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

  Result<std::unique_ptr<Reader>> Open(ScopeView, const std::string& path,
                                       std::optional<uint64_t>) override {
    const std::lock_guard lock(mutex_);
    if (!files_.count(path)) return Status(PAIMON_NOT_FOUND, path);
    return std::unique_ptr<Reader>(new Input(files_[path]));
  }
  Result<std::unique_ptr<Writer>> Create(ScopeView, const std::string& path) override {
    return std::unique_ptr<Writer>(new Output(*this, path));
  }
  Status Put(ScopeView, const std::string& path, const uint8_t* bytes, size_t length,
             bool only_if_absent) override {
    const std::lock_guard lock(mutex_);
    if (only_if_absent && files_.count(path)) return Status(PAIMON_ALREADY_EXISTS, path);
    files_[path].assign(bytes, bytes + length);
    return {};
  }
  Result<FileStatus> Stat(ScopeView, const std::string& path) override {
    const std::lock_guard lock(mutex_);
    if (files_.count(path)) return FileStatus{"", files_[path].size(), false, 0};
    if (Under(path).empty()) return Status(PAIMON_NOT_FOUND, path);
    return FileStatus{"", 0, true, 0};
  }
  Result<std::vector<FileStatus>> List(ScopeView, const std::string& path) override {
    const std::lock_guard lock(mutex_);
    std::map<std::string, FileStatus> by_name;
    for (const std::string& file : Under(path)) {
      const size_t start = path.size() + 1, slash = file.find('/', start);
      const std::string name = file.substr(start, slash - start);
      by_name[name] = {name, files_[file].size(), slash != std::string::npos, 0};
    }
    std::vector<FileStatus> children;
    for (const auto& entry : by_name) children.push_back(entry.second);
    return children;
  }
  Status MakeDirectory(ScopeView scope, const std::string& path) override {
    return Put(scope, path + "/.keep", nullptr, 0, false);
  }
  Status Remove(ScopeView, const std::string& path, bool recursive) override {
    const std::lock_guard lock(mutex_);
    files_.erase(path);
    if (recursive) {
      for (const std::string& file : Under(path)) files_.erase(file);
    }
    return {};
  }
  Status Rename(ScopeView, const std::string& from, const std::string& to) override {
    const std::lock_guard lock(mutex_);
    for (const std::string& file : files_.count(from) ? std::vector{from} : Under(from)) {
      files_[to + file.substr(from.size())] = files_[file];
      files_.erase(file);
    }
    return {};
  }

  std::vector<std::string> Under(const std::string& directory) const {
    std::vector<std::string> paths;
    for (const auto& file : files_) {
      if (file.first.rfind(directory + "/", 0) == 0) paths.push_back(file.first);
    }
    return paths;
  }

  std::mutex mutex_;
  std::map<std::string, std::string> files_;
};

struct Account {
  std::atomic<size_t> reserved{0}, released{0};
  bool Reserve(size_t bytes) { return reserved += bytes, true; }
  void Release(size_t bytes) { released += bytes; }
};

// The columns `k` and `v`, as Arrow structs.
template <class C>
static void Release(C* released) {
  released->release = nullptr;
}

static ArrowSchema kKey{"i", "k", nullptr, 0, 0, nullptr, nullptr, Release, nullptr};
static ArrowSchema kValue{"i", "v", nullptr, 0, 0, nullptr, nullptr, Release, nullptr};
static ArrowSchema* kFields[] = {&kKey, &kValue};
static const ArrowSchema kSchema{"+s", "", nullptr, 0, 2, kFields, nullptr, Release, nullptr};

static UniqueArray MakeBatch(const Rows& rows) {
  struct Parts {
    std::vector<int32_t> values[2];
    const void* buffers[3][2];
    ArrowArray columns[2], *pointers[2];
  };
  auto* parts = new Parts{};
  const auto length = static_cast<int64_t>(rows.size());
  for (int i : {0, 1}) {
    for (const auto& [k, v] : rows) parts->values[i].push_back(i ? v : k);
    parts->buffers[i][1] = parts->values[i].data();
    parts->columns[i] = {length, 0, 0, 2, 0, parts->buffers[i], nullptr, nullptr, Release, nullptr};
    parts->pointers[i] = &parts->columns[i];
  }
  const auto release = [](ArrowArray* array) {
    delete static_cast<Parts*>(array->private_data);
    Release(array);
  };
  UniqueArray batch;
  *batch.get() = {length, 0, 0, 1, 2, parts->buffers[2], parts->pointers, nullptr, release, parts};
  return batch;
}

static void AppendRows(const ArrowArray& batch, Rows& rows) {
  const auto cell = [&](int column, int64_t row) {
    const ArrowArray& values = *batch.children[column];
    return static_cast<const int32_t*>(values.buffers[1])[batch.offset + values.offset + row];
  };
  for (int64_t row = 0; row < batch.length; row++) rows.emplace_back(cell(0, row), cell(1, row));
}

// The rows go through the bytes that a worker sends to its coordinator.
static Result<int64_t> Insert(const Table& table, const Rows& rows) {
  PAIMON_TRY_ASSIGN(auto writer, WriteContextBuilder(table, "engine").Finish());
  PAIMON_TRY(writer.WriteBatch(kSchema, MakeBatch(rows)));
  PAIMON_TRY_ASSIGN(const auto prepared, writer.PrepareCommit());
  PAIMON_TRY_ASSIGN(const auto bytes, prepared.Serialize());
  PAIMON_TRY_ASSIGN(const auto of_version_14, prepared.Serialize(14));
  EXPECT(bytes == of_version_14);
  PAIMON_TRY_ASSIGN(const auto messages, CommitMessages::Deserialize(bytes));
  PAIMON_TRY_ASSIGN(auto commit, CommitContextBuilder(table, "engine").Finish());
  return commit.Apply(messages);
}

// The splits go through the bytes that a planner sends to its workers.
static Status ExpectRows(const Table& table, const Rows& expected, const Predicate& filter) {
  PAIMON_TRY_ASSIGN(auto scan, ScanContextBuilder(table).SetFilter(filter).Finish());
  PAIMON_TRY_ASSIGN(const auto plan, scan.NextPlan());
  PAIMON_TRY_ASSIGN(const auto read,
                    ReadContextBuilder(table).SetFilter(filter).SetProjection({"k", "v"}).Finish());
  Rows rows;
  for (const SplitView planned : plan.splits()) {
    PAIMON_TRY_ASSIGN(const auto bytes, planned.Serialize());
    PAIMON_TRY_ASSIGN(const auto split, Split::Deserialize(bytes));
    PAIMON_TRY_ASSIGN(auto stream, read.ReadSplit(split));
    while (true) {
      PAIMON_TRY_ASSIGN(const auto batch, stream.Next());
      if (!batch) break;
      AppendRows(*batch, rows);
    }
  }
  std::sort(rows.begin(), rows.end());
  EXPECT(rows == expected);
  return {};
}

static Status UseTable(const Table& table) {
  EXPECT(table.kind() == PAIMON_TABLE_PRIMARY_KEY && table.full_name() == "shop.orders");
  PAIMON_TRY_ASSIGN(const int64_t first, Insert(table, {{1, 10}, {2, 20}, {3, 30}}));
  PAIMON_TRY_ASSIGN(const int64_t second, Insert(table, {{2, 21}, {4, 40}}));
  EXPECT(first == 1 && second == 2);
  PAIMON_TRY_ASSIGN(const auto low, Predicate::Leaf(PAIMON_OP_LESS, "v", Literals().Int(21)));
  PAIMON_TRY_ASSIGN(const auto three, Predicate::Leaf(PAIMON_OP_EQUAL, "k", Literals().Int(3)));
  PAIMON_TRY_ASSIGN(const auto either, low.Or(three));
  PAIMON_TRY(ExpectRows(table, {{1, 10}, {3, 30}}, either));

  PAIMON_TRY_ASSIGN(const auto lookup, Lookup::Create(table));
  PAIMON_TRY_ASSIGN(const auto found, lookup.Get(kSchema, MakeBatch({{4, 0}, {2, 0}})));
  Rows rows;
  AppendRows(*found, rows);
  EXPECT(rows == Rows{{4, 40}, {2, 21}});

  CompactProgress last{};
  const auto listen = [&](const CompactProgress& now) { return last = now, Status(); };
  PAIMON_TRY_ASSIGN(const int64_t third,
                    CompactContextBuilder(table).SetFull(true).Compact(listen));
  EXPECT(third == 3 && last.tasks_done == 1 && last.bytes_done == last.bytes_total);

  PAIMON_TRY(CreateTag(table, "early", first));
  PAIMON_TRY(CreateBranch(table, "past", "early"));
  PAIMON_TRY_ASSIGN(const auto past, table.SwitchToBranch("past"));
  return ExpectRows(past, {{1, 10}, {2, 20}, {3, 30}}, Predicate());
}

static Status UseCatalog(const Catalog& catalog) {
  const Identifier orders{"shop", "orders"}, sales{"shop", "sales"};
  PAIMON_TRY(catalog.CreateDatabase("shop"));
  EXPECT(catalog.LoadTable(orders).status().code() == PAIMON_NOT_FOUND);
  PAIMON_TRY(catalog.CreateTable(
      orders, TableDefinition::FromArrow(kSchema).SetPrimaryKeys({"k"}).SetOption("bucket", "1")));
  PAIMON_TRY_ASSIGN(const auto table, catalog.LoadTable(orders));
  PAIMON_TRY(UseTable(table));

  PAIMON_TRY(catalog.AlterTable(orders, SchemaChanges().AddColumn("n", "INT", Position::First())));
  PAIMON_TRY(catalog.RenameTable(orders, sales));
  PAIMON_TRY_ASSIGN(const auto renamed, catalog.LoadTable(sales));
  PAIMON_TRY_ASSIGN(const auto schema, renamed.GetSchema());
  EXPECT(schema->n_children == 3 && std::string(schema->children[0]->name) == "n");
  PAIMON_TRY(ExpectRows(renamed, {{1, 10}, {2, 21}, {3, 30}, {4, 40}}, Predicate()));
  PAIMON_TRY(catalog.DropTable(sales));
  PAIMON_TRY_ASSIGN(const auto tables, catalog.ListTables("shop"));
  EXPECT(tables.empty());
  return {};
}

static Status Run(const std::string& directory) {
  EXPECT(paimon_loaded_abi_version() >= PAIMON_ABI_VERSION);
  const auto account = std::make_shared<Account>();
  const auto logged = std::make_shared<std::atomic<int>>(0);
  const auto log = [logged](int32_t, const char*, const char*) { ++*logged; };
  PAIMON_TRY_ASSIGN(const auto memory, FileSystem::FromHost(std::make_shared<Memory>()));
  PAIMON_TRY_ASSIGN(const auto scope, ScopeBuilder().SetMemoryAccount(account).Finish());
  PAIMON_TRY_ASSIGN(const auto shared, RuntimeBuilder()
                                           .SetOption("threads", "2")
                                           .SetFileSystem("mem", memory)
                                           .SetLogger(PAIMON_LOG_INFO, log)
                                           .Finish());
  PAIMON_TRY_ASSIGN(const auto runtime, shared.WithScope(scope));
  for (const std::string& warehouse : {directory, std::string("mem://lake")}) {
    PAIMON_TRY_ASSIGN(const auto catalog, Catalog::Open(runtime, {{"warehouse", warehouse}}));
    PAIMON_TRY(UseCatalog(catalog));
  }
  PAIMON_TRY_ASSIGN(const int64_t rows, scope.GetMetric("read.returned.rows"));
  EXPECT(rows > 0 && *logged > 0 && account->reserved > 0 && account->released > 0);
  scope.Cancel();
  EXPECT(Table::Open(runtime, directory).status().code() == PAIMON_CANCELLED);
  return {};
}

int main(int argc, char** argv) {
  const Status status = argc == 2 ? Run(argv[1]) : Status(PAIMON_INVALID_ARGUMENT, "no directory");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
