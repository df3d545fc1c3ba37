#include "transaction.hpp"

#include <duckdb/main/attached_database.hpp>

#include "warehouse.hpp"

namespace duckdb::lake {
namespace {

// A writer buffers all that it may, and the query that feeds it needs room too.
constexpr double kChangesShareOfMemory = 0.5;

struct OneCall : Change {
  using Change::Change;

  void Publish() override { Check(call(catalog_)); }

  LakeTransaction::Call call;
};

}  // namespace

Change::Change(paimon::Identifier subject, ClientContext& context, Warehouse& warehouse)
    : subject(std::move(subject)),
      job_(context, warehouse.database(), kChangesShareOfMemory),
      catalog_(warehouse.Writer(context, job_)) {
  job_.Pause();
}

void Change::Commit(ClientContext& context) {
  job_.Resume(context);
  Publish();
}

Warehouse& LakeTransaction::warehouse() { return manager.GetDB().GetCatalog().Cast<Warehouse>(); }

void LakeTransaction::Define(ClientContext& context, const paimon::Identifier& subject, Call call) {
  if (change_) RefuseAnother();
  Continue<OneCall>(context, subject).call = std::move(call);
  // DuckDB reports every failure of its own commit as one that a retry may mend.
  if (context.transaction.IsAutoCommit()) Commit(context);
}

void LakeTransaction::RefuseAnother() const {
  throw NotImplementedException(
      "a transaction on Paimon is one commit, and this one has already changed " +
      NameOf(change_->subject) + ": COMMIT first");
}

void LakeTransaction::RequireUnchanged(const paimon::Identifier& table) {
  const std::lock_guard lock(mutex_);
  if (!change_ || !change_->pending()) return;
  const paimon::Identifier& changed = change_->subject;
  if (changed.database != table.database) return;
  if (!changed.table.empty() && BaseName(changed.table) != BaseName(table.table)) return;
  throw NotImplementedException("a transaction on Paimon cannot read what it has changed, and " +
                                NameOf(changed) + " has changed: COMMIT first");
}

void LakeTransaction::Commit(ClientContext& context) {
  if (const auto change = std::move(change_)) change->Commit(context);
}

Transaction& Transactions::StartTransaction(ClientContext& context) {
  auto transaction = make_uniq<LakeTransaction>(*this, context);
  const Transaction* key = transaction.get();
  const std::lock_guard lock(mutex_);
  return *(open_[key] = std::move(transaction));
}

ErrorData Transactions::CommitTransaction(ClientContext& context, Transaction& transaction) {
  try {
    Remove(transaction)->Commit(context);
    return {};
  } catch (const std::exception& error) {
    return ErrorData(error);
  }
}

unique_ptr<LakeTransaction> Transactions::Remove(Transaction& transaction) {
  const std::lock_guard lock(mutex_);
  return std::move(open_.extract(&transaction).mapped());
}

}  // namespace duckdb::lake
