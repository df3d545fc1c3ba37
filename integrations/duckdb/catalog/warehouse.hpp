// A Paimon catalog as one of DuckDB's. Its databases are schemas.
#pragma once

#include <duckdb/catalog/catalog.hpp>

#include "../job.hpp"
#include "schema.hpp"

namespace duckdb::lake {

// It remembers no table: each transaction asks the catalog again.
class Warehouse : public Catalog {
 public:
  static constexpr const char* kType = "paimon";
  // It is always there for DuckDB, and is made with its first table.
  static constexpr const char* kDefaultDatabase = "default";

  Warehouse(AttachedDatabase& attached, TableFunction scan, paimon::Options options,
            std::string secret);

  const TableFunction& scan() const { return scan_; }
  shared_ptr<Database> database() const;

  // The tables of a reader compute on their caller's thread. Those of a writer have as many threads
  // as DuckDB, since one call of theirs may sort, encode and compact a whole table.
  paimon::Catalog Reader(ClientContext& context, const Job& job);
  paimon::Catalog Writer(ClientContext& context, const Job& job);

  // Gives `use` a reader under a job of its own.
  template <class Use>
  auto With(ClientContext& context, Use use) {
    const Job job(context, database());
    return use(Reader(context, job));
  }

  std::vector<std::string> DatabaseNames(ClientContext& context);

  optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                const EntryLookupInfo& lookup,
                                                OnEntryNotFound if_not_found) override;
  void ScanSchemas(ClientContext& context, std::function<void(SchemaCatalogEntry&)> visit) override;
  optional_ptr<CatalogEntry> CreateSchema(CatalogTransaction transaction,
                                          CreateSchemaInfo& info) override;

  // write/plans.cpp has these.
  PhysicalOperator& PlanCreateTableAs(ClientContext& context, PhysicalPlanGenerator& planner,
                                      LogicalCreateTable& step, PhysicalOperator& input) override;
  PhysicalOperator& PlanInsert(ClientContext& context, PhysicalPlanGenerator& planner,
                               LogicalInsert& step, optional_ptr<PhysicalOperator> input) override;
  PhysicalOperator& PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner,
                               LogicalDelete& step) override;
  PhysicalOperator& PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner,
                               LogicalDelete& step, PhysicalOperator& input) override;
  PhysicalOperator& PlanUpdate(ClientContext& context, PhysicalPlanGenerator& planner,
                               LogicalUpdate& step, PhysicalOperator& input) override;
  PhysicalOperator& PlanMergeInto(ClientContext& context, PhysicalPlanGenerator& planner,
                                  LogicalMergeInto& step, PhysicalOperator& input) override;

  unique_ptr<LogicalOperator> BindCreateIndex(Binder&, CreateStatement&, TableCatalogEntry&,
                                              unique_ptr<LogicalOperator>) override {
    throw NotImplementedException("a Paimon table's indexes are options, such as file-index.*");
  }
  unique_ptr<LogicalOperator> BindAlterAddIndex(Binder&, TableCatalogEntry&,
                                                unique_ptr<LogicalOperator>,
                                                unique_ptr<CreateIndexInfo>,
                                                unique_ptr<AlterTableInfo>) override;

  void Initialize(bool) override {}
  string GetCatalogType() override { return kType; }
  string GetDBPath() override;
  bool InMemory() override { return false; }
  DatabaseSize GetDatabaseSize(ClientContext&) override;
  optional<Identifier> GetDefaultSchema() const override { return Identifier(kDefaultDatabase); }
  bool SupportsTimeTravel() const override { return true; }
  ErrorData SupportsCreateTable(BoundCreateTableInfo&) override { return {}; }
  ErrorData SupportsCreateSchema(CreateSchemaInfo&) override { return {}; }
  bool HasConflictingAttachOptions(const string&, const AttachOptions&) override { return true; }
  // After USE, each function of a query would otherwise cost a request.
  CatalogLookupBehavior CatalogTypeLookupRule(CatalogType type) const override;

 private:
  // It is opened again when a secret or the number of threads has changed.
  struct Client {
    paimon::Options options;
    idx_t threads = 0;
    paimon::Catalog catalog;
  };

  void DropSchema(ClientContext& context, DropInfo& info) override;

  paimon::Catalog Connect(ClientContext& context, const Job& job, Client& client, idx_t threads);
  std::optional<std::string> FindDatabase(ClientContext& context, const std::string& name);
  SchemaEntry& SchemaNamed(const std::string& name);

  const TableFunction scan_;
  const paimon::Options options_;
  const std::string secret_;

  std::mutex mutex_;
  Client reader_;
  Client writer_;
  std::map<std::string, unique_ptr<SchemaEntry>> schemas_;
};

// SQL's names match in any letter case. An exact match wins, and two others are an error.
std::optional<std::string> MatchName(const std::vector<std::string>& names,
                                     const std::string& wanted);

}  // namespace duckdb::lake
