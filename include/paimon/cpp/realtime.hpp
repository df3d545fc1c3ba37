// Real-time writes. Give the context to the SetRealtime of the write, scan and read builders.
#pragma once

#include "commit.hpp"

namespace paimon {
inline namespace native_v1 {

class RealtimeContext : public Handle<paimon_realtime_context, paimon_realtime_context_destroy> {
 public:
  using Handle::Handle;

  static Result<RealtimeContext> Create(const Table& table) {
    return detail::Make<RealtimeContext>(paimon_realtime_context_new, table.get());
  }

  // Frees the rows that a snapshot covers. 0 is the latest.
  Status Refresh(int64_t snapshot_id = 0) const {
    return Status(paimon_realtime_context_refresh(get(), snapshot_id));
  }
};

// Where to replay a bucket's input from, or -1.
inline Result<int64_t> GetRealtimeOffset(const Table& table, const Options& partition,
                                         int32_t bucket) {
  const auto pairs = detail::COptions(partition);
  return detail::Get<int64_t>(paimon_table_get_realtime_offset, table.get(), pairs.data(),
                              pairs.size(), bucket);
}

inline Result<std::string> GetRealtimeOffsetsJson(const Table& table) {
  return detail::GetBytes(paimon_table_export_realtime_offsets, table.get());
}

inline Result<std::string> GetOffsetRangesJson(const CommitMessages& messages) {
  return detail::GetBytes(paimon_commit_messages_export_offset_ranges, messages.get());
}

}  // namespace native_v1
}  // namespace paimon
