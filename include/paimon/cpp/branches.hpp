// Managing branches.
#pragma once

#include "scan.hpp"

namespace paimon {
inline namespace native {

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

// The branch that a split of the table was planned from.
inline Result<std::string> GetBranch(const Table& table, SplitView split) {
  return detail::GetBytes(paimon_split_get_branch, split.get(), table.get());
}

}  // namespace native
}  // namespace paimon
