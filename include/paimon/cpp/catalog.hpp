// Catalogs, and the definitions of new tables.
#pragma once

#include "alter.hpp"
#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

struct Identifier {
  std::string database;
  std::string table;
  std::string branch{};

  // Borrows the strings.
  paimon_identifier ToC() const {
    return {detail::CText(database), detail::CText(table), detail::CTextOrNull(branch)};
  }
};

class TableDefinition : public detail::Builder<TableDefinition, paimon_table_definition,
                                               paimon_table_definition_destroy> {
 public:
  static TableDefinition FromArrow(const ArrowSchema& schema) {
    return TableDefinition(paimon_table_definition_new, &schema);
  }
  static TableDefinition FromJson(const std::string& json) {
    return TableDefinition(paimon_table_definition_new_from_json, detail::CText(json));
  }

  TableDefinition& SetPrimaryKeys(const std::vector<std::string>& keys) {
    const auto names = detail::CTexts(keys);
    return Apply(paimon_table_definition_set_primary_keys, names.data(), names.size());
  }
  TableDefinition& SetPartitionKeys(const std::vector<std::string>& keys) {
    const auto names = detail::CTexts(keys);
    return Apply(paimon_table_definition_set_partition_keys, names.data(), names.size());
  }
  TableDefinition& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_table_definition_set_option, detail::CText(key), detail::CText(value));
  }
  TableDefinition& SetComment(const std::string& comment) {
    return Apply(paimon_table_definition_set_comment, detail::CText(comment));
  }

 private:
  template <class Function, class Source>
  TableDefinition(Function create, Source source) : Builder(create, source) {}
};

class Catalog : public Handle<paimon_catalog, paimon_catalog_destroy> {
 public:
  using Handle::Handle;

  static Result<Catalog> Open(const Runtime& runtime, const Options& options) {
    const auto pairs = detail::COptions(options);
    return detail::Make<Catalog>(paimon_catalog_open, runtime.get(), pairs.data(), pairs.size());
  }

  Result<std::vector<std::string>> ListDatabases() const {
    return detail::GetStrings(paimon_catalog_list_database_names, get());
  }

  Status CreateDatabase(const std::string& name, bool ignore_if_exists = false,
                        const Options& properties = {}) const {
    const auto pairs = detail::COptions(properties);
    return Status(paimon_catalog_add_database(get(), detail::CText(name), pairs.data(),
                                              pairs.size(), ignore_if_exists));
  }

  Result<Options> GetDatabaseProperties(const std::string& name) const {
    return detail::GetOptions(paimon_catalog_list_database_properties, get(), detail::CText(name));
  }

  Status AlterDatabase(const std::string& name, const Options& updates,
                       const std::vector<std::string>& removals = {}) const {
    const auto pairs = detail::COptions(updates);
    const auto keys = detail::CTexts(removals);
    return Status(paimon_catalog_alter_database(get(), detail::CText(name), pairs.data(),
                                                pairs.size(), keys.data(), keys.size()));
  }

  Status DropDatabase(const std::string& name, bool ignore_if_missing = false,
                      bool cascade = false) const {
    return Status(
        paimon_catalog_remove_database(get(), detail::CText(name), ignore_if_missing, cascade));
  }

  Result<std::vector<std::string>> ListTables(const std::string& database) const {
    return detail::GetStrings(paimon_catalog_list_table_names, get(), detail::CText(database));
  }

  Status CreateTable(const Identifier& identifier, const TableDefinition& definition,
                     bool ignore_if_exists = false) const {
    PAIMON_TRY(definition);
    const paimon_identifier name = identifier.ToC();
    return Status(paimon_catalog_add_table(get(), &name, definition.get(), ignore_if_exists));
  }

  Result<Table> LoadTable(const Identifier& identifier, const Options& options = {}) const {
    const paimon_identifier name = identifier.ToC();
    const auto pairs = detail::COptions(options);
    return detail::Make<Table>(paimon_catalog_load_table, get(), &name, pairs.data(), pairs.size());
  }

  Status AlterTable(const Identifier& identifier, const SchemaChanges& changes) const {
    PAIMON_TRY(changes);
    const paimon_identifier name = identifier.ToC();
    return Status(paimon_catalog_alter_table(get(), &name, changes.get()));
  }

  Result<BatchStream> ListPartitions(const Identifier& identifier) const {
    const paimon_identifier name = identifier.ToC();
    return detail::Fill<BatchStream>(paimon_catalog_list_partitions, get(), &name);
  }

  Status RenameTable(const Identifier& from, const Identifier& to) const {
    const paimon_identifier old_name = from.ToC(), new_name = to.ToC();
    return Status(paimon_catalog_rename_table(get(), &old_name, &new_name));
  }

  Status DropTable(const Identifier& identifier, bool ignore_if_missing = false) const {
    const paimon_identifier name = identifier.ToC();
    return Status(paimon_catalog_remove_table(get(), &name, ignore_if_missing));
  }

  Result<Catalog> WithScope(ScopeView scope) const {
    return detail::Make<Catalog>(paimon_catalog_with_scope, get(), scope.get());
  }
  Result<Catalog> WithFileSystem(const FileSystem& file_system) const {
    return detail::Make<Catalog>(paimon_catalog_with_file_system, get(), file_system.get());
  }
};

}  // namespace native_v1
}  // namespace paimon
