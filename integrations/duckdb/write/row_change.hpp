// What a transaction does to the rows of one table, which it may also have created.
#pragma once

#include "../catalog/transaction.hpp"
#include "../catalog/warehouse.hpp"
#include "writers.hpp"

namespace duckdb::lake {

// What the operators of one statement share. A MERGE has one for each action.
struct Statement {
  // Whether it deletes or updates.
  bool edits = false;
  bool merges = false;
  std::atomic<idx_t> unfinished_operators{1};
};

class RowChange : public Change {
 public:
  static RowChange& Of(ClientContext& context, TableEntry& table);

  using Change::Change;
  ~RowChange() override;

  // Others see the empty table at once. It goes again unless the transaction commits.
  paimon::Status CreateTable(ClientContext& context, const paimon::TableDefinition& definition);

  // Each operator calls Begin, then the others on any threads, and then Finish.
  void Begin(ClientContext& context, TableEntry& table, std::shared_ptr<Statement> statement);
  void Insert(const ArrowSchema& schema, paimon::UniqueArray rows);
  const paimon::Edit& edit() const { return edit_; }
  void Finish(ClientContext& context, uint64_t changed_rows);

  // The whole of a change. The rows that it deleted.
  uint64_t DeleteWhere(ClientContext& context, TableEntry& table, const paimon::Predicate* filter);

  bool pending() const override { return changed_; }

 private:
  void Publish() override;
  void Load(TableEntry& table);
  void RequireNoFailedStatement() const;
  void Prepare();
  paimon::Status Undo();

  std::mutex mutex_;
  std::shared_ptr<Statement> statement_;
  paimon::Table table_;
  std::optional<Writers> writers_;
  paimon::Edit edit_;
  // Once there are some, the writers and the edit have ended.
  paimon::CommitMessages messages_;
  bool created_ = false;
  std::atomic<bool> changed_{false};
  // Whether a snapshot has, or may have, the files.
  bool published_ = false;
};

}  // namespace duckdb::lake
