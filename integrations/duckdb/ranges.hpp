// Finds the range of values that a filter may keep, whatever its expression.
#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>

namespace duckdb::lake {

// An end is NULL where the filter keeps all that the column has on that side.
struct Range {
  Value lowest;
  Value highest;
};

// DuckDB can tell of many filters, such as `year(day) = 2030` or a join's bitmap, that a range has
// no match. Asked often enough, that gives bounds, by which libpaimon can skip. They say nothing of
// nulls, and are found only for columns that are stored as 32 or 64 bit integers.
Range RangeOf(ClientContext& context, const Expression& filter, const BaseStatistics& column);

}  // namespace duckdb::lake
