// Changes to a table's columns and options, for Catalog::AlterTable.
#pragma once

#include <optional>

#include "predicate.hpp"

namespace paimon {
inline namespace native_v1 {

// Where a column goes among the fields of its table or ROW.
struct Position {
  int32_t kind = PAIMON_POSITION_DEFAULT;
  std::string neighbour{};

  static Position First() { return {PAIMON_POSITION_FIRST}; }
  static Position Last() { return {PAIMON_POSITION_LAST}; }
  static Position Before(std::string name) { return {PAIMON_POSITION_BEFORE, std::move(name)}; }
  static Position After(std::string name) { return {PAIMON_POSITION_AFTER, std::move(name)}; }
};

class SchemaChanges
    : public detail::Builder<SchemaChanges, paimon_schema_changes, paimon_schema_changes_destroy> {
 public:
  using OptionalText = std::optional<std::string>;

  SchemaChanges() : Builder(paimon_schema_changes_new) {}

  SchemaChanges& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_schema_changes_set_option, detail::CText(key), detail::CText(value));
  }
  SchemaChanges& RemoveOption(const std::string& key) {
    return Apply(paimon_schema_changes_remove_option, detail::CText(key));
  }
  SchemaChanges& SetComment(const OptionalText& comment) {
    return Apply(paimon_schema_changes_set_comment, OrNull(comment));
  }
  SchemaChanges& DropPrimaryKey() { return Apply(paimon_schema_changes_drop_primary_key); }

  SchemaChanges& AddColumn(const FieldPath& path, const std::string& type,
                           const Position& position = {}, const OptionalText& comment = {}) {
    return ApplyAt(path, paimon_schema_changes_add_column, detail::CText(type), OrNull(comment),
                   position.kind, detail::CTextOrNull(position.neighbour));
  }
  SchemaChanges& MoveColumn(const std::string& name, const Position& position) {
    return Apply(paimon_schema_changes_move_column, detail::CText(name), position.kind,
                 detail::CTextOrNull(position.neighbour));
  }
  SchemaChanges& DropColumn(const FieldPath& path) {
    return ApplyAt(path, paimon_schema_changes_drop_column);
  }
  SchemaChanges& RenameColumn(const FieldPath& path, const std::string& new_name) {
    return ApplyAt(path, paimon_schema_changes_rename_column, detail::CText(new_name));
  }
  SchemaChanges& SetColumnType(const FieldPath& path, const std::string& type,
                               bool keep_nullability = false) {
    return ApplyAt(path, paimon_schema_changes_set_column_type, detail::CText(type),
                   keep_nullability);
  }
  SchemaChanges& SetColumnNullable(const FieldPath& path, bool nullable) {
    return ApplyAt(path, paimon_schema_changes_set_column_nullable, nullable);
  }
  SchemaChanges& SetColumnComment(const FieldPath& path, const OptionalText& comment) {
    return ApplyAt(path, paimon_schema_changes_set_column_comment, OrNull(comment));
  }
  SchemaChanges& SetColumnDefault(const FieldPath& path, const OptionalText& value) {
    return ApplyAt(path, paimon_schema_changes_set_column_default, OrNull(value));
  }

 private:
  static const char* OrNull(const OptionalText& text) {
    return text ? detail::CText(*text) : nullptr;
  }

  template <class Function, class... Arguments>
  SchemaChanges& ApplyAt(const FieldPath& path, Function function, Arguments... arguments) {
    const auto names = detail::CTexts(path.names);
    return Apply(function, names.data(), names.size(), arguments...);
  }
};

}  // namespace native_v1
}  // namespace paimon
