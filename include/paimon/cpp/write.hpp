// Writing.
#pragma once

#include "commit.hpp"
#include "edit.hpp"
#include "realtime.hpp"
#include "update.hpp"

namespace paimon {
inline namespace native_v1 {

class Write : public Handle<paimon_write, paimon_write_destroy> {
 public:
  using Handle::Handle;

  // Moves the contents out of `array`, also on failure.
  Status WriteBatch(const ArrowSchema& schema, ArrowArray* array) {
    return Status(paimon_write_batch(get(), &schema, array));
  }
  Status WriteBatch(const ArrowSchema& schema, UniqueArray array) {
    return WriteBatch(schema, array.get());
  }

  // Only for a real-time writer.
  Status Seal() { return Status(paimon_write_seal(get())); }

  Result<CommitMessages> PrepareCommit(int64_t identifier = PAIMON_BATCH_COMMIT) {
    return detail::Make<CommitMessages>(paimon_write_prepare_commit, get(), identifier);
  }
};

class WriteContextBuilder : public detail::Builder<WriteContextBuilder, paimon_write_context,
                                                   paimon_write_context_destroy> {
 public:
  // Without a commit user, a random one is picked.
  explicit WriteContextBuilder(const Table& table, const std::string& commit_user = "")
      : Builder(paimon_write_context_new, table.get(), detail::CTextOrNull(commit_user)) {}

  WriteContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_write_context_set_option, detail::CText(key), detail::CText(value));
  }
  WriteContextBuilder& SetRealtime(const RealtimeContext& realtime) {
    return Apply(paimon_write_context_set_realtime, realtime.get());
  }
  WriteContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_write_context_set_branch, detail::CText(branch));
  }
  WriteContextBuilder& SetValidateInput(bool validate) {
    return Apply(paimon_write_context_set_validate_input, validate);
  }
  // The files are for a commit that overwrites, so the table counts as empty.
  WriteContextBuilder& SetOverwrite(bool overwrite = true) {
    return Apply(paimon_write_context_set_overwrite, overwrite);
  }
  // One of `count` writers among which Route() shares rows out.
  WriteContextBuilder& SetSlot(int32_t index, int32_t count) {
    return Apply(paimon_write_context_set_slot, index, count);
  }

  // For tables with data evolution, and for a writer of a partial-update table.
  WriteContextBuilder& SetColumns(std::initializer_list<std::string> columns) {
    return SetColumns(std::vector<std::string>(columns));
  }
  WriteContextBuilder& SetColumns(const std::vector<std::string>& columns) {
    const auto names = detail::CTexts(columns);
    return Apply(paimon_write_context_set_columns, names.data(), names.size());
  }
  // These two are for tables with data evolution.
  WriteContextBuilder& SetFirstRowId(int64_t first_row_id) {
    return Apply(paimon_write_context_set_first_row_id, first_row_id);
  }
  WriteContextBuilder& SetReadSnapshot(int64_t snapshot_id) {
    return Apply(paimon_write_context_set_read_snapshot, snapshot_id);
  }

  // The builder can be changed and finished again.
  Result<Write> Finish() const { return Build<Write>(paimon_write_new); }
  Result<Update> FinishUpdate() const { return Build<Update>(paimon_update_new); }
  // `snapshot_id` is that of the plan that the statement reads.
  Result<Edit> FinishEdit(int64_t snapshot_id) const {
    PAIMON_TRY(status());
    return detail::Make<Edit>(paimon_edit_new, get(), snapshot_id);
  }

  // Each does a whole DELETE. `row_count`, unless null, gets the number of deleted rows.
  Result<CommitMessages> PrepareDelete(int64_t snapshot_id, const Predicate& filter,
                                       uint64_t* row_count = nullptr) const {
    PAIMON_TRY(status());
    // To C, a predicate that is empty or was moved from would mean all rows.
    if (!filter) return Status(PAIMON_INVALID_ARGUMENT, "'filter' holds no predicate");
    return detail::Make<CommitMessages>(paimon_write_context_prepare_delete, get(), snapshot_id,
                                        filter.get(), row_count);
  }
  Result<CommitMessages> PrepareDeleteAll(int64_t snapshot_id,
                                          uint64_t* row_count = nullptr) const {
    PAIMON_TRY(status());
    return detail::Make<CommitMessages>(paimon_write_context_prepare_delete, get(), snapshot_id,
                                        nullptr, row_count);
  }
};

// A struct array of `partition`, `bucket` and `writer`, as paimon_table_route describes it.
struct Routes {
  UniqueSchema schema;
  UniqueArray array;
};

// Moves the contents out of `array`, also on failure.
inline Result<Routes> Route(const Table& table, const ArrowSchema& schema, ArrowArray* array,
                            int32_t writer_count = 1) {
  Routes routes;
  PAIMON_TRY(Status(paimon_table_route(table.get(), &schema, array, writer_count,
                                       routes.schema.get(), routes.array.get())));
  return routes;
}
inline Result<Routes> Route(const Table& table, const ArrowSchema& schema, UniqueArray array,
                            int32_t writer_count = 1) {
  return Route(table, schema, array.get(), writer_count);
}

}  // namespace native_v1
}  // namespace paimon
