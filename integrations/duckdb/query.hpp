// What the scans of one database, and of one query, share.
#pragma once

#include <duckdb/function/table_function.hpp>

#include "interrupts.hpp"
#include "source.hpp"

namespace duckdb::lake {

struct Database : TableFunctionInfo {
  Database();

  const paimon::Runtime runtime;
  Interrupts interrupts;
};

class MemoryAccount;

// One scope for all of a query's work, and one snapshot for all its uses of a table.
class Query {
 public:
  // The query that the connection is binding.
  static shared_ptr<Query> Of(ClientContext& context, shared_ptr<TableFunctionInfo> database);

  Query(ClientContext& context, shared_ptr<Database> database);
  ~Query();

  // After this the query no longer refers to its connection or to DuckDB's memory.
  void End();

  Source& Open(ClientContext& context, const std::string& path, const paimon::Options& options);

  // Equal requests get the same selection.
  Selection& Select(Source& source, Selection::Request request);
  Selection& FindSelection(idx_t id);

 private:
  const shared_ptr<Database> database_;
  const std::shared_ptr<MemoryAccount> memory_;
  const paimon::Scope scope_;
  std::map<std::pair<std::string, paimon::Options>, Source> sources_;
  std::map<idx_t, Selection> selections_;
};

}  // namespace duckdb::lake
