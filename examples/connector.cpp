// Connects a toy engine to Paimon tables. docs/tutorial.md explains it step by step.
//   connector WAREHOUSE
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <optional>
#include <paimon/paimon.hpp>
#include <thread>

#include "arrow_build.hpp"
#include "toy_engine.hpp"

using paimon::Result;
using paimon::Status;

constexpr int kWorkers = 4;
constexpr uint64_t kMemoryPerQuery = 256 << 20;

static Result<paimon::Catalog> Connect(const std::string& warehouse) {
  paimon::RuntimeBuilder builder;
  builder.SetOption("threads", "0").SetOption("io-threads", "32");
  builder.SetLogger(PAIMON_LOG_WARN, [](int32_t, const char* target, const char* message) {
    std::fprintf(stderr, "paimon %s: %s\n", target, message);
  });
  PAIMON_TRY_ASSIGN(const auto runtime, builder.Finish());
  return paimon::Catalog::Open(runtime, {{"warehouse", warehouse}});
}

static Status CreateOrders(const paimon::Catalog& catalog) {
  PAIMON_TRY(catalog.CreateDatabase("shop", /*ignore_if_exists=*/true));
  return catalog.CreateTable({"shop", "orders"}, paimon::TableDefinition::FromJson(R"({
    "fields": [{"name": "id", "type": "BIGINT"},
               {"name": "item", "type": "STRING"},
               {"name": "quantity", "type": "BIGINT"}],
    "primaryKeys": ["id"],
    "options": {"bucket": "3"}
  })"));
}

// What one statement holds. Any thread may call `scope.Cancel()`.
struct Query {
  paimon::Scope scope;
  paimon::Table table;
};

static Result<Query> Begin(const paimon::Catalog& catalog, const paimon::Identifier& name,
                           uint64_t memory_limit = kMemoryPerQuery) {
  PAIMON_TRY_ASSIGN(auto scope, paimon::ScopeBuilder().SetMemoryLimit(memory_limit).Finish());
  PAIMON_TRY_ASSIGN(const auto scoped, catalog.WithScope(scope));
  PAIMON_TRY_ASSIGN(auto table, scoped.LoadTable(name));
  return Query{std::move(scope), std::move(table)};
}

static Result<engine::Type> TypeOf(const ArrowSchema& field) {
  const std::string format = field.format;
  if (format == "l") return engine::Type::kInt64;
  if (format == "g") return engine::Type::kDouble;
  if (format == "u") return engine::Type::kText;
  return Status(PAIMON_UNSUPPORTED, std::string(field.name) + " has the Arrow type " + format);
}

static Result<std::vector<engine::Column>> ColumnsOf(const ArrowSchema& schema) {
  std::vector<engine::Column> columns;
  for (int64_t i = 0; i < schema.n_children; i++) {
    const ArrowSchema& field = *schema.children[i];
    PAIMON_TRY_ASSIGN(const engine::Type type, TypeOf(field));
    columns.push_back({field.name, type, (field.flags & ARROW_FLAG_NULLABLE) != 0});
  }
  return columns;
}

static Result<int64_t> Commit(const paimon::Table& table, const paimon::CommitMessages& messages) {
  PAIMON_TRY_ASSIGN(auto commit, paimon::CommitContextBuilder(table).Finish());
  auto snapshot = commit.Apply(messages);
  if (snapshot.status().code() == PAIMON_COMMIT_UNKNOWN) {
    auto settled = commit.FilterAndApply(messages);
    if (settled.ok()) return settled;
  } else if (!snapshot.ok()) {
    static_cast<void>(commit.Abort(messages));  // If it fails, only unused files stay behind.
  }
  return snapshot;
}

static Result<int64_t> Insert(const Query& query, example::Batch batch) {
  PAIMON_TRY_ASSIGN(auto writer, paimon::WriteContextBuilder(query.table).Finish());
  PAIMON_TRY(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  PAIMON_TRY_ASSIGN(const auto messages, writer.PrepareCommit());
  return Commit(query.table, messages);
}

static std::optional<int32_t> OperatorOf(engine::Op op) {
  if (op == engine::Op::kEqual) return PAIMON_OP_EQUAL;
  if (op == engine::Op::kGreater) return PAIMON_OP_GREATER;
  return std::nullopt;
}

struct PushDown {
  std::vector<std::string> projection;
  paimon::Predicate filter;  // Empty if no condition could be pushed.
  std::vector<engine::Condition> left_to_engine;
};

static Result<PushDown> Push(const engine::Select& select) {
  PushDown pushed{select.columns, {}, {}};
  for (const engine::Condition& condition : select.conditions) {
    if (const auto op = OperatorOf(condition.op)) {
      paimon::Literals value;
      value.Int(condition.value);
      PAIMON_TRY_ASSIGN(auto test, paimon::Predicate::Leaf(*op, condition.column, value));
      PAIMON_TRY_ASSIGN(pushed.filter, pushed.filter ? pushed.filter.And(test) : std::move(test));
    } else {
      pushed.left_to_engine.push_back(condition);
      auto& names = pushed.projection;
      if (!std::count(names.begin(), names.end(), condition.column)) {
        names.push_back(condition.column);
      }
    }
  }
  return pushed;
}

static Result<paimon::Plan> MakePlan(const Query& query, const PushDown& pushed) {
  paimon::ScanContextBuilder builder(query.table);
  if (pushed.filter) builder.SetFilter(pushed.filter);
  PAIMON_TRY_ASSIGN(auto scan, builder.Finish());
  return scan.NextPlan();
}

static Result<paimon::Read> MakeRead(const Query& query, const PushDown& pushed) {
  paimon::ReadContextBuilder builder(query.table);
  builder.SetProjection(pushed.projection).SetOrdered(false);
  if (pushed.filter) builder.SetFilter(pushed.filter);
  return builder.Finish();
}

static Status ReadOne(const paimon::Read& read, paimon::SplitView split, engine::Output& output) {
  PAIMON_TRY_ASSIGN(auto stream, read.ReadSplit(split));
  while (true) {
    PAIMON_TRY_ASSIGN(const auto batch, stream.Next());
    if (!batch) return {};
    output.Add(*batch);
  }
}

static Status ReadAll(const Query& query, const paimon::Plan& plan, const paimon::Read& read,
                      engine::Output& output) {
  const std::vector<paimon::SplitView> splits = plan.splits();
  std::atomic<size_t> next{0};
  std::atomic<bool> has_failed{false};
  Status first_failure;
  const auto work = [&] {
    for (size_t i = next++; i < splits.size(); i = next++) {
      const Status status = ReadOne(read, splits[i], output);
      if (status.ok()) continue;
      if (!has_failed.exchange(true)) first_failure = status;
      query.scope.Cancel();
      return;
    }
  };
  std::vector<std::thread> workers;
  for (int i = 0; i < kWorkers; i++) workers.emplace_back(work);
  for (std::thread& worker : workers) worker.join();
  return first_failure;
}

static Status Select(const Query& query, const engine::Select& select) {
  PAIMON_TRY_ASSIGN(const auto pushed, Push(select));
  PAIMON_TRY_ASSIGN(const auto plan, MakePlan(query, pushed));
  PAIMON_TRY_ASSIGN(const auto read, MakeRead(query, pushed));
  PAIMON_TRY_ASSIGN(const auto schema, read.GetSchema());
  PAIMON_TRY_ASSIGN(const auto columns, ColumnsOf(*schema));
  engine::Output output(columns, {select.columns, pushed.left_to_engine});
  PAIMON_TRY(ReadAll(query, plan, read, output));
  output.Print();
  std::printf("(splits: %zu)\n", plan.splits().size());
  return {};
}

static const char* ReactionTo(const Status& failure) {
  switch (failure.code()) {
    case PAIMON_UNAVAILABLE:
    case PAIMON_CONFLICT:
    case PAIMON_SNAPSHOT_EXPIRED:
      return "run the statement again";
    case PAIMON_COMMIT_UNKNOWN:
      return "do not run it again: its rows may be in the table";
    case PAIMON_CANCELLED:
      return "stop quietly";
    case PAIMON_MEMORY_LIMIT:
      return "give the query more memory";
    default:
      return "show the message to the user";
  }
}

// The rest plays the engine's user.

static void Report(const char* what, const Status& status) {
  if (status.ok()) {
    std::printf("%s: OK\n", what);
    return;
  }
  std::printf("%s: %s, so %s\n", what, paimon_error_code_name(status.code()), ReactionTo(status));
}

static Status RunStatements(const paimon::Catalog& catalog, const paimon::Identifier& orders) {
  using example::Int64s, example::MakeBatch, example::Strings, engine::Op;

  std::printf("> DESCRIBE orders\n");
  PAIMON_TRY_ASSIGN(auto query, Begin(catalog, orders));
  PAIMON_TRY_ASSIGN(const auto schema, query.table.GetSchema());
  PAIMON_TRY_ASSIGN(const auto columns, ColumnsOf(*schema));
  engine::Describe(columns);

  std::printf("> INSERT six orders\n");
  auto six = MakeBatch({Int64s("id", {1, 2, 3, 4, 5, 6}),
                        Strings("item", {"kettle", "mug", "lamp", "spoon", "plate", "fork"}),
                        Int64s("quantity", {1, 2, 7, 12, 6, 3})});
  PAIMON_TRY_ASSIGN(query, Begin(catalog, orders));
  PAIMON_TRY_ASSIGN(int64_t snapshot, Insert(query, std::move(six)));
  std::printf("snapshot %lld\n", static_cast<long long>(snapshot));

  std::printf("> INSERT order 2 again, with quantity 8\n");
  auto one = MakeBatch({Int64s("id", {2}), Strings("item", {"mug"}), Int64s("quantity", {8})});
  PAIMON_TRY_ASSIGN(query, Begin(catalog, orders));
  PAIMON_TRY_ASSIGN(snapshot, Insert(query, std::move(one)));
  std::printf("snapshot %lld\n", static_cast<long long>(snapshot));

  std::printf("> SELECT item, quantity WHERE quantity > 5 AND id %% 2 = 0\n");
  PAIMON_TRY_ASSIGN(query, Begin(catalog, orders));
  PAIMON_TRY(Select(
      query, {{"item", "quantity"}, {{"quantity", Op::kGreater, 5}, {"id", Op::kMultipleOf, 2}}}));

  std::printf("> SELECT item WHERE id = 3 AND quantity > 5\n");
  PAIMON_TRY_ASSIGN(query, Begin(catalog, orders));
  return Select(query, {{"item"}, {{"id", Op::kEqual, 3}, {"quantity", Op::kGreater, 5}}});
}

static Status RunFailures(const paimon::Catalog& catalog, const paimon::Identifier& orders) {
  std::printf("> Four statements that fail\n");
  Report("no such table", Begin(catalog, {"shop", "returns"}).status());

  PAIMON_TRY_ASSIGN(auto query, Begin(catalog, orders));
  Report("no such column", Select(query, {{"colour"}, {}}));

  PAIMON_TRY_ASSIGN(query, Begin(catalog, orders, /*memory_limit=*/100));
  Report("100 bytes of memory", Select(query, {{"item"}, {}}));

  PAIMON_TRY_ASSIGN(query, Begin(catalog, orders));
  PAIMON_TRY_ASSIGN(const auto pushed, Push({{"item"}, {}}));
  PAIMON_TRY_ASSIGN(const auto plan, MakePlan(query, pushed));
  PAIMON_TRY_ASSIGN(const auto read, MakeRead(query, pushed));
  engine::Output output({{"item", engine::Type::kText, true}}, {{"item"}, {}});
  query.scope.Cancel();
  Report("cancelled after planning", ReadAll(query, plan, read, output));
  return {};
}

static Status Run(const char* warehouse) {
  PAIMON_TRY_ASSIGN(const auto catalog, Connect(warehouse));
  PAIMON_TRY(CreateOrders(catalog));
  PAIMON_TRY(RunStatements(catalog, {"shop", "orders"}));
  return RunFailures(catalog, {"shop", "orders"});
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s WAREHOUSE\n", argv[0]);
    return 2;
  }
  const Status status = Run(argv[1]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
