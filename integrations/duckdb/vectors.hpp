// Arrow arrays as DuckDB's vectors.
#pragma once

#include <duckdb/function/table/arrow.hpp>
#include <paimon/paimon.hpp>

namespace duckdb::lake {

// What a Converter hands to DuckDB with the least work.
constexpr uint32_t kEncodings = PAIMON_ENCODING_DICTIONARY | PAIMON_ENCODING_STRING_VIEW |
                                PAIMON_ENCODING_RUN_END | PAIMON_ENCODING_NARROW_DECIMAL;

using Batch = shared_ptr<ArrowArrayWrapper>;

Batch Share(paimon::UniqueArray array);

// DuckDB declares 32-bit offsets in a VARIANT even where it writes 64-bit ones.
void WidenVariantOffsets(ArrowSchema& schema);

// Where a path finds a VARIANT's own null, DuckDB wants NULL. `out` has the rows from `first` on.
void NullVariantNulls(const ArrowArray& variants, idx_t first, idx_t count, Vector& out);

// The type of a column in its default encoding.
LogicalType TypeOf(ClientContext& context, const ArrowSchema& schema);

// Converts one column's arrays, on one thread.
class Converter {
 public:
  static unique_ptr<Converter> For(ClientContext& context, const ArrowSchema& schema);
  virtual ~Converter() = default;

  // `out` must be flat, without nulls, and have room. It may come to point into the array, and
  // keeps the array's `owner` alive. A borrowed array has none.
  virtual void Convert(const Batch& owner, ArrowArray& array, idx_t first, idx_t count,
                       Vector& out) = 0;
};

}  // namespace duckdb::lake
