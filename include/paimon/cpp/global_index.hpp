// Building and dropping global indexes.
#pragma once

#include "predicate.hpp"
#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

// The index of one type on one column. paimon_table_build_global_index lists the types.
struct GlobalIndex {
  std::string column;
  std::string type = "btree";

  // Both give the id of the new snapshot, or 0 if there was nothing to do.
  Result<int64_t> Build(const Table& table, const Predicate& partitions = Predicate()) const {
    return detail::Get<int64_t>(paimon_table_build_global_index, table.get(), detail::CText(column),
                                detail::CText(type), partitions.get());
  }

  Result<int64_t> Drop(const Table& table, const Predicate& partitions = Predicate()) const {
    return detail::Get<int64_t>(paimon_table_drop_global_index, table.get(), detail::CText(column),
                                detail::CText(type), partitions.get());
  }
};

}  // namespace native_v1
}  // namespace paimon
