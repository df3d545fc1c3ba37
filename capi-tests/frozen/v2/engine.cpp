// An engine that uses what release 1.1 added. It must pass, unchanged, with every later library,
// and compile with every later header. It shares no code with the other tests, which may move on.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <paimon/paimon.hpp>

using namespace paimon;
using Rows = std::vector<std::pair<int32_t, int32_t>>;
using Names = std::vector<std::string>;

#define EXPECT(...) \
  if (!(__VA_ARGS__)) return Status(PAIMON_INTERNAL, "not true: " #__VA_ARGS__)

// Makes Arrow structs, and keeps their memory until the program ends.
class Arrow {
 public:
  ArrowSchema* Field(const char* format, const char* name, std::vector<ArrowSchema*> fields = {}) {
    auto& kept = fields_.emplace_back(std::move(fields));
    const auto count = static_cast<int64_t>(kept.size());
    return &schemas_.emplace_back(
        ArrowSchema{format, name, nullptr, 0, count, kept.data(), nullptr, Release, nullptr});
  }
  template <class T>
  ArrowArray* Values(const std::vector<T>& values) {
    const auto kept = std::make_shared<std::vector<T>>(values);
    values_.push_back(kept);
    return Array(static_cast<int64_t>(values.size()), {nullptr, kept->data()}, {});
  }
  ArrowArray* Texts(const std::vector<int32_t>& offsets, const char* literal) {
    return Array(static_cast<int64_t>(offsets.size()) - 1,
                 {nullptr, Values(offsets)->buffers[1], literal}, {});
  }
  ArrowArray* Nested(int64_t length, std::vector<ArrowArray*> children) {
    return Array(length, {nullptr}, std::move(children));
  }

 private:
  template <class C>
  static void Release(C* released) {
    released->release = nullptr;
  }
  ArrowArray* Array(int64_t length, std::vector<const void*> own, std::vector<ArrowArray*> inner) {
    auto& buffers = buffers_.emplace_back(std::move(own));
    auto& children = children_.emplace_back(std::move(inner));
    return &arrays_.emplace_back(ArrowArray{length, 0, 0, static_cast<int64_t>(buffers.size()),
                                            static_cast<int64_t>(children.size()), buffers.data(),
                                            children.data(), nullptr, Release, nullptr});
  }

  std::deque<ArrowSchema> schemas_;
  std::deque<ArrowArray> arrays_;
  std::deque<std::vector<ArrowSchema*>> fields_;
  std::deque<std::vector<ArrowArray*>> children_;
  std::deque<std::vector<const void*>> buffers_;
  std::vector<std::shared_ptr<void>> values_;
};

static Arrow arrow;
static const ArrowSchema& kSchema =
    *arrow.Field("+s", "", {arrow.Field("i", "k"), arrow.Field("i", "v")});

static ArrowArray* MakeBatch(const Rows& rows) {
  std::vector<int32_t> keys, values;
  for (const auto& [k, v] : rows) keys.push_back(k), values.push_back(v);
  const auto length = static_cast<int64_t>(rows.size());
  return arrow.Nested(length, {arrow.Values(keys), arrow.Values(values)});
}

template <class T>
static T At(const ArrowArray& values, int64_t row) {
  return static_cast<const T*>(values.buffers[1])[values.offset + row];
}

static void AppendRows(const ArrowArray& batch, Rows& rows) {
  for (int64_t row = 0; row < batch.length; row++) {
    rows.emplace_back(At<int32_t>(*batch.children[0], row), At<int32_t>(*batch.children[1], row));
  }
}

static Result<Rows> Sorted(Result<BatchStream> opened) {
  PAIMON_TRY_ASSIGN(auto stream, std::move(opened));
  Rows rows;
  while (true) {
    PAIMON_TRY_ASSIGN(const auto batch, stream.Next());
    if (!batch) break;
    AppendRows(*batch, rows);
  }
  std::sort(rows.begin(), rows.end());
  return rows;
}

static Status ExpectRows(Result<BatchStream> stream, const Rows& expected) {
  PAIMON_TRY_ASSIGN(const Rows rows, Sorted(std::move(stream)));
  EXPECT(rows == expected);
  return {};
}

static Result<Plan> PlanOf(const ScanContextBuilder& builder) {
  PAIMON_TRY_ASSIGN(auto scan, builder.Finish());
  return scan.NextPlan();
}

static Status ExpectRows(const Table& table, const Rows& expected) {
  PAIMON_TRY_ASSIGN(const auto plan, PlanOf(ScanContextBuilder(table)));
  PAIMON_TRY_ASSIGN(const auto read, ReadContextBuilder(table).SetOrdered(false).Finish());
  return ExpectRows(read.ReadPlan(plan), expected);
}

static Result<int64_t> Apply(const CommitContextBuilder& builder, Result<CommitMessages> prepared) {
  PAIMON_TRY_ASSIGN(const auto messages, std::move(prepared));
  PAIMON_TRY_ASSIGN(auto commit, builder.Finish());
  return commit.Apply(messages);
}

static Result<Table> Create(const Catalog& catalog, const char* name,
                            const TableDefinition& definition, const ArrowSchema& schema,
                            ArrowArray* rows) {
  PAIMON_TRY(catalog.CreateTable({"shop", name}, definition));
  PAIMON_TRY_ASSIGN(auto table, catalog.LoadTable({"shop", name}));
  PAIMON_TRY_ASSIGN(auto writer, WriteContextBuilder(table).Finish());
  PAIMON_TRY(writer.WriteBatch(schema, rows));
  PAIMON_TRY(Apply(CommitContextBuilder(table), writer.PrepareCommit()));
  return table;
}

static Status EditRows(const Catalog& catalog) {
  PAIMON_TRY_ASSIGN(
      const auto table,
      Create(catalog, "keyed",
             TableDefinition::FromArrow(kSchema).SetPrimaryKeys({"k"}).SetOption("bucket", "1"),
             kSchema, MakeBatch({{1, 10}, {2, 20}, {3, 30}})));
  PAIMON_TRY_ASSIGN(auto stream, ScanContextBuilder(table).SetStreaming(true).Finish());
  PAIMON_TRY(stream.NextPlan());
  PAIMON_TRY_ASSIGN(const auto checkpoint, stream.SerializeCheckpoint());

  PAIMON_TRY_ASSIGN(const auto address, ListAddressColumns(table));
  PAIMON_TRY_ASSIGN(auto edit, WriteContextBuilder(table).FinishEdit(1));
  PAIMON_TRY_ASSIGN(const auto deleted, edit.Delete(kSchema, MakeBatch({{1, 0}, {9, 0}})));
  PAIMON_TRY_ASSIGN(const auto updated,
                    edit.Update(kSchema, MakeBatch({{2, 0}}), kSchema, MakeBatch({{2, 21}})));
  PAIMON_TRY(edit.Insert(kSchema, MakeBatch({{4, 40}})));
  EXPECT(address == Names{"k"} && deleted == 1 && updated == 1);
  PAIMON_TRY(Apply(CommitContextBuilder(table), edit.PrepareCommit()));
  PAIMON_TRY(ExpectRows(table, {{2, 21}, {3, 30}, {4, 40}}));

  PAIMON_TRY_ASSIGN(auto resumed, ScanContextBuilder(table).SetStreaming(true).Finish());
  PAIMON_TRY(resumed.RestoreSerialized(checkpoint));
  PAIMON_TRY_ASSIGN(const auto changes, resumed.NextPlan());
  EXPECT(changes.snapshot_id() == 2 && changes.schema_id() == 0);

  PAIMON_TRY_ASSIGN(const auto three, Predicate::Leaf(PAIMON_OP_EQUAL, "k", Literals().Int(3)));
  uint64_t count = 0;
  const WriteContextBuilder writing(table);
  const auto stale =
      Apply(CommitContextBuilder(table).SetReadSnapshot(1), writing.PrepareDelete(1, three));
  PAIMON_TRY(Apply(CommitContextBuilder(table), writing.PrepareDelete(2, three, &count)));
  EXPECT(stale.status().code() == PAIMON_CONFLICT && count == 1);

  PAIMON_TRY(catalog.AlterTable({"shop", "keyed"}, SchemaChanges().SetOption("bucket", "2")));
  PAIMON_TRY_ASSIGN(const auto altered, catalog.LoadTable({"shop", "keyed"}));
  PAIMON_TRY(CompactContextBuilder(altered).SetRescaling().Compact());
  PAIMON_TRY_ASSIGN(const auto plan, PlanOf(ScanContextBuilder(altered).SetSplitsPerPlan(1)));
  PAIMON_TRY_ASSIGN(const auto read, ReadContextBuilder(altered).Finish());
  PAIMON_TRY_ASSIGN(const auto order, read.ListSortColumns(plan.splits().at(0)));
  EXPECT(plan.splits().size() == 1 && plan.splits()[0].bucket_count() == 2 && order == Names{"k"});
  PAIMON_TRY(ExpectRows(altered, {{2, 21}, {4, 40}}));
  PAIMON_TRY(Apply(CommitContextBuilder(altered),
                   WriteContextBuilder(altered).PrepareDeleteAll(plan.snapshot_id())));
  return ExpectRows(altered, {});
}

static Result<Rows> ReadWithoutBlocking(const Read& read, SplitView split) {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_woken = false;
  const auto wake = [&] {
    const std::lock_guard lock(mutex);
    is_woken = true;
    changed.notify_one();
  };
  PAIMON_TRY_ASSIGN(auto prefetch, read.PrefetchSplit(split, wake));
  Rows rows;
  while (true) {
    PAIMON_TRY_ASSIGN(const auto batch, prefetch.Poll());
    if (!batch) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return std::exchange(is_woken, false); });
    } else if (*batch) {
      AppendRows(**batch, rows);
    } else {
      return rows;
    }
  }
}

static Status ScanLikeAnEngine(const Table& table, const Rows& all) {
  PAIMON_TRY_ASSIGN(const auto plan,
                    PlanOf(ScanContextBuilder(table).SetTopN("k", true, false, 9)));
  PAIMON_TRY_ASSIGN(const auto read, ReadContextBuilder(table).Finish());
  PAIMON_TRY_ASSIGN(auto statistics, read.GetStatistics(plan.splits()));
  PAIMON_TRY_ASSIGN(const auto facts, statistics.Next());
  const ArrowArray& of_k = *facts->children[2]->children[0];
  EXPECT(At<int64_t>(*facts->children[0], 0) == 4 && At<int32_t>(*of_k.children[2], 0) == 4);

  Rows rows;
  for (const SplitView split : plan.splits()) {
    PAIMON_TRY_ASSIGN(const auto pieces, read.Divide(split, 2));
    for (const SplitView piece : pieces.splits()) {
      PAIMON_TRY_ASSIGN(const auto bytes, piece.Serialize());
      PAIMON_TRY_ASSIGN(const auto sent, Split::Deserialize(bytes));
      PAIMON_TRY_ASSIGN(const Rows some, ReadWithoutBlocking(read, sent));
      rows.insert(rows.end(), some.begin(), some.end());
    }
  }
  std::sort(rows.begin(), rows.end());
  EXPECT(rows == all);

  PAIMON_TRY_ASSIGN(const auto two, Predicate::Leaf(PAIMON_OP_EQUAL, "k", Literals().Int(2)));
  ReadContextBuilder finding(table);
  finding.SetProjection({"__paimon_file_path", "__paimon_row_index"}).SetFilter(two);
  PAIMON_TRY_ASSIGN(const auto finder, finding.SetEncodings(PAIMON_ENCODING_STRING_VIEW).Finish());
  PAIMON_TRY_ASSIGN(const auto schema, finder.GetSchema());
  EXPECT(std::string(schema->children[0]->format) == "vu");
  PAIMON_TRY_ASSIGN(auto found, finder.ReadPlan(plan));
  PAIMON_TRY_ASSIGN(auto addresses, found.Next());
  PAIMON_TRY(ExpectRows(read.Fetch(plan.splits(), *schema, std::move(addresses)), {{2, 30}}));

  // Both may let other rows through, but never lose one that passes.
  PAIMON_TRY(read.SetLateFilter(two));
  PAIMON_TRY(read.AddLateTest("v", [](const ArrowSchema&, const ArrowArray& v, uint8_t* passing) {
    for (int64_t i = 0; i < v.length; i++) passing[i / 8] |= (At<int32_t>(v, i) >= 30) << i % 8;
    return Status();
  }));
  PAIMON_TRY_ASSIGN(const Rows left, Sorted(read.ReadPlan(plan)));
  EXPECT(std::count(left.begin(), left.end(), all[1]) == 1);
  return {};
}

static Status ArrangeAndScan(const Catalog& catalog) {
  const Rows all{{1, 40}, {2, 30}, {3, 20}, {4, 10}};
  PAIMON_TRY_ASSIGN(const auto table, Create(catalog, "plain", TableDefinition::FromArrow(kSchema),
                                             kSchema, MakeBatch(all)));
  PAIMON_TRY(catalog.CreateTable({"shop", "copy"}, TableDefinition::FromArrow(kSchema)));
  PAIMON_TRY_ASSIGN(const auto copy, catalog.LoadTable({"shop", "copy"}));
  CompactContextBuilder job(copy);
  const std::string files = std::string(table.location()) + "/bucket-0";
  PAIMON_TRY_ASSIGN(const auto adopted, job.SetAdoption({files}).Compact());
  PAIMON_TRY_ASSIGN(const auto clustered, job.SetClustering({"v", "k"}, "zorder").Compact());
  PAIMON_TRY_ASSIGN(const auto merged, job.SetGoal(PAIMON_COMPACT_MANIFESTS).Compact());
  PAIMON_TRY_ASSIGN(const auto analyzed, Analyze(copy));
  EXPECT(adopted == 1 && clustered == 2 && merged == 3 && analyzed == 4);
  return ScanLikeAnEngine(copy, all);
}

// Row k has the vector (k, 0), the number 10 * k inside a ROW, and some words.
static Status SearchAndFollowPaths(const Catalog& catalog) {
  const ArrowSchema& schema =
      *arrow.Field("+s", "",
                   {arrow.Field("i", "k"), arrow.Field("+w:2", "point", {arrow.Field("f", "item")}),
                    arrow.Field("+s", "facts", {arrow.Field("i", "n")}),
                    arrow.Field("u", "words")});
  ArrowArray* rows = arrow.Nested(3, {arrow.Values<int32_t>({1, 2, 3}),
                                      arrow.Nested(3, {arrow.Values<float>({1, 0, 2, 0, 3, 0})}),
                                      arrow.Nested(3, {arrow.Values<int32_t>({10, 20, 30})}),
                                      arrow.Texts({0, 3, 13, 17}, "seaLake houselake")});
  auto definition = TableDefinition::FromArrow(schema);
  definition.SetOption("row-tracking.enabled", "true").SetOption("data-evolution.enabled", "true");
  definition.SetOption("fields.point.distance.metric", "l2");
  PAIMON_TRY_ASSIGN(const auto table, Create(catalog, "points", definition, schema, rows));
  PAIMON_TRY_ASSIGN(const auto indexed,
                    CompactContextBuilder(table).SetGlobalIndex("point", "ivf-flat").Compact());
  EXPECT(indexed == 2);

  const ColumnPath number{"facts", "$.n"};
  PAIMON_TRY_ASSIGN(const auto low,
                    Predicate::PathLeaf(PAIMON_OP_LESS, number, Literals().Int(30)));
  ReadContextBuilder reading(table);
  reading.SetFilter(low).SetProjection({"k"}).AddProjectedPath("n", number);
  PAIMON_TRY_ASSIGN(const auto read, reading.Finish());
  reading.SetProjection({"k", "__paimon_search_query", "__paimon_search_score"});
  PAIMON_TRY_ASSIGN(const auto scored, reading.Finish());
  for (const bool is_deferred : {false, true}) {
    ScanContextBuilder search(table);
    search.SetFilter(low).SetVectorSearch("point", {0, 0, 9, 0}, 2, 1);
    PAIMON_TRY_ASSIGN(const auto plan, PlanOf(search.SetDeferredSearch(is_deferred)));
    PAIMON_TRY(ExpectRows(read.ReadPlan(plan), {{1, 10}, {2, 20}}));
    PAIMON_TRY(ExpectRows(scored.ReadPlan(plan), {{1, 0}, {2, 1}}));
  }
  auto matched = PlanOf(ScanContextBuilder(table).SetTextSearch("words", "lakes", 5));
  // Not every build has full-text search.
  if (matched.status().message().find("feature 'full-text'") != std::string::npos) return {};
  PAIMON_TRY_ASSIGN(const auto plan, std::move(matched));
  return ExpectRows(read.ReadPlan(plan), {{2, 20}});
}

struct CountingLock : HostLock {
  struct Held : Lease {
    CountingLock& lock;
    explicit Held(CountingLock& lock) : lock(lock) {}
    ~Held() override { lock.released++; }
    Status Confirm(ScopeView) override { return lock.confirmed++, Status(); }
  };
  Result<std::unique_ptr<Lease>> Acquire(ScopeView, const std::string&,
                                         const std::string&) override {
    acquired++;
    return std::unique_ptr<Lease>(new Held(*this));
  }
  std::atomic<int> acquired{0}, confirmed{0}, released{0};
};

// The provider is asked before the first request, so the store can be a port that nobody serves.
static Status AskForCredentials(const Runtime& runtime) {
  const int store = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  EXPECT(bind(store, reinterpret_cast<sockaddr*>(&address), size) == 0);
  EXPECT(getsockname(store, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  const std::string endpoint = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  const auto refuse = [](ScopeView) -> Result<Credentials> {
    return Status(PAIMON_PERMISSION_DENIED, "nobody is logged in");
  };
  PAIMON_TRY_ASSIGN(const auto s3,
                    FileSystem::WithCredentials({{"s3.endpoint", endpoint}}, refuse));
  PAIMON_TRY_ASSIGN(const auto remote, runtime.WithFileSystem(s3));
  const Status refusal = Table::Open(remote, "s3://lake/shop.db/orders").status();
  close(store);
  EXPECT(refusal.code() == PAIMON_PERMISSION_DENIED);
  EXPECT(refusal.message().find("nobody is logged in") != std::string::npos);
  return {};
}

static Status Run(const std::string& directory) {
  EXPECT(paimon_loaded_abi_version() >= PAIMON_ABI_VERSION);
  const auto submitted = std::make_shared<std::atomic<int>>(0);
  const auto submit = [submitted](paimon_run_task run, void* task) { ++*submitted, run(task); };
  const auto lock = std::make_shared<CountingLock>();
  PAIMON_TRY_ASSIGN(const auto shared,
                    RuntimeBuilder().SetOption("threads", "2").SetExecutor(submit).Finish());
  PAIMON_TRY_ASSIGN(const auto runtime, shared.WithLock(lock));
  PAIMON_TRY_ASSIGN(const auto catalog, Catalog::Open(runtime, {{"warehouse", directory}}));
  PAIMON_TRY(catalog.CreateDatabase("shop"));
  PAIMON_TRY(EditRows(catalog));
  PAIMON_TRY(ArrangeAndScan(catalog));
  PAIMON_TRY(SearchAndFollowPaths(catalog));
  EXPECT(*submitted > 0 && lock->confirmed > 0 && lock->acquired == lock->released);
  return AskForCredentials(shared);
}

int main(int argc, char** argv) {
  const Status status = argc == 2 ? Run(argv[1]) : Status(PAIMON_INVALID_ARGUMENT, "no directory");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
