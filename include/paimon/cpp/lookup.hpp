// Rows by primary key.
#pragma once

#include "read_view.hpp"
#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

class Lookup : public Handle<paimon_lookup, paimon_lookup_destroy> {
 public:
  using Handle::Handle;

  // An empty view stands for the snapshot that a scan of the table would read now.
  static Result<Lookup> Create(const Table& table,
                               const SnapshotReadView& view = SnapshotReadView()) {
    return detail::Make<Lookup>(paimon_lookup_new, table.get(), view.get(), nullptr, size_t{0});
  }

  static Result<Lookup> Create(const Table& table, const SnapshotReadView& view,
                               const std::vector<std::string>& columns) {
    auto names = detail::CTexts(columns);
    names.push_back(nullptr);  // A NULL list would ask for all columns.
    return detail::Make<Lookup>(paimon_lookup_new, table.get(), view.get(), names.data(),
                                columns.size());
  }

  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_lookup_export_schema, get());
  }

  // Moves the contents out of `keys`, also on failure. Without a scope, it takes the table's.
  Result<UniqueArray> Get(const ArrowSchema& schema, ArrowArray* keys,
                          ScopeView scope = ScopeView(nullptr)) const {
    return detail::Fill<UniqueArray>(paimon_lookup_get, get(), scope.get(), &schema, keys);
  }
  Result<UniqueArray> Get(const ArrowSchema& schema, UniqueArray keys,
                          ScopeView scope = ScopeView(nullptr)) const {
    return Get(schema, keys.get(), scope);
  }
};

}  // namespace native_v1
}  // namespace paimon
