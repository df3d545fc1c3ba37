// One scan in a query's plan.
#pragma once

#include "query.hpp"

namespace duckdb::lake {

struct Binding : FunctionData {
  Binding(shared_ptr<Query> query, Selection& selection)
      : query(std::move(query)), selection(&selection) {}

  unique_ptr<FunctionData> Copy() const override;
  bool Equals(const FunctionData& other) const override {
    return selection == other.Cast<Binding>().selection;
  }
  // Each run of a prepared statement looks for the latest snapshot.
  bool SupportStatementCache() const override { return false; }

  Source& source() const { return selection->source; }

  // The request must ask for no more rows than the present one.
  void Narrow(Selection::Request request);

  shared_ptr<Query> query;
  Selection* selection;
  // Filters that DuckDB applies right after the scan. They refer to the source's columns by
  // position.
  vector<shared_ptr<const Expression>> withheld;
  bool has_row_ids = false;
  // Whether the selection must stay as it is.
  bool settled = false;
};

bool IsOurScan(const BoundTableFunction& function);

// Lets DuckDB copy, compare and explain bindings.
void AddBindingCallbacks(TableFunction& function);

}  // namespace duckdb::lake
