// A Paimon table as one transaction sees it.
#pragma once

#include "../source.hpp"

namespace duckdb::lake {

class Warehouse;

inline std::string NameOf(const paimon::Identifier& identifier) {
  return identifier.database + (identifier.table.empty() ? "" : "." + identifier.table);
}

// Without the branch or system table, as in `orders$files`.
inline std::string BaseName(const std::string& table) { return table.substr(0, table.find('$')); }

// A table that does not load has an entry too, so that it can be listed, mended and dropped.
class TableEntry : public TableCatalogEntry {
 public:
  static unique_ptr<TableEntry> Make(ClientContext& context, SchemaCatalogEntry& schema,
                                     paimon::Identifier identifier,
                                     paimon::Result<paimon::Table> loaded);

  const paimon::Status& status() const { return status_; }
  // A statement names the table, so asking for its columns is now to tell why it does not load.
  void NoteNamed() { named_ = true; }

  Warehouse& warehouse() const;
  // Under Paimon's names, which may differ in case alone.
  const vector<Column>& stored_columns() const { return stored_columns_; }
  const vector<Column>& address_columns() const { return attachment_.address; }
  // Whether another handle is of the same table with the same schema.
  bool IsCurrent(const paimon::Table& other) const;
  bool was_scanned() const { return scanned_; }
  // The one that the transaction reads. None if the table's scans have no single one.
  std::optional<int64_t> Snapshot(ClientContext& context);
  // DuckDB takes a row of a MERGE for unmatched if its first address column is NULL.
  bool has_nullable_address() const;

  const ColumnList& GetColumns() const override;
  TableFunction GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& data) override;
  TableFunction GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& data,
                                const EntryLookupInfo& lookup) override;
  virtual_column_map_t GetVirtualColumns() const override;
  vector<column_t> GetRowIdColumns() const override;
  TableStorageInfo GetStorageInfo(ClientContext& context) override;
  unique_ptr<BaseStatistics> GetStatistics(ClientContext&, column_t) override { return nullptr; }
  // libpaimon fetches the columns that an UPDATE does not set.
  void BindUpdateConstraints(Binder&, LogicalGet&, LogicalProjection&, LogicalUpdate&,
                             ClientContext&) override {}

  const paimon::Identifier identifier;

 private:
  TableEntry(SchemaCatalogEntry& schema, CreateTableInfo& info, paimon::Identifier identifier);

  void Describe(ClientContext& context);
  void DescribeStoredSchema();

  paimon::Status status_;
  // Its scope has ended, so each use gives it another.
  paimon::Table table_;
  vector<Column> stored_columns_;
  ColumnList columns_;
  Attachment attachment_;
  // Why rows have no addresses, if so.
  paimon::Status addressable_;
  std::atomic<bool> named_{false};
  std::atomic<bool> scanned_{false};
};

}  // namespace duckdb::lake
