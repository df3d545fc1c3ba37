#include "row_change.hpp"

namespace duckdb::lake {
namespace {

int64_t RequireSnapshot(ClientContext& context, TableEntry& table) {
  if (const auto snapshot = table.Snapshot(context)) return *snapshot;
  throw NotImplementedException("the rows of " + NameOf(table.identifier) +
                                " are not those of one snapshot, so they cannot be changed");
}

}  // namespace

RowChange& RowChange::Of(ClientContext& context, TableEntry& table) {
  return LakeTransaction::Of(context, table.catalog).Continue<RowChange>(context, table.identifier);
}

RowChange::~RowChange() {
  writers_.reset();
  edit_ = paimon::Edit();
  // What a failure leaves is for paimon_remove_orphan_files.
  if (!published_) static_cast<void>(Undo());
}

paimon::Status RowChange::Undo() {
  if (!messages_ && !created_) return {};
  // The job's scope may have been cancelled.
  PAIMON_TRY_ASSIGN(const auto scope, paimon::Scope::Create());
  if (messages_) {
    PAIMON_TRY_ASSIGN(const auto table, table_.WithScope(scope));
    PAIMON_TRY_ASSIGN(auto commit, paimon::CommitContextBuilder(table).Finish());
    PAIMON_TRY(commit.Abort(messages_));
  }
  if (!created_) return {};
  // Another writer may have used the table meanwhile.
  PAIMON_TRY_ASSIGN(const auto catalog, catalog_.WithScope(scope));
  PAIMON_TRY_ASSIGN(const auto table, catalog.LoadTable(subject));
  PAIMON_TRY_ASSIGN(auto scan, paimon::ScanContextBuilder(table).SetSplitsPerPlan(1).Finish());
  PAIMON_TRY_ASSIGN(const auto plan, scan.NextPlan());
  const bool unused = plan.snapshot_id() == 0 && plan.splits().empty();
  return unused ? catalog.DropTable(subject) : paimon::Status();
}

paimon::Status RowChange::CreateTable(ClientContext& context,
                                      const paimon::TableDefinition& definition) {
  job_.Resume(context);
  paimon::Status status = catalog_.CreateTable(subject, definition);
  if (status.code() == PAIMON_NOT_FOUND && subject.database == Warehouse::kDefaultDatabase) {
    Check(catalog_.CreateDatabase(subject.database, /*ignore_if_exists=*/true));
    status = catalog_.CreateTable(subject, definition);
  }
  created_ = status.ok();
  job_.Pause();
  return status;
}

void RowChange::Load(TableEntry& table) {
  if (messages_) throw NotImplementedException("a query can change a Paimon table only once");
  if (table_) return;
  auto loaded = Take(catalog_.LoadTable(subject));
  if (!table.IsCurrent(loaded)) {
    throw TransactionException("CONFLICT: " + NameOf(subject) +
                               " was altered or replaced during the transaction");
  }
  table_ = std::move(loaded);
}

void RowChange::RequireNoFailedStatement() const {
  if (statement_ && statement_->unfinished_operators > 0) {
    throw TransactionException("a statement on " + NameOf(subject) + " has failed: ROLLBACK");
  }
}

void RowChange::Begin(ClientContext& context, TableEntry& table,
                      std::shared_ptr<Statement> statement) {
  const std::lock_guard lock(mutex_);
  if (statement == statement_) return;
  RequireNoFailedStatement();
  job_.Resume(context);
  Load(table);
  // An INSERT replaces the rows of its keys. If they were read, no other change must come between.
  const bool may_replace_what_was_read =
      table.HasPrimaryKey() && table.was_scanned() && !changed_ && table.Snapshot(context);
  if (!edit_ && (statement->edits || may_replace_what_was_read)) {
    edit_ = Take(paimon::WriteContextBuilder(table_).FinishEdit(RequireSnapshot(context, table)));
  }
  if (!edit_ && !writers_) writers_.emplace(table_);
  statement_ = std::move(statement);
}

void RowChange::Insert(const ArrowSchema& schema, paimon::UniqueArray rows) {
  if (edit_) return Check(edit_.Insert(schema, std::move(rows)));
  writers_->Write(schema, std::move(rows));
}

void RowChange::Finish(ClientContext& context, uint64_t changed_rows) {
  if (changed_rows > 0) changed_ = true;
  if (--statement_->unfinished_operators > 0) return;
  // The long part is then within the statement's time limit, and has its own errors.
  if (context.transaction.IsAutoCommit()) Prepare();
  job_.Pause();
}

uint64_t RowChange::DeleteWhere(ClientContext& context, TableEntry& table,
                                const paimon::Predicate* filter) {
  job_.Resume(context);
  Load(table);
  uint64_t rows = 0;
  const int64_t snapshot = RequireSnapshot(context, table);
  const paimon::WriteContextBuilder builder(table_);
  messages_ = Take(filter ? builder.PrepareDelete(snapshot, *filter, &rows)
                          : builder.PrepareDeleteAll(snapshot, &rows));
  changed_ = true;
  return rows;
}

void RowChange::Prepare() {
  if (messages_ || !changed_) return;
  if (edit_) {
    auto prepared = edit_.PrepareCommit();
    if (prepared.status().code() == PAIMON_ALREADY_EXISTS) {
      throw ConstraintException(prepared.status().ToString());
    }
    messages_ = Take(std::move(prepared));
  } else {
    messages_ = Take(paimon::CommitMessages::Create());
    writers_->PrepareCommit(messages_);
  }
}

void RowChange::Publish() {
  RequireNoFailedStatement();
  Prepare();
  if (messages_) {
    auto commit = Take(paimon::CommitContextBuilder(table_).Finish());
    const paimon::Status outcome = commit.Apply(messages_).status();
    published_ = outcome.code() == PAIMON_COMMIT_UNKNOWN;
    if (!published_ || !commit.FilterAndApply(messages_).ok()) Check(outcome);
  }
  published_ = true;
}

}  // namespace duckdb::lake
