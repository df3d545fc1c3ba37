// A Paimon database as one of DuckDB's schemas. It holds only tables.
#pragma once

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>

#include "table.hpp"

namespace duckdb::lake {

class SchemaEntry : public SchemaCatalogEntry {
 public:
  using SchemaCatalogEntry::SchemaCatalogEntry;
  using Entry = optional_ptr<CatalogEntry>;

  Entry LookupEntry(CatalogTransaction transaction, const EntryLookupInfo& lookup) override;
  SimilarCatalogEntry GetSimilarEntry(CatalogTransaction transaction,
                                      const EntryLookupInfo& lookup) override;
  void Scan(ClientContext& context, CatalogType type,
            const std::function<void(CatalogEntry&)>& visit) override;
  // Only a connection can reach the catalog.
  void Scan(CatalogType, const std::function<void(CatalogEntry&)>&) override {}

  // Null if the table was there and may be.
  Entry CreateTable(CatalogTransaction transaction, BoundCreateTableInfo& info) override;
  void DropEntry(ClientContext& context, DropInfo& info) override;
  void Alter(CatalogTransaction transaction, AlterInfo& info) override;

  Entry CreateIndex(CatalogTransaction, CreateIndexInfo&, TableCatalogEntry&) override {
    Refuse("indexes");
  }
  Entry CreateFunction(CatalogTransaction, CreateFunctionInfo&) override { Refuse("functions"); }
  Entry CreateView(CatalogTransaction, CreateViewInfo&) override { Refuse("views"); }
  Entry CreateSequence(CatalogTransaction, CreateSequenceInfo&) override { Refuse("sequences"); }
  Entry CreateType(CatalogTransaction, CreateTypeInfo&) override { Refuse("types"); }

 private:
  [[noreturn]] static void Refuse(const std::string& things) {
    throw NotImplementedException("a Paimon catalog holds no " + things);
  }

  std::vector<std::string> TableNames(ClientContext& context);
  // The name is exact. The entry may be that of a table which does not exist.
  TableEntry& Load(ClientContext& context, const std::string& table, const paimon::Options& travel);
  optional_ptr<TableEntry> Find(ClientContext& context, const Identifier& table,
                                const paimon::Options& travel = {});
  TableEntry& FindToChange(ClientContext& context, const Identifier& table);
  void Rename(ClientContext& context, TableEntry& table, const Identifier& new_name);
};

}  // namespace duckdb::lake
