// Tables.
#pragma once

#include "arrow.hpp"
#include "runtime.hpp"

namespace paimon {
inline namespace native_v1 {

class Table : public Handle<paimon_table, paimon_table_destroy> {
 public:
  using Handle::Handle;

  static Result<Table> Open(const Runtime& runtime, const std::string& path,
                            const Options& options = {}, const std::string& schema_json = "") {
    const auto pairs = detail::COptions(options);
    return detail::Make<Table>(paimon_table_open, runtime.get(), detail::CText(path),
                               detail::CTextOrNull(schema_json), pairs.data(), pairs.size());
  }

  Result<Table> Copy(const Options& options) const {
    const auto pairs = detail::COptions(options);
    return detail::Make<Table>(paimon_table_copy, get(), pairs.data(), pairs.size());
  }

  Result<Table> SwitchToBranch(const std::string& branch) const {
    return detail::Make<Table>(paimon_table_switch_to_branch, get(), detail::CText(branch));
  }

  // One of PAIMON_TABLE_*.
  int32_t kind() const { return paimon_table_kind(get()); }
  std::string name() const { return detail::Text(paimon_table_name(get())); }
  std::string full_name() const { return detail::Text(paimon_table_full_name(get())); }
  std::string location() const { return detail::Text(paimon_table_location(get())); }
  std::string branch() const { return detail::Text(paimon_table_branch(get())); }

  Result<UniqueSchema> GetSchema() const {
    return detail::Fill<UniqueSchema>(paimon_table_export_schema, get());
  }
  Result<std::string> GetSchemaJson() const {
    return detail::GetBytes(paimon_table_export_schema_json, get());
  }
  Result<UniqueSchema> GetSchema(int64_t schema_id) const {
    return detail::Fill<UniqueSchema>(paimon_table_export_schema_by_id, get(), schema_id);
  }
  Result<std::string> GetSchemaJson(int64_t schema_id) const {
    return detail::GetBytes(paimon_table_export_schema_json_by_id, get(), schema_id);
  }
  Result<std::vector<std::string>> GetPrimaryKeys() const {
    return detail::GetStrings(paimon_table_list_primary_keys, get());
  }
  Result<std::vector<std::string>> GetPartitionKeys() const {
    return detail::GetStrings(paimon_table_list_partition_keys, get());
  }
  Result<Options> GetOptions() const {
    return detail::GetOptions(paimon_table_list_options, get());
  }

  Result<Table> WithScope(ScopeView scope) const {
    return detail::Make<Table>(paimon_table_with_scope, get(), scope.get());
  }
  Result<Table> WithFileSystem(const FileSystem& file_system) const {
    return detail::Make<Table>(paimon_table_with_file_system, get(), file_system.get());
  }
};

}  // namespace native_v1
}  // namespace paimon
