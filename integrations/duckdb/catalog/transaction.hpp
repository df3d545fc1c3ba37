// DuckDB's transactions on a warehouse. One reads each table at one snapshot, and changes as much
// as one commit of Paimon can: one table or one schema.
#pragma once

#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include "../job.hpp"
#include "table.hpp"

namespace duckdb::lake {

// All that a transaction changes. Destroying it uncommitted leaves nothing behind.
class Change {
 public:
  Change(paimon::Identifier subject, ClientContext& context, Warehouse& warehouse);
  virtual ~Change() = default;

  void Commit(ClientContext& context);
  // Whether a scan of the subject would miss something.
  virtual bool pending() const { return true; }

  // A schema has no table's name.
  const paimon::Identifier subject;

 protected:
  virtual void Publish() = 0;

  // It is paused between statements.
  Job job_;
  // Secrets cannot be looked up once DuckDB commits.
  const paimon::Catalog catalog_;
};

// Keeps the first answer for each key, at a fixed address. Any thread may ask.
template <class Key, class Answer>
class Answers {
 public:
  template <class Make>
  Answer& FindOrMake(const Key& key, Make make) {
    const std::lock_guard lock(mutex_);
    const auto found = answers_.find(key);
    return (found != answers_.end() ? found : answers_.emplace(key, make()).first)->second;
  }

  void Forget(const Key& key) {
    const std::lock_guard lock(mutex_);
    answers_.erase(key);
  }

 private:
  std::mutex mutex_;
  std::map<Key, Answer> answers_;
};

class LakeTransaction : public Transaction {
 public:
  using Transaction::Transaction;

  static LakeTransaction& Of(ClientContext& context, Catalog& catalog) {
    return Transaction::Get(context, catalog).Cast<LakeTransaction>();
  }

  // The change that earlier statements began, or else a new one.
  template <class Kind>
  Kind& Continue(ClientContext& context, const paimon::Identifier& subject) {
    const std::lock_guard lock(mutex_);
    if (!change_) change_ = make_uniq<Kind>(subject, context, warehouse());
    auto* change = dynamic_cast<Kind*>(change_.get());
    if (!change || NameOf(change->subject) != NameOf(subject)) RefuseAnother();
    return *change;
  }

  // A change that is one call. After BEGIN it waits for the commit.
  using Call = std::function<paimon::Status(const paimon::Catalog&)>;
  void Define(ClientContext& context, const paimon::Identifier& subject, Call call);

  // A scan sees only what is committed, so it must not follow a change of its table.
  void RequireUnchanged(const paimon::Identifier& table);

  void Commit(ClientContext& context);

  // By the name that was asked for.
  Answers<std::string, std::optional<std::string>> databases;
  // By the database, the name as it is stored, and the options of time travel.
  Answers<std::tuple<std::string, std::string, paimon::Options>, unique_ptr<TableEntry>> tables;

 private:
  Warehouse& warehouse();
  [[noreturn]] void RefuseAnother() const;

  std::mutex mutex_;
  unique_ptr<Change> change_;
};

class Transactions : public TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  Transaction& StartTransaction(ClientContext& context) override;
  ErrorData CommitTransaction(ClientContext& context, Transaction& transaction) override;
  void RollbackTransaction(Transaction& transaction) override { Remove(transaction); }
  void Checkpoint(ClientContext&, bool) override {}

 private:
  unique_ptr<LakeTransaction> Remove(Transaction& transaction);

  std::mutex mutex_;
  std::map<const Transaction*, unique_ptr<LakeTransaction>> open_;
};

}  // namespace duckdb::lake
