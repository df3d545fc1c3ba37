// Scans, plans and splits.
#pragma once

#include <optional>
#include <string_view>

#include "predicate.hpp"
#include "read_view.hpp"
#include "realtime.hpp"
#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

namespace detail {

// Calls a C function that tells whether it could give its value.
template <class T, class C>
std::optional<T> IfKnown(bool (*function)(const C*, T*), const C* handle) {
  T out{};
  return function(handle, &out) ? std::optional<T>(out) : std::nullopt;
}

}  // namespace detail

// A split that a Plan or a Split owns.
class SplitView {
 public:
  explicit SplitView(const paimon_split* split) : split_(split) {}

  const paimon_split* get() const { return split_; }
  uint64_t row_count() const { return paimon_split_row_count(split_); }
  uint64_t byte_size() const { return paimon_split_byte_size(split_); }
  int32_t bucket() const { return paimon_split_bucket(split_); }
  int64_t snapshot_id() const { return paimon_split_snapshot_id(split_); }
  std::optional<int32_t> bucket_count() const {
    return detail::IfKnown(paimon_split_bucket_count, split_);
  }
  bool is_raw() const { return paimon_split_is_raw(split_); }
  std::optional<uint64_t> exact_row_count() const {
    return detail::IfKnown(paimon_split_exact_row_count, split_);
  }

  Result<BatchStream> GetPartitionValues(const Table& table) const {
    return detail::Fill<BatchStream>(paimon_split_partition_values, split_, table.get());
  }
  Result<Options> GetPartitionSpec(const Table& table) const {
    return detail::GetOptions(paimon_split_partition_spec, split_, table.get());
  }
  Result<std::string> GetBranch(const Table& table) const {
    return detail::GetBytes(paimon_split_branch, split_, table.get());
  }
  Result<BatchStream> GetRawFiles() const {
    return detail::Fill<BatchStream>(paimon_split_raw_files, split_);
  }
  // An int64 array.
  Result<UniqueArray> GetDeletedPositions(const Table& table, size_t file) const {
    return detail::Fill<UniqueArray>(paimon_split_deleted_positions, split_, table.get(), file);
  }
  Result<std::string> Serialize(int32_t version = 0, bool framed = false) const {
    return detail::GetBytes(paimon_split_serialize, split_, version, framed);
  }

 private:
  const paimon_split* split_;
};

class Split : public Handle<paimon_split, paimon_split_destroy> {
 public:
  using Handle::Handle;

  static Result<Split> Clone(SplitView split) {
    return detail::Make<Split>(paimon_split_clone, split.get());
  }

  static Result<Split> Deserialize(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return detail::Make<Split>(paimon_split_deserialize, data, bytes.size());
  }

  SplitView view() const { return SplitView(get()); }
  operator SplitView() const { return view(); }
};

class Plan : public Handle<paimon_plan, paimon_plan_destroy> {
 public:
  using Handle::Handle;

  int64_t snapshot_id() const { return paimon_plan_snapshot_id(get()); }
  uint64_t row_count() const { return paimon_plan_row_count(get()); }
  std::optional<uint64_t> exact_row_count() const {
    return detail::IfKnown(paimon_plan_exact_row_count, get());
  }
  std::optional<int64_t> schema_id() const { return detail::IfKnown(paimon_plan_schema_id, get()); }
  std::optional<int64_t> watermark() const { return detail::IfKnown(paimon_plan_watermark, get()); }

  // The view is empty, and converts to false, unless this is a batch plan of the latest snapshot.
  Result<SnapshotReadView> GetReadView() const {
    const paimon_snapshot_read_view* view = paimon_plan_read_view(get());
    if (!view) return SnapshotReadView();
    return detail::Make<SnapshotReadView>(paimon_snapshot_read_view_clone, view);
  }

  // They live as long as the plan, so a temporary has none to lend.
  std::vector<SplitView> splits() const&& = delete;
  std::vector<SplitView> splits() const& {
    std::vector<SplitView> views;
    for (size_t i = 0; i < paimon_plan_split_count(get()); i++) {
      views.emplace_back(paimon_plan_split(get(), i));
    }
    return views;
  }
};

class Scan : public Handle<paimon_scan, paimon_scan_destroy> {
 public:
  using Handle::Handle;

  // Once the scan has ended the plan is empty, and converts to false.
  Result<Plan> NextPlan() { return detail::Make<Plan>(paimon_scan_next_plan, get()); }

  // These are for streaming scans.
  Result<int64_t> Checkpoint() { return detail::Get<int64_t>(paimon_scan_checkpoint, get()); }
  Status Restore(int64_t checkpoint) { return Status(paimon_scan_restore(get(), checkpoint)); }
  // Unlike the id, these bytes let a new scan notice a rollback.
  Result<std::string> SerializeCheckpoint() {
    return detail::GetBytes(paimon_scan_serialize_checkpoint, get());
  }
  Status RestoreSerialized(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return Status(paimon_scan_restore_serialized(get(), data, bytes.size()));
  }
  Status NotifyCheckpointComplete(int64_t checkpoint) {
    return Status(paimon_scan_notify_checkpoint_complete(get(), checkpoint));
  }
};

// Both ends are included.
struct RowRange {
  int64_t first;
  int64_t last;
};

class ScanContextBuilder
    : public detail::Builder<ScanContextBuilder, paimon_scan_context, paimon_scan_context_destroy> {
 public:
  explicit ScanContextBuilder(const Table& table) : Builder(paimon_scan_context_new, table.get()) {}

  ScanContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_scan_context_set_option, detail::CText(key), detail::CText(value));
  }
  ScanContextBuilder& SetFileSystem(const FileSystem& file_system) {
    return Apply(paimon_scan_context_set_file_system, file_system.get());
  }
  ScanContextBuilder& SetRealtime(const RealtimeContext& realtime) {
    return Apply(paimon_scan_context_set_realtime, realtime.get());
  }
  ScanContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_scan_context_set_branch, detail::CText(branch));
  }
  ScanContextBuilder& SetFilter(const Predicate& filter) {
    return Apply(paimon_scan_context_set_filter, filter.get());
  }
  ScanContextBuilder& SetCaseSensitive(bool case_sensitive) {
    return Apply(paimon_scan_context_set_case_sensitive, case_sensitive);
  }
  ScanContextBuilder& SetReadView(const SnapshotReadView& view) {
    return Apply(paimon_scan_context_set_read_view, view.get());
  }
  ScanContextBuilder& SetRowRanges(const std::vector<RowRange>& ranges) {
    std::vector<int64_t> bounds;
    for (const RowRange& range : ranges) bounds.insert(bounds.end(), {range.first, range.last});
    return Apply(paimon_scan_context_set_row_ranges, bounds.data(), ranges.size());
  }
  // Only prunes and orders the splits. You still sort the rows and apply the limit.
  ScanContextBuilder& SetTopN(const std::string& column, bool descending, bool nulls_first,
                              uint64_t rows) {
    return Apply(paimon_scan_context_set_top_n, detail::CText(column), descending, nulls_first,
                 rows);
  }
  // `values` are one or more query vectors, one after another.
  ScanContextBuilder& SetVectorSearch(const std::string& column, const std::vector<float>& values,
                                      size_t dimension, uint64_t rows) {
    const auto set = [&](paimon_scan_context* context, const char* name) {
      if (dimension == 0 || values.size() % dimension != 0) {
        return paimon_error_new(PAIMON_INVALID_ARGUMENT, "the values are not whole vectors");
      }
      return paimon_scan_context_set_vector_search(context, name, values.data(),
                                                   values.size() / dimension, dimension, rows);
    };
    return Apply(set, detail::CText(column));
  }
  ScanContextBuilder& SetTextSearch(const std::string& column, const std::string& query,
                                    uint64_t rows) {
    return Apply(paimon_scan_context_set_text_search, detail::CText(column), detail::CText(query),
                 rows);
  }
  // Each split is then a piece of the search, which runs when the split is read.
  ScanContextBuilder& SetDeferredSearch(bool deferred) {
    return Apply(paimon_scan_context_set_deferred_search, deferred);
  }
  ScanContextBuilder& SetLimit(uint64_t rows) { return Apply(paimon_scan_context_set_limit, rows); }
  // A batch scan then has several plans: call NextPlan until the plan converts to false.
  ScanContextBuilder& SetSplitsPerPlan(size_t splits) {
    return Apply(paimon_scan_context_set_splits_per_plan, splits);
  }
  ScanContextBuilder& SetStreaming(bool streaming) {
    return Apply(paimon_scan_context_set_streaming, streaming);
  }

  // The builder can be changed and finished again.
  Result<Scan> Finish() const { return Build<Scan>(paimon_scan_new); }
};

}  // namespace native_v1
}  // namespace paimon
