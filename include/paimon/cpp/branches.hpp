// Managing branches.
#pragma once

#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

inline Result<std::vector<std::string>> ListBranches(const Table& table) {
  return detail::GetStrings(paimon_table_list_branches, table.get());
}

// Without a tag, the branch starts empty.
inline Status CreateBranch(const Table& table, const std::string& name,
                           const std::string& from_tag = "") {
  return Status(
      paimon_table_create_branch(table.get(), detail::CText(name), detail::CTextOrNull(from_tag)));
}

inline Status RenameBranch(const Table& table, const std::string& name,
                           const std::string& new_name) {
  return Status(
      paimon_table_rename_branch(table.get(), detail::CText(name), detail::CText(new_name)));
}

inline Status DeleteBranch(const Table& table, const std::string& name) {
  return Status(paimon_table_delete_branch(table.get(), detail::CText(name)));
}

// Makes the table's own branch end as `source` does.
inline Status FastForward(const Table& table, const std::string& source) {
  return Status(paimon_table_fast_forward(table.get(), detail::CText(source)));
}

}  // namespace native_v1
}  // namespace paimon
