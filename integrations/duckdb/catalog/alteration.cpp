#include "alteration.hpp"

#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/parsed_data/comment_on_column_info.hpp>

#include "../values.hpp"
#include "definition.hpp"
#include "transaction.hpp"
#include "warehouse.hpp"

namespace duckdb::lake {
namespace {

// A column, or a field inside one.
struct AlteredField {
  // In the table's spelling, as far as the table has them.
  std::vector<std::string> path;
  // None if the table, as the transaction first saw it, has no such field.
  std::optional<LogicalType> type;
};

child_list_t<LogicalType> MembersOf(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::STRUCT:
      return StructType::GetChildTypes(type);
    case LogicalTypeId::LIST:
      return {{"element", ListType::GetChildType(type)}};
    case LogicalTypeId::MAP:
      return {{"value", MapType::ValueType(type)}};
    default:
      return {};
  }
}

std::optional<std::string> CommentOf(const Value& comment) {
  return comment.IsNull() ? std::nullopt : std::optional(comment.ToString());
}

class Alteration : public Change {
 public:
  using Change::Change;

  void Add(ClientContext& context, const TableEntry& table, const AlterInfo& info) {
    columns_ = table.stored_columns();
    if (info.type == AlterType::SET_COMMENT) {
      changes_.SetComment(CommentOf(info.Cast<SetCommentInfo>().comment_value));
    } else if (info.type == AlterType::SET_COLUMN_COMMENT) {
      const auto& set = info.Cast<SetColumnCommentInfo>();
      changes_.SetColumnComment(Locate({set.column_name}).path, CommentOf(set.comment_value));
    } else if (info.type != AlterType::ALTER_TABLE) {
      Refuse(info);
    } else if (!AddToTable(context, info.Cast<AlterTableInfo>())) {
      return;
    }
    pending_ = true;
  }

  bool pending() const override { return pending_; }

 private:
  void Publish() override {
    if (pending_) Check(catalog_.AlterTable(subject, changes_));
  }

  [[noreturn]] static void Refuse(const AlterInfo& info) {
    throw NotImplementedException("Paimon cannot " + info.ToString());
  }

  AlteredField Locate(const vector<Identifier>& names) const {
    child_list_t<LogicalType> members;
    for (const Column& column : columns_) {
      members.emplace_back(Identifier(column.name), column.type);
    }
    AlteredField field;
    for (const Identifier& name : names) {
      std::vector<std::string> known;
      for (const auto& member : members) known.push_back(member.first.GetIdentifierName());
      const std::string& typed = name.GetIdentifierName();
      field.path.push_back(MatchName(known, typed).value_or(typed));
      const idx_t place = std::find(known.begin(), known.end(), field.path.back()) - known.begin();
      field.type = place < known.size() ? std::optional(members[place].second) : std::nullopt;
      members = MembersOf(field.type.value_or(LogicalType()));
    }
    return field;
  }

  // False if IF EXISTS or IF NOT EXISTS leaves nothing to do.
  bool AddToTable(ClientContext& context, const AlterTableInfo& info) {
    switch (info.alter_table_type) {
      case AlterTableType::ADD_COLUMN: {
        const auto& add = info.Cast<AddColumnInfo>();
        return AddField({}, add.new_column, add.if_column_not_exists);
      }
      case AlterTableType::ADD_FIELD: {
        const auto& add = info.Cast<AddFieldInfo>();
        return AddField(add.column_path, add.new_field, add.if_field_not_exists);
      }
      case AlterTableType::REMOVE_COLUMN: {
        const auto& drop = info.Cast<RemoveColumnInfo>();
        return DropField({drop.removed_column}, drop.if_column_exists);
      }
      case AlterTableType::REMOVE_FIELD: {
        const auto& drop = info.Cast<RemoveFieldInfo>();
        return DropField(drop.column_path, drop.if_column_exists);
      }
      case AlterTableType::RENAME_COLUMN: {
        const auto& rename = info.Cast<RenameColumnInfo>();
        RenameField({rename.old_name}, rename.new_name);
        break;
      }
      case AlterTableType::RENAME_FIELD: {
        const auto& rename = info.Cast<RenameFieldInfo>();
        RenameField(rename.column_path, rename.new_name);
        break;
      }
      case AlterTableType::ALTER_COLUMN_TYPE:
        Retype(context, info.Cast<ChangeColumnTypeInfo>());
        break;
      case AlterTableType::SET_DEFAULT: {
        const auto& set = info.Cast<SetDefaultInfo>();
        const AlteredField field = Locate(set.column_path);
        const LogicalType type = field.type.value_or(LogicalType::VARCHAR);
        changes_.SetColumnDefault(field.path, set.expression
                                                  ? DefaultTextOf(context, *set.expression, type)
                                                  : std::nullopt);
        break;
      }
      case AlterTableType::SET_NOT_NULL:
        changes_.SetColumnNullable(Locate(info.Cast<SetNotNullInfo>().column_path).path, false);
        break;
      case AlterTableType::DROP_NOT_NULL:
        changes_.SetColumnNullable(Locate(info.Cast<DropNotNullInfo>().column_path).path, true);
        break;
      case AlterTableType::SET_TABLE_OPTIONS:
        for (const auto& [key, value] :
             OptionsOf(context, info.Cast<SetTableOptionsInfo>().table_options)) {
          changes_.SetOption(key, value);
        }
        break;
      case AlterTableType::RESET_TABLE_OPTIONS:
        for (const Identifier& key : info.Cast<ResetTableOptionsInfo>().table_options) {
          changes_.RemoveOption(key.GetIdentifierName());
        }
        break;
      default:
        Refuse(info);
    }
    return true;
  }

  // A name that differs in letter case alone is given in the table's spelling, for Paimon to
  // refuse.
  bool AddField(vector<Identifier> path, const ColumnDefinition& column, bool may_exist) {
    path.push_back(column.Name());
    const AlteredField field = Locate(path);
    if (field.type && may_exist) return false;
    if (column.HasDefaultValue()) {
      throw NotImplementedException(
          "a new column of a Paimon table is NULL in the rows that exist: add it without a "
          "default, and then SET DEFAULT for later rows");
    }
    changes_.AddColumn(field.path, PaimonTypeOf(column.Type()));
    return true;
  }

  bool DropField(const vector<Identifier>& path, bool may_lack) {
    const AlteredField field = Locate(path);
    if (!field.type && may_lack) return false;
    changes_.DropColumn(field.path);
    return true;
  }

  void RenameField(vector<Identifier> path, const Identifier& name) {
    const AlteredField field = Locate(path);
    path.back() = name;
    const AlteredField rival = Locate(path);
    const bool same = rival.path == field.path;
    changes_.RenameColumn(field.path, same ? name.GetIdentifierName() : rival.path.back());
  }

  // Paimon casts stored values when it reads them, and wraps those that do not fit.
  void Retype(ClientContext& context, const ChangeColumnTypeInfo& info) {
    const CastExpression plain(info.target_type, make_uniq<ColumnRefExpression>(info.column_path));
    if (info.expression && !info.expression->Equals(plain)) {
      throw NotImplementedException("Paimon rewrites no rows to change a type, so takes no USING");
    }
    const AlteredField field = Locate(info.column_path);
    if (!field.type) throw BinderException("there is no column " + field.path.back());
    LogicalType wider;
    const bool widens =
        LogicalType::TryGetMaxLogicalType(context, *field.type, info.target_type, wider) &&
        wider == info.target_type;
    if (!widens && info.target_type != LogicalType::VARCHAR) {
      throw NotImplementedException("values of " + field.type->ToString() + " may not fit " +
                                    info.target_type.ToString() + ": add a column and UPDATE it");
    }
    changes_.SetColumnType(field.path, PaimonTypeOf(info.target_type), /*keep_nullability=*/true);
  }

  vector<Column> columns_;
  paimon::SchemaChanges changes_;
  bool pending_ = false;
};

}  // namespace

void AlterTable(ClientContext& context, TableEntry& table, const AlterInfo& info) {
  auto& transaction = LakeTransaction::Of(context, table.catalog);
  transaction.Continue<Alteration>(context, table.identifier).Add(context, table, info);
  // DuckDB makes several statements of one that adds a column with constraints.
  const bool more_may_follow =
      info.type == AlterType::ALTER_TABLE &&
      info.Cast<AlterTableInfo>().alter_table_type == AlterTableType::ADD_COLUMN;
  if (context.transaction.IsAutoCommit() && !more_may_follow) transaction.Commit(context);
}

}  // namespace duckdb::lake
