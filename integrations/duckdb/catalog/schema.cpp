#include "schema.hpp"

#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/planner/parsed_data/bound_create_table_info.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>

#include "../values.hpp"
#include "../write/row_change.hpp"
#include "alteration.hpp"
#include "definition.hpp"

namespace duckdb::lake {
namespace {

paimon::Options TravelOf(ClientContext& context, optional_ptr<BoundAtClause> at) {
  if (!at) return {};
  const Value& value = at->GetValue();
  const std::string text = TextOf(value, "the value of AT");
  if (at->Unit() == "timestamp") {
    const Value time = value.CastAs(context, LogicalType::TIMESTAMP_TZ);
    return {{"scan.timestamp-millis", std::to_string(MillisOf(time))}};
  }
  return {{value.type().IsIntegral() ? "scan.snapshot-id" : "scan.version", text}};
}

}  // namespace

std::vector<std::string> SchemaEntry::TableNames(ClientContext& context) {
  auto names = catalog.Cast<Warehouse>().With(
      context, [&](const auto& client) { return client.ListTables(name.GetIdentifierName()); });
  if (names.status().code() == PAIMON_NOT_FOUND) return {};
  return Take(std::move(names));
}

TableEntry& SchemaEntry::Load(ClientContext& context, const std::string& table,
                              const paimon::Options& travel) {
  const paimon::Identifier identifier{name.GetIdentifierName(), table};
  const auto load = [&](const auto& client) { return client.LoadTable(identifier, travel); };
  auto& tables = LakeTransaction::Of(context, catalog).tables;
  return *tables.FindOrMake({identifier.database, table, travel}, [&] {
    auto loaded = catalog.Cast<Warehouse>().With(context, load);
    return TableEntry::Make(context, *this, identifier, std::move(loaded));
  });
}

optional_ptr<TableEntry> SchemaEntry::Find(ClientContext& context, const Identifier& table,
                                           const paimon::Options& travel) {
  const std::string& wanted = table.GetIdentifierName();
  TableEntry& exact = Load(context, wanted, travel);
  if (exact.status().ok()) return exact;
  // The table may be missing, or only its branch or tag. DuckDB also asks for names of files.
  const std::string base = BaseName(wanted);
  const auto stored = MatchName(TableNames(context), base);
  if (!stored) return nullptr;
  return Load(context, *stored + wanted.substr(base.size()), travel);
}

TableEntry& SchemaEntry::FindToChange(ClientContext& context, const Identifier& table) {
  const auto found = Find(context, table);
  if (!found) throw CatalogException::MissingEntry(CatalogType::TABLE_ENTRY, table, "");
  return *found.get_mutable();
}

SchemaEntry::Entry SchemaEntry::LookupEntry(CatalogTransaction transaction,
                                            const EntryLookupInfo& lookup) {
  if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY) return nullptr;
  ClientContext& context = transaction.GetContext();
  auto found = Find(context, lookup.GetEntryIdentifier(), TravelOf(context, lookup.GetAtClause()));
  if (found) found->NoteNamed();
  return found.get();
}

// DuckDB's own would load every table of the warehouse to suggest one.
SimilarCatalogEntry SchemaEntry::GetSimilarEntry(CatalogTransaction transaction,
                                                 const EntryLookupInfo& lookup) {
  SimilarCatalogEntry best;
  if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY) return best;
  for (const std::string& table : TableNames(transaction.GetContext())) {
    const double score = StringUtil::SimilarityRating(table, lookup.GetEntryName());
    if (score <= best.score) continue;
    best.score = score;
    best.name = Identifier(table);
  }
  return best;
}

void SchemaEntry::Scan(ClientContext& context, CatalogType type,
                       const std::function<void(CatalogEntry&)>& visit) {
  if (type != CatalogType::TABLE_ENTRY) return;
  for (const std::string& table : TableNames(context)) visit(Load(context, table, {}));
}

SchemaEntry::Entry SchemaEntry::CreateTable(CatalogTransaction transaction,
                                            BoundCreateTableInfo& bound) {
  ClientContext& context = transaction.GetContext();
  const CreateTableInfo& info = bound.Base();
  const bool may_exist = info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT;
  const paimon::Identifier identifier{name.GetIdentifierName(),
                                      info.GetTableName().GetIdentifierName()};
  auto& changes = LakeTransaction::Of(context, catalog);
  changes.RequireUnchanged(identifier);
  if (Find(context, info.GetTableName())) {
    if (may_exist) return nullptr;
    if (info.on_conflict == OnCreateConflict::REPLACE_ON_CONFLICT) {
      throw NotImplementedException(
          "a Paimon table cannot be replaced in one commit: drop it first, or replace its rows "
          "with DELETE and INSERT in a transaction");
    }
    throw CatalogException::EntryAlreadyExists(CatalogType::TABLE_ENTRY, info.GetTableName());
  }
  const auto definition = DefinitionOf(context, info);
  auto& change = changes.Continue<RowChange>(context, identifier);
  const paimon::Status created = change.CreateTable(context, definition);
  if (may_exist && created.code() == PAIMON_ALREADY_EXISTS) return nullptr;
  Check(created);
  // The transaction has noted that there is no such table.
  changes.tables.Forget({identifier.database, identifier.table, {}});
  return Load(context, identifier.table, {});
}

void SchemaEntry::DropEntry(ClientContext& context, DropInfo& info) {
  const auto table = FindToChange(context, info.GetQualifiedName().Name()).identifier;
  const bool may_lack = info.if_not_found == OnEntryNotFound::RETURN_NULL;
  LakeTransaction::Of(context, catalog).Define(context, table, [=](const auto& client) {
    return client.DropTable(table, may_lack);
  });
}

void SchemaEntry::Alter(CatalogTransaction transaction, AlterInfo& info) {
  ClientContext& context = transaction.GetContext();
  TableEntry& table = FindToChange(context, info.GetQualifiedName().Name());
  if (info.type == AlterType::ALTER_TABLE &&
      info.Cast<AlterTableInfo>().alter_table_type == AlterTableType::RENAME_TABLE) {
    return Rename(context, table, info.Cast<RenameTableInfo>().new_table_name);
  }
  AlterTable(context, table, info);
}

void SchemaEntry::Rename(ClientContext& context, TableEntry& table, const Identifier& new_name) {
  if (const auto rival = Find(context, new_name); rival && rival.get() != &table) {
    throw CatalogException::EntryAlreadyExists(CatalogType::TABLE_ENTRY, new_name);
  }
  const paimon::Identifier from = table.identifier;
  const paimon::Identifier to{from.database, new_name.GetIdentifierName()};
  LakeTransaction::Of(context, catalog).Define(context, from, [=](const auto& client) {
    return client.RenameTable(from, to);
  });
}

}  // namespace duckdb::lake
