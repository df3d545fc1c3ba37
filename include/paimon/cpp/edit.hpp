// Deleting and updating rows.
#pragma once

#include "commit.hpp"

namespace paimon {
inline namespace native_v1 {

// The columns to project so that a read gives each row's address.
inline Result<std::vector<std::string>> ListAddressColumns(const Table& table) {
  return detail::GetStrings(paimon_table_list_address_columns, table.get());
}

// WriteContextBuilder::FinishEdit makes one. Many threads may call its const methods at once. Each
// moves the contents out of its arrays, also on failure.
class Edit : public Handle<paimon_edit, paimon_edit_destroy> {
 public:
  using Handle::Handle;

  // Gives the number of rows that it deleted.
  Result<uint64_t> Delete(const ArrowSchema& schema, ArrowArray* addresses) const {
    return detail::Get<uint64_t>(paimon_edit_delete, get(), &schema, addresses);
  }
  Result<uint64_t> Delete(const ArrowSchema& schema, UniqueArray addresses) const {
    return Delete(schema, addresses.get());
  }

  // `values` has the columns that are set. Gives the number of rows that it updated.
  Result<uint64_t> Update(const ArrowSchema& address_schema, ArrowArray* addresses,
                          const ArrowSchema& value_schema, ArrowArray* values) const {
    return detail::Get<uint64_t>(paimon_edit_update, get(), &address_schema, addresses,
                                 &value_schema, values);
  }
  Result<uint64_t> Update(const ArrowSchema& address_schema, UniqueArray addresses,
                          const ArrowSchema& value_schema, UniqueArray values) const {
    return Update(address_schema, addresses.get(), value_schema, values.get());
  }

  Status Insert(const ArrowSchema& schema, ArrowArray* rows) const {
    return Status(paimon_edit_insert(get(), &schema, rows));
  }
  Status Insert(const ArrowSchema& schema, UniqueArray rows) const {
    return Insert(schema, rows.get());
  }

  // Ends the edit.
  Result<CommitMessages> PrepareCommit() {
    return detail::Make<CommitMessages>(paimon_edit_prepare_commit, get());
  }
};

}  // namespace native_v1
}  // namespace paimon
