#include "table.hpp"

#include <duckdb/common/json_document.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/constraints/unique_constraint.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "../binding.hpp"
#include "definition.hpp"
#include "transaction.hpp"
#include "warehouse.hpp"

namespace duckdb::lake {
namespace {

vector<Column> ColumnsIn(ClientContext& context, const ArrowSchema& schema) {
  vector<Column> columns;
  for (int64_t i = 0; i < schema.n_children; i++) {
    columns.push_back({schema.children[i]->name, TypeOf(context, *schema.children[i]), false});
  }
  return columns;
}

paimon::Result<paimon::UniqueSchema> AddressSchemaOf(const paimon::Table& table) {
  PAIMON_TRY_ASSIGN(const auto names, paimon::ListAddressColumns(table));
  PAIMON_TRY_ASSIGN(const auto read,
                    paimon::ReadContextBuilder(table).SetProjection(names).Finish());
  return read.GetSchema();
}

Value TextMember(const JSONValue& object, const char* key) {
  const JSONValue member = object.GetMember(key);
  return member.IsString() ? Value(member.GetString()) : Value();
}

idx_t PlaceOfColumn(const vector<Column>& columns, const std::string& name) {
  const auto named = [&](const Column& column) { return column.name == name; };
  return std::find_if(columns.begin(), columns.end(), named) - columns.begin();
}

}  // namespace

TableEntry::TableEntry(SchemaCatalogEntry& schema, CreateTableInfo& info,
                       paimon::Identifier identifier)
    : TableCatalogEntry(schema.catalog, schema, info), identifier(std::move(identifier)) {
  attachment_.entry = this;
}

unique_ptr<TableEntry> TableEntry::Make(ClientContext& context, SchemaCatalogEntry& schema,
                                        paimon::Identifier identifier,
                                        paimon::Result<paimon::Table> loaded) {
  if (loaded.status().code() == PAIMON_CANCELLED) Check(loaded.status());
  CreateTableInfo info(schema, Identifier(identifier.table));
  unique_ptr<TableEntry> entry(new TableEntry(schema, info, std::move(identifier)));
  entry->status_ = loaded.status();
  if (loaded.ok()) {
    entry->table_ = std::move(loaded).value();
    entry->Describe(context);
  }
  return entry;
}

void TableEntry::Describe(ClientContext& context) {
  const auto arrow = Take(table_.GetSchema());
  stored_columns_ = ColumnsIn(context, *arrow);
  vector<Identifier> names;
  for (const Column& column : stored_columns_) names.emplace_back(column.name);
  QueryResult::DeduplicateColumns(names);
  for (idx_t i = 0; i < names.size(); i++) {
    columns_.AddColumn({names[i], stored_columns_[i].type});
    if (!(arrow->children[i]->flags & ARROW_FLAG_NULLABLE)) {
      constraints.push_back(make_uniq<NotNullConstraint>(LogicalIndex(i)));
    }
  }
  const auto address = AddressSchemaOf(table_);
  addressable_ = address.status();
  if (address.ok()) attachment_.address = ColumnsIn(context, *address.value());
  if (table_.kind() != PAIMON_TABLE_SYSTEM) DescribeStoredSchema();
}

void TableEntry::DescribeStoredSchema() {
  vector<Identifier> keys;
  for (const std::string& key : Take(table_.GetPrimaryKeys())) {
    keys.push_back(columns_.GetColumn(LogicalIndex(PlaceOfColumn(stored_columns_, key))).Name());
  }
  if (!keys.empty()) constraints.push_back(make_uniq<UniqueConstraint>(keys, true));

  const std::string text = Take(table_.GetSchemaJson());
  const auto json = JSONDocument::Parse(text.data(), text.size());
  comment = TextMember(json->GetRoot(), "comment");
  idx_t place = 0;
  json->GetRoot().GetMember("fields").IterateArray([&](JSONValue field) {
    ColumnDefinition& column = columns_.GetColumnMutable(LogicalIndex(place++));
    column.SetComment(TextMember(field, "description"));
    const Value stored = TextMember(field, "defaultValue");
    if (stored.IsNull()) return;
    const Value value = DefaultValueOf(StringValue::Get(stored), column.Type());
    if (!value.IsNull()) column.SetDefaultValue(ConstantExpression::FromValue(value));
  });
}

Warehouse& TableEntry::warehouse() const { return catalog.Cast<Warehouse>(); }

bool TableEntry::IsCurrent(const paimon::Table& other) const {
  Check(status_);
  return table_.kind() == PAIMON_TABLE_SYSTEM ||
         Take(table_.GetSchemaJson()) == Take(other.GetSchemaJson());
}

std::optional<int64_t> TableEntry::Snapshot(ClientContext& context) {
  Pin& pin = *attachment_.pin;
  if (!pin.snapshot_id()) {
    const Job job(context, warehouse().database());
    paimon::ScanContextBuilder scan(Take(table_.WithScope(job.scope())));
    pin.Plan(scan.SetSplitsPerPlan(1));
  }
  return pin.snapshot_id();
}

bool TableEntry::has_nullable_address() const {
  const idx_t place = PlaceOfColumn(stored_columns_, address_columns().at(0).name);
  return place < stored_columns_.size() &&
         Take(table_.GetSchema())->children[place]->flags & ARROW_FLAG_NULLABLE;
}

const ColumnList& TableEntry::GetColumns() const {
  if (named_) Check(status_);
  return columns_;
}

TableFunction TableEntry::GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& data) {
  Check(status_);
  RequireExternalAccess(context);
  scanned_ = true;
  const auto query = Query::Of(context, warehouse().database());
  data = make_uniq<Binding>(query, query->Select(query->Open(context, table_, attachment_), {}));
  return warehouse().scan();
}

TableFunction TableEntry::GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& data,
                                          const EntryLookupInfo& lookup) {
  if (!lookup.GetAtClause()) LakeTransaction::Of(context, catalog).RequireUnchanged(identifier);
  return GetScanFunction(context, data);
}

virtual_column_map_t TableEntry::GetVirtualColumns() const {
  virtual_column_map_t columns{{kFilePathColumn, {Identifier(kFilePath.name), kFilePath.type}},
                               {kRowIndexColumn, {Identifier(kRowIndex.name), kRowIndex.type}}};
  for (idx_t i = 0; i < address_columns().size(); i++) {
    const Identifier name("__paimon_address_" + std::to_string(i));
    columns[kFirstAddressColumn + i] = {name, address_columns()[i].type};
  }
  return columns;
}

vector<column_t> TableEntry::GetRowIdColumns() const {
  Check(addressable_);
  vector<column_t> ids;
  for (idx_t i = 0; i < address_columns().size(); i++) ids.push_back(kFirstAddressColumn + i);
  return ids;
}

// With this DuckDB turns INSERT ... ON CONFLICT into a MERGE.
TableStorageInfo TableEntry::GetStorageInfo(ClientContext&) {
  TableStorageInfo info;
  if (const auto key = GetPrimaryKey()) {
    IndexInfo index{};
    index.is_unique = true;
    index.is_primary = true;
    for (const auto column : key->Cast<UniqueConstraint>().GetLogicalIndexes(columns_)) {
      index.column_set.insert(column.index);
    }
    info.index_info.push_back(std::move(index));
  }
  return info;
}

}  // namespace duckdb::lake
