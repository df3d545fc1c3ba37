// The snapshot and schema of a plan, for later scans, reads and lookups.
#pragma once

#include "arrow.hpp"
#include "handle.hpp"

namespace paimon {
inline namespace native_v1 {

class SnapshotReadView
    : public Handle<paimon_snapshot_read_view, paimon_snapshot_read_view_destroy> {
 public:
  using Handle::Handle;

  std::string location() const { return detail::Text(paimon_snapshot_read_view_location(get())); }
  std::string branch() const { return detail::Text(paimon_snapshot_read_view_branch(get())); }
  int64_t snapshot_id() const { return paimon_snapshot_read_view_snapshot_id(get()); }

  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_snapshot_read_view_export_schema, get());
  }

  Result<std::string> GetSchemaJson() const {
    return detail::GetBytes(paimon_snapshot_read_view_export_schema_json, get());
  }
};

}  // namespace native_v1
}  // namespace paimon
