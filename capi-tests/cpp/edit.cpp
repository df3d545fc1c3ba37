// DELETE, UPDATE and MERGE. The manual quotes the functions before the tests.
#include <functional>
#include <thread>

#include "support.hpp"

// Runs a statement on the latest snapshot, and again for as long as others change its rows first.
using Statement = std::function<Result<CommitMessages>(const Plan&)>;
static Status Run(const Table& table, const Statement& statement) {
  PAIMON_TRY_ASSIGN(Commit commit, CommitContextBuilder(table).Finish());
  for (int attempt = 1;; attempt++) {
    PAIMON_TRY_ASSIGN(Scan scan, ScanContextBuilder(table).Finish());
    PAIMON_TRY_ASSIGN(const Plan plan, scan.NextPlan());
    PAIMON_TRY_ASSIGN(const CommitMessages messages, statement(plan));
    const Status status = commit.Apply(messages).status();
    if (status.code() != PAIMON_CONFLICT) return status;
    PAIMON_TRY(commit.Abort(messages));
    if (attempt == 100) return status;
  }
}

// The addresses of the rows that match, and then `v`.
static Result<BatchStream> Find(const Table& table, const Plan& plan, const Predicate& where) {
  PAIMON_TRY_ASSIGN(std::vector<std::string> columns, ListAddressColumns(table));
  columns.push_back("v");
  ReadContextBuilder builder(table);
  PAIMON_TRY_ASSIGN(const Read read, builder.SetProjection(columns).SetFilter(where).Finish());
  return read.ReadPlan(plan);
}

// `v + 1` for a batch that Find gave.
static Batch Incremented(const ArrowArray& found) {
  const ArrowArray& column = *found.children[found.n_children - 1];
  std::vector<int32_t> values;
  for (int64_t row = 0; row < found.length; row++) values.push_back(At<int32_t>(column, row) + 1);
  return MakeBatch({Int32s("v", values)});
}

static Result<CommitMessages> Delete(const Table& table, const Plan& plan, const Predicate& where) {
  PAIMON_TRY_ASSIGN(Edit edit, WriteContextBuilder(table).FinishEdit(plan.snapshot_id()));
  PAIMON_TRY_ASSIGN(BatchStream rows, Find(table, plan, where));
  PAIMON_TRY_ASSIGN(const UniqueSchema schema, rows.GetSchema());
  while (true) {
    PAIMON_TRY_ASSIGN(UniqueArray found, rows.Next());
    if (!found) return edit.PrepareCommit();
    PAIMON_TRY(edit.Delete(*schema, std::move(found)));
  }
}

// UPDATE t SET v = v + 1 WHERE ...
static Result<uint64_t> Increment(const Table& table, const Plan& plan, const Predicate& where,
                                  const Edit& edit) {
  PAIMON_TRY_ASSIGN(BatchStream rows, Find(table, plan, where));
  PAIMON_TRY_ASSIGN(const UniqueSchema schema, rows.GetSchema());
  uint64_t updated = 0;
  while (true) {
    PAIMON_TRY_ASSIGN(UniqueArray found, rows.Next());
    if (!found) return updated;
    Batch values = Incremented(*found);
    PAIMON_TRY_ASSIGN(const uint64_t count, edit.Update(*schema, std::move(found), *values.schema,
                                                        std::move(values.array)));
    updated += count;
  }
}

static Predicate KeyIs(int32_t key) {
  return Must(Predicate::Leaf(PAIMON_OP_EQUAL, "k", Literals().Int(key)));
}

// MERGE ... WHEN MATCHED THEN UPDATE SET v = v + 1 WHEN NOT MATCHED THEN INSERT VALUES (key, 1)
static Result<CommitMessages> Count(const Table& table, const Plan& plan, int32_t key) {
  PAIMON_TRY_ASSIGN(Edit edit, WriteContextBuilder(table).FinishEdit(plan.snapshot_id()));
  PAIMON_TRY_ASSIGN(const uint64_t matched, Increment(table, plan, KeyIs(key), edit));
  if (matched == 0) {
    Batch row = MakeBatch({Int32s("k", {key}), Int32s("v", {1})});
    PAIMON_TRY(edit.Insert(*row.schema, std::move(row.array)));
  }
  return edit.PrepareCommit();
}

// A table of each kind, with the keys 1 to 3.
static std::vector<Table> Counters(const Warehouse& warehouse) {
  const Options kinds[] = {{},
                           {{"deletion-vectors.enabled", "true"}},
                           {{"primary-key", "k"}},
                           {{"row-tracking.enabled", "true"},
                            {"data-evolution.enabled", "true"},
                            {"deletion-vectors.enabled", "true"}}};
  std::vector<Table> tables;
  for (const Options& options : kinds) {
    const std::string name = "t" + std::to_string(tables.size());
    tables.push_back(warehouse.Create(name, {{"k", "INT"}, {"v", "INT"}}, options));
    Insert(tables.back(), {Int32s("k", {1, 2, 3}), Int32s("v", {0, 0, 0})});
  }
  return tables;
}

TEST(the_same_code_serves_every_kind_of_table) {
  for (const Table& table : Counters(warehouse)) {
    Must(Run(table, [&](const Plan& plan) { return Delete(table, plan, KeyIs(1)); }));
    for (const int32_t key : {2, 7, 7}) {
      Must(Run(table, [&](const Plan& plan) { return Count(table, plan, key); }));
    }
    const Predicate where = KeyIs(3);
    uint64_t deleted = 0;
    Must(Run(table, [&](const Plan& plan) {
      return WriteContextBuilder(table).PrepareDelete(plan.snapshot_id(), where, &deleted);
    }));
    CHECK(deleted == 1);
    Same(ReadAll(table), {"2 | 1", "7 | 2"});

    const Predicate empty;
    Refused(WriteContextBuilder(table).PrepareDelete(1, empty), PAIMON_INVALID_ARGUMENT, "filter");
    Refused(WriteContextBuilder(table).SetOverwrite().FinishEdit(1), PAIMON_INVALID_ARGUMENT,
            "overwrite");

    Must(Run(table, [&](const Plan& plan) {
      return WriteContextBuilder(table).PrepareDeleteAll(plan.snapshot_id(), &deleted);
    }));
    CHECK(deleted == 2 && ReadAll(table).empty());
  }
}

TEST(threads_share_one_edit) {
  for (const Table& table : Counters(warehouse)) {
    const Plan plan = PlanOf(table);
    Edit edit = Must(WriteContextBuilder(table).FinishEdit(plan.snapshot_id()));
    std::vector<std::thread> threads;
    for (const int32_t key : {1, 2, 3, 3}) {
      threads.emplace_back([&, key] { Must(Increment(table, plan, KeyIs(key), edit)); });
    }
    for (std::thread& thread : threads) thread.join();
    Must(Must(CommitContextBuilder(table).Finish()).Apply(Must(edit.PrepareCommit())));
    Same(ReadAll(table), {"1 | 1", "2 | 1", "3 | 1"});
  }
}

TEST(racing_statements_lose_no_update) {
  for (const Table& table : Counters(warehouse)) {
    std::vector<std::thread> threads;
    for (int thread = 0; thread < 4; thread++) {
      threads.emplace_back([&] {
        Must(Run(table, [&](const Plan& plan) { return Count(table, plan, 2); }));
      });
    }
    for (std::thread& thread : threads) thread.join();
    Same(ReadAll(table), {"1 | 0", "2 | 4", "3 | 0"});
  }
}

TEST(an_overwrite_drops_no_row_that_it_has_not_read) {
  const Table table = warehouse.CreateKeyValue();
  Insert(table, {Int32s("k", {1}), Strings("v", {"read"})});
  const Plan plan = PlanOf(table);
  const CommitMessages messages = Prepare(table, {Int32s("k", {1}), Strings("v", {"rewritten"})});
  Insert(table, {Int32s("k", {2}), Strings("v", {"meanwhile"})});
  CommitContextBuilder builder(table);
  builder.SetOverwrite().SetReadSnapshot(plan.snapshot_id());
  Refused(Must(builder.Finish()).Apply(messages), PAIMON_CONFLICT, "after the statement read");
  Same(ReadAll(table), {"1 | read", "2 | meanwhile"});
}
