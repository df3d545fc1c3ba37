// Reading splits.
#pragma once

#include "scan.hpp"

namespace paimon {
inline namespace native_v1 {

namespace detail {

inline std::vector<const paimon_split*> CSplits(const std::vector<SplitView>& splits) {
  std::vector<const paimon_split*> handles;
  for (SplitView split : splits) handles.push_back(split.get());
  return handles;
}

}  // namespace detail

// A split that is being read ahead. Read::PrefetchSplit makes one.
class Prefetch : public Handle<paimon_prefetch, paimon_prefetch_destroy> {
 public:
  using Handle::Handle;

  // Nothing if no batch is ready. At the end the array is empty, and converts to false.
  Result<std::optional<UniqueArray>> Poll() {
    bool is_ready = false;
    UniqueArray batch;
    PAIMON_TRY(Status(paimon_prefetch_poll(get(), &is_ready, batch.get())));
    return is_ready ? std::optional<UniqueArray>(std::move(batch)) : std::nullopt;
  }
};

class Read : public Handle<paimon_read, paimon_read_destroy> {
 public:
  using Handle::Handle;

  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_read_export_schema, get());
  }

  Result<BatchStream> ReadSplit(SplitView split) const {
    return detail::Fill<BatchStream>(paimon_read_split, get(), split.get());
  }

  // In parallel, with batches in any order.
  Result<BatchStream> ReadSplits(const std::vector<SplitView>& splits) const {
    const auto handles = detail::CSplits(splits);
    return detail::Fill<BatchStream>(paimon_read_splits, get(), handles.data(), handles.size());
  }

  Result<BatchStream> ReadPlan(const Plan& plan) const {
    return detail::Fill<BatchStream>(paimon_read_plan, get(), plan.get());
  }

  // Begins at once. `wake()` is called on any thread when there is something to poll. It must not
  // throw, and should only schedule work.
  template <class Wake>
  Result<Prefetch> PrefetchSplit(SplitView split, Wake wake) const {
    const paimon_waker waker{sizeof(paimon_waker), new Wake(std::move(wake)),
                             [](void* self) { delete static_cast<Wake*>(self); },
                             [](void* self) noexcept { (*static_cast<Wake*>(self))(); }};
    return detail::Make<Prefetch>(paimon_prefetch_new, get(), split.get(), &waker);
  }

  // What metadata tells of the rows that this read would give. `paimon_read_get_statistics`
  // describes the stream's one row.
  Result<BatchStream> GetStatistics(const std::vector<SplitView>& splits) const {
    const auto handles = detail::CSplits(splits);
    return detail::Fill<BatchStream>(paimon_read_get_statistics, get(), handles.data(),
                                     handles.size());
  }

  // The columns by which `ReadSplit` gives the rows in ascending order, if any.
  Result<std::vector<std::string>> ListSortColumns(SplitView split) const {
    return detail::GetStrings(paimon_read_list_sort_columns, get(), split.get());
  }

  // Pieces of about so many stored rows, which can be read and serialized on their own.
  Result<Plan> Divide(SplitView split, uint64_t rows) const {
    return detail::Make<Plan>(paimon_read_divide, get(), split.get(), rows);
  }

  // The rows of `splits` that `addresses` names by `__paimon_file_path` and `__paimon_row_index`,
  // in that order. Moves the contents out of `addresses`, also on failure.
  Result<BatchStream> Fetch(const std::vector<SplitView>& splits, const ArrowSchema& schema,
                            ArrowArray* addresses) const {
    const auto handles = detail::CSplits(splits);
    return detail::Fill<BatchStream>(paimon_read_fetch, get(), handles.data(), handles.size(),
                                     &schema, addresses);
  }
  Result<BatchStream> Fetch(const std::vector<SplitView>& splits, const ArrowSchema& schema,
                            UniqueArray addresses) const {
    return Fetch(splits, schema, addresses.get());
  }

  // Running and later streams may skip the rows that fail it, so you must still test them. It
  // replaces the one before.
  Status SetLateFilter(const Predicate& filter) const {
    return Status(paimon_read_set_late_filter(get(), filter.get()));
  }

  // `test` is called as `Status(const ArrowSchema&, const ArrowArray&, uint8_t* passing)`, by
  // several threads at once. See `paimon_column_test`.
  template <class Test>
  Status AddLateTest(const std::string& column, Test test, uint32_t encodings = 0) const {
    const paimon_column_test callbacks{
        sizeof(paimon_column_test), new Test(std::move(test)),
        [](void* self) { delete static_cast<Test*>(self); },
        [](void* self, const ArrowSchema* schema, const ArrowArray* values, uint8_t* passing) {
          return detail::Callback(PAIMON_INTERNAL, [&] {
            return (*static_cast<const Test*>(self))(*schema, *values, passing);
          });
        }};
    return Status(paimon_read_add_late_test(get(), detail::CText(column), encodings, &callbacks));
  }

  Result<Read> WithScope(ScopeView scope) const {
    return detail::Make<Read>(paimon_read_with_scope, get(), scope.get());
  }
};

class ReadContextBuilder
    : public detail::Builder<ReadContextBuilder, paimon_read_context, paimon_read_context_destroy> {
 public:
  explicit ReadContextBuilder(const Table& table) : Builder(paimon_read_context_new, table.get()) {}

  ReadContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_read_context_set_option, detail::CText(key), detail::CText(value));
  }
  ReadContextBuilder& SetFileSystem(const FileSystem& file_system) {
    return Apply(paimon_read_context_set_file_system, file_system.get());
  }
  ReadContextBuilder& SetRealtime(const RealtimeContext& realtime) {
    return Apply(paimon_read_context_set_realtime, realtime.get());
  }
  ReadContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_read_context_set_branch, detail::CText(branch));
  }
  ReadContextBuilder& SetFilter(const Predicate& filter) {
    return Apply(paimon_read_context_set_filter, filter.get());
  }
  ReadContextBuilder& SetCaseSensitive(bool case_sensitive) {
    return Apply(paimon_read_context_set_case_sensitive, case_sensitive);
  }
  ReadContextBuilder& SetLimit(uint64_t rows) { return Apply(paimon_read_context_set_limit, rows); }
  ReadContextBuilder& SetReadView(const SnapshotReadView& view) {
    return Apply(paimon_read_context_set_read_view, view.get());
  }
  ReadContextBuilder& SetExactFilter(bool exact) {
    return Apply(paimon_read_context_set_exact_filter, exact);
  }
  ReadContextBuilder& SetRowKinds(bool row_kinds) {
    return Apply(paimon_read_context_set_row_kinds, row_kinds);
  }
  ReadContextBuilder& SetOrdered(bool ordered) {
    return Apply(paimon_read_context_set_ordered, ordered);
  }
  // A set of `PAIMON_ENCODING` flags.
  ReadContextBuilder& SetEncodings(uint32_t flags) {
    return Apply(paimon_read_context_set_encodings, flags);
  }
  ReadContextBuilder& SetBatchSize(size_t rows) {
    return Apply(paimon_read_context_set_batch_size, rows);
  }
  ReadContextBuilder& SetProjection(std::initializer_list<std::string> columns) {
    return SetProjection(std::vector<std::string>(columns));
  }
  ReadContextBuilder& SetProjection(const std::vector<std::string>& columns) {
    const auto names = detail::CTexts(columns);
    return Apply(paimon_read_context_set_projection, names.data(), names.size());
  }
  ReadContextBuilder& AddProjectedField(const FieldPath& field) {
    const auto path = detail::CTexts(field.names);
    return Apply(paimon_read_context_add_projected_field, path.data(), path.size());
  }
  ReadContextBuilder& AddProjectedPath(const std::string& name, const ColumnPath& path) {
    return Apply(paimon_read_context_add_projected_path, detail::CText(name),
                 detail::CText(path.column), detail::CText(path.path),
                 detail::CTextOrNull(path.data_type), path.conversion);
  }

  // The builder can be changed and finished again.
  Result<Read> Finish() const { return Build<Read>(paimon_read_new); }
};

}  // namespace native_v1
}  // namespace paimon
