// Changing and deleting rows of a table with data evolution, by their ids.
#pragma once

#include "commit.hpp"

namespace paimon {
inline namespace native_v1 {

// WriteContextBuilder::FinishUpdate makes one.
class Update : public Handle<paimon_update, paimon_update_destroy> {
 public:
  using Handle::Handle;

  // The batch has _ROW_ID and the new values. Moves the contents out of `array`, also on failure.
  Status UpdateBatch(const ArrowSchema& schema, ArrowArray* array) {
    return Status(paimon_update_batch(get(), &schema, array));
  }
  Status UpdateBatch(const ArrowSchema& schema, UniqueArray array) {
    return UpdateBatch(schema, array.get());
  }
  Status DeleteRows(const std::vector<int64_t>& row_ids) {
    return Status(paimon_update_delete_rows(get(), row_ids.data(), row_ids.size()));
  }

  // Ends the update.
  Result<CommitMessages> PrepareCommit() {
    return detail::Make<CommitMessages>(paimon_update_prepare_commit, get());
  }
};

}  // namespace native_v1
}  // namespace paimon
