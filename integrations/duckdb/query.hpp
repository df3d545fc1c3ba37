// What the scans of one query share.
#pragma once

#include "job.hpp"
#include "source.hpp"

namespace duckdb::lake {

// One scope for all of a query's work, and one snapshot for all its uses of a table.
class Query {
 public:
  // The query that the connection is binding.
  static shared_ptr<Query> Of(ClientContext& context, shared_ptr<TableFunctionInfo> database);

  Query(ClientContext& context, shared_ptr<Database> database);

  void End() { job_.End(); }

  Source& Open(ClientContext& context, const std::string& path, const paimon::Options& options);
  Source& Open(ClientContext& context, const paimon::Table& table, Attachment attachment);

  // Equal requests get the same selection.
  Selection& Select(Source& source, Selection::Request request);
  Selection& FindSelection(idx_t id);

 private:
  const shared_ptr<Database> database_;
  Job job_;
  std::map<std::pair<std::string, paimon::Options>, Source> sources_;
  std::map<const TableCatalogEntry*, Source> attached_;
  std::map<idx_t, Selection> selections_;
};

}  // namespace duckdb::lake
