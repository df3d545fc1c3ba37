// Row addresses as the single numbers by which DuckDB materializes late: a top-N reads only its
// sort keys and these, and a second scan fetches the few rows that it chose.
#pragma once

#include <duckdb/planner/expression.hpp>
#include <mutex>
#include <optional>

#include "errors.hpp"

namespace duckdb::lake {

// An id is a number for the file, which holds within one query, above the row's position.
class RowIds {
 public:
  void Compute(const Vector& paths, const Vector& positions, idx_t count, Vector& out);

  // The ids that a join's filter asks for, in ascending order, if they are few.
  std::optional<vector<int64_t>> WantedBy(ClientContext& context, const Expression& filter);

  paimon::BatchStream Fetch(ClientContext& context, const paimon::Read& read,
                            const paimon::Plan& plan, const vector<int64_t>& ids);

 private:
  int64_t NumberOf(const std::string& path);

  std::mutex mutex_;
  std::vector<std::string> paths_;
  std::unordered_map<std::string, int64_t> numbers_;
};

// The most rows for which a join still lists its keys for the scan.
idx_t MostFetchedRows(ClientContext& context);

}  // namespace duckdb::lake
