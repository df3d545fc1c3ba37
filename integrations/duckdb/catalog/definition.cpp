#include "definition.hpp"

#include <duckdb/common/json_document.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/constraints/unique_constraint.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>

#include "../values.hpp"

namespace duckdb::lake {
namespace {

std::string RowTypeOf(const LogicalType& type) {
  vector<string> fields;
  for (const auto& [name, child] : StructType::GetChildTypes(type)) {
    const std::string escaped = StringUtil::Replace(name.GetIdentifierName(), "`", "``");
    fields.push_back("`" + escaped + "` " + PaimonTypeOf(child));
  }
  return "ROW<" + StringUtil::Join(fields, ", ") + ">";
}

std::string SchemaJsonOf(ClientContext& context, const CreateTableInfo& info) {
  JSONWriter json;
  auto fields = json.CreateArray();
  for (const ColumnDefinition& column : info.columns.Logical()) {
    if (column.Generated()) throw NotImplementedException("Paimon has no generated columns");
    const bool required = info.FindNotNullConstraint(column.Logical()).IsValid();
    auto field = json.CreateObject();
    field.AddString("name", column.Name().GetIdentifierName());
    field.AddString("type", PaimonTypeOf(column.Type()) + (required ? " NOT NULL" : ""));
    if (column.HasDefaultValue()) {
      const auto text = DefaultTextOf(context, column.DefaultValue(), column.Type());
      if (text) field.AddString("defaultValue", *text);
    }
    fields.Append(field);
  }
  auto schema = json.CreateObject();
  schema.Add("fields", fields);
  json.SetRoot(schema);
  return json.ToString();
}

std::vector<std::string> PrimaryKeysOf(const CreateTableInfo& info) {
  std::vector<std::string> keys;
  for (const auto& constraint : info.constraints) {
    if (constraint->type == ConstraintType::NOT_NULL) continue;
    if (constraint->type != ConstraintType::UNIQUE ||
        !constraint->Cast<UniqueConstraint>().IsPrimaryKey()) {
      throw NotImplementedException("Paimon has no UNIQUE, CHECK or FOREIGN KEY constraints");
    }
    for (const auto index : constraint->Cast<UniqueConstraint>().GetLogicalIndexes(info.columns)) {
      keys.push_back(info.columns.GetColumn(index).Name().GetIdentifierName());
    }
  }
  return keys;
}

std::vector<std::string> PartitionKeysOf(const CreateTableInfo& info) {
  std::vector<std::string> keys;
  for (const auto& key : info.partition_keys) {
    if (key->GetExpressionType() != ExpressionType::COLUMN_REF) {
      throw NotImplementedException("Paimon partitions by columns, and not by " + key->ToString());
    }
    const Identifier& name = key->Cast<ColumnRefExpression>().GetColumnName();
    const bool known = info.columns.ColumnExists(name);
    keys.push_back((known ? info.columns.GetColumn(name).Name() : name).GetIdentifierName());
  }
  return keys;
}

}  // namespace

paimon::TableDefinition DefinitionOf(ClientContext& context, const CreateTableInfo& info) {
  if (!info.sort_keys.empty()) {
    throw NotImplementedException(
        "Paimon has no SORTED BY: set the option clustering.columns, and call paimon_cluster");
  }
  auto definition = paimon::TableDefinition::FromJson(SchemaJsonOf(context, info));
  definition.SetPrimaryKeys(PrimaryKeysOf(info)).SetPartitionKeys(PartitionKeysOf(info));
  for (const auto& [key, value] : OptionsOf(context, info.options))
    definition.SetOption(key, value);
  return definition;
}

std::string PaimonTypeOf(const LogicalType& type) {
  using Id = LogicalTypeId;
  static const std::map<Id, const char*> kScalars{
      {Id::BOOLEAN, "BOOLEAN"},
      {Id::TINYINT, "TINYINT"},
      {Id::SMALLINT, "SMALLINT"},
      {Id::INTEGER, "INT"},
      {Id::BIGINT, "BIGINT"},
      {Id::UTINYINT, "SMALLINT"},
      {Id::USMALLINT, "INT"},
      {Id::UINTEGER, "BIGINT"},
      {Id::UBIGINT, "DECIMAL(20, 0)"},
      {Id::HUGEINT, "DECIMAL(38, 0)"},
      {Id::FLOAT, "FLOAT"},
      {Id::DOUBLE, "DOUBLE"},
      {Id::VARCHAR, "STRING"},
      {Id::UUID, "STRING"},
      {Id::ENUM, "STRING"},
      {Id::BLOB, "BYTES"},
      {Id::DATE, "DATE"},
      {Id::TIME, "TIME(3)"},
      {Id::TIMESTAMP_SEC, "TIMESTAMP(0)"},
      {Id::TIMESTAMP_MS, "TIMESTAMP(3)"},
      {Id::TIMESTAMP, "TIMESTAMP(6)"},
      {Id::TIMESTAMP_NS, "TIMESTAMP(9)"},
      {Id::TIMESTAMP_TZ, "TIMESTAMP(6) WITH LOCAL TIME ZONE"},
      {Id::TIMESTAMP_TZ_NS, "TIMESTAMP(9) WITH LOCAL TIME ZONE"},
      {Id::VARIANT, "VARIANT"},
      {Id::SQLNULL, "INT"}};
  if (type.id() == Id::VARCHAR && !StringType::GetCollation(type).empty()) {
    throw NotImplementedException("Paimon has no collations");
  }
  if (const auto found = kScalars.find(type.id()); found != kScalars.end()) return found->second;
  switch (type.id()) {
    case Id::DECIMAL:
      return type.ToString();
    case Id::LIST:
      return "ARRAY<" + PaimonTypeOf(ListType::GetChildType(type)) + ">";
    case Id::ARRAY:
      return "ARRAY<" + PaimonTypeOf(ArrayType::GetChildType(type)) + ">";
    case Id::MAP:
      return "MAP<" + PaimonTypeOf(MapType::KeyType(type)) + ", " +
             PaimonTypeOf(MapType::ValueType(type)) + ">";
    case Id::STRUCT:
      return RowTypeOf(type);
    default:
      throw NotImplementedException("Paimon has no type for " + type.ToString() + ": cast it");
  }
}

std::optional<std::string> DefaultTextOf(ClientContext& context, const ParsedExpression& expression,
                                         const LogicalType& type) {
  const Value value = ConstantValue(context, expression, "a default").CastAs(context, type);
  if (value.IsNull()) return std::nullopt;
  if (type.IsNested() || type.id() == LogicalTypeId::BLOB) {
    throw NotImplementedException("a Paimon column of type " + type.ToString() +
                                  " takes no default");
  }
  // Paimon takes one pair of quotes off.
  return PaimonTypeOf(type) == "STRING" ? "'" + value.ToString() + "'" : value.ToString();
}

Value DefaultValueOf(std::string text, const LogicalType& type) {
  if (text.size() >= 2 && text.front() == '\'' && text.back() == '\'') {
    text = text.substr(1, text.size() - 2);
  }
  if (type.IsNested() || type.id() == LogicalTypeId::BLOB) return Value(type);
  const auto value = Value(text).DefaultTryCastAs(type);
  return value && value->ToString() == text ? *value : Value(type);
}

}  // namespace duckdb::lake
