// What libpaimon knows of a plan's rows without reading them, in DuckDB's terms.
#pragma once

#include <duckdb/function/partition_stats.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>

#include "vectors.hpp"

namespace duckdb::lake {

// To DuckDB, the whole plan is one row group.
class Statistics : public PartitionRowGroup {
 public:
  // The read must have every column, and no filter.
  Statistics(ClientContext& context, const paimon::Read& read, const paimon::Plan& plan);

  // An upper bound, unless it is exact.
  optional_idx rows;
  bool rows_exact;

  // Null for a virtual or nested column.
  unique_ptr<BaseStatistics> Of(column_t column) const;

  unique_ptr<BaseStatistics> GetColumnStatistics(const StorageIndex& column) override;
  bool MinMaxIsExact(const StorageIndex& column) override;
  bool HasPendingWrites() override { return false; }

 private:
  Value Fact(column_t column, std::string_view name) const;
  bool HasExactBounds(column_t column) const;

  ClientContext& context_;
  paimon::UniqueSchema schema_;
  paimon::UniqueArray row_;
};

}  // namespace duckdb::lake
