// One run of a scan: what its threads share.
#pragma once

#include "binding.hpp"
#include "filters.hpp"
#include "work.hpp"

namespace duckdb::lake {

class Run : public GlobalTableFunctionState {
 public:
  Run(ClientContext& context, const TableFunctionInitInput& input);

  idx_t MaxThreads() const override { return work->useful_threads(); }

  // Where the read's batches have a column.
  idx_t PlaceOf(const Column& column) const;

  const Binding binding;
  // The output's columns, and then those that only the leftover test needs.
  vector<column_t> columns;
  // It refers to `columns` by position. Null if libpaimon tests everything.
  unique_ptr<Expression> leftover;
  std::optional<Filters> filters;
  paimon::Read read;
  paimon::UniqueSchema schema;
  std::optional<Work> work;

 private:
  void CombineLeftovers();
  void OpenRead();
  std::deque<Task> Fetches(ClientContext& context, const vector<int64_t>& ids, idx_t threads);

  vector<std::string> projection_;
};

}  // namespace duckdb::lake
