// Arrow arrays as DuckDB's vectors.
#pragma once

#include <duckdb/function/table/arrow.hpp>

namespace duckdb::lake {

using Batch = shared_ptr<ArrowArrayWrapper>;

LogicalType TypeOf(ClientContext& context, ArrowSchema& schema);

// Converts one column's arrays, on one thread.
class Converter {
 public:
  Converter(ClientContext& context, ArrowSchema& schema);

  // `out` must be flat, without nulls, and have room. It may come to point into the array, and
  // keeps the array's `owner` alive.
  void Convert(const Batch& owner, ArrowArray& array, idx_t first, idx_t count, Vector& out);

 private:
  unique_ptr<ArrowType> type_;
  ArrowArrayScanState state_;
};

}  // namespace duckdb::lake
