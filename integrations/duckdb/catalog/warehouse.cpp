#include "warehouse.hpp"

#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/parser/parsed_data/alter_table_info.hpp>
#include <duckdb/parser/parsed_data/create_index_info.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/storage/database_size.hpp>

#include "../secrets.hpp"
#include "../values.hpp"
#include "transaction.hpp"

namespace duckdb::lake {

std::optional<std::string> MatchName(const std::vector<std::string>& names,
                                     const std::string& wanted) {
  if (std::count(names.begin(), names.end(), wanted)) return wanted;
  std::optional<std::string> found;
  for (const std::string& name : names) {
    if (!StringUtil::CIEquals(name, wanted)) continue;
    if (found) throw CatalogException(wanted + " may mean " + *found + " or " + name);
    found = name;
  }
  return found;
}

Warehouse::Warehouse(AttachedDatabase& attached, TableFunction scan, paimon::Options options,
                     std::string secret)
    : Catalog(attached),
      scan_(std::move(scan)),
      options_(std::move(options)),
      secret_(std::move(secret)) {}

shared_ptr<Database> Warehouse::database() const {
  return shared_ptr_cast<TableFunctionInfo, Database>(scan_.function_info);
}

string Warehouse::GetDBPath() {
  return options_.count("warehouse") ? options_.at("warehouse") : "";
}

paimon::Catalog Warehouse::Reader(ClientContext& context, const Job& job) {
  return Connect(context, job, reader_, 0);
}

paimon::Catalog Warehouse::Writer(ClientContext& context, const Job& job) {
  const idx_t threads = TaskScheduler::GetScheduler(context).NumberOfThreads();
  return threads > 1 ? Connect(context, job, writer_, threads) : Reader(context, job);
}

paimon::Catalog Warehouse::Connect(ClientContext& context, const Job& job, Client& client,
                                   idx_t threads) {
  RequireExternalAccess(context);
  paimon::Options options = WithCatalogSecrets(context, GetDBPath(), options_, secret_);
  std::unique_lock lock(mutex_);
  if (!client.catalog || client.options != options || client.threads != threads) {
    // Opening may wait for a server.
    lock.unlock();
    const auto runtime = Take(threads ? MakeRuntime(threads).WithScope(job.scope())
                                      : database()->runtime.WithScope(job.scope()));
    auto catalog = Take(paimon::Catalog::Open(runtime, options));
    lock.lock();
    client = {std::move(options), threads, std::move(catalog)};
  }
  return Take(client.catalog.WithScope(job.scope()));
}

std::vector<std::string> Warehouse::DatabaseNames(ClientContext& context) {
  return With(context, [](const auto& catalog) { return Take(catalog.ListDatabases()); });
}

std::optional<std::string> Warehouse::FindDatabase(ClientContext& context,
                                                   const std::string& name) {
  auto& known = LakeTransaction::Of(context, *this).databases;
  return known.FindOrMake(name, [&] { return MatchName(DatabaseNames(context), name); });
}

SchemaEntry& Warehouse::SchemaNamed(const std::string& name) {
  const std::lock_guard lock(mutex_);
  auto& schema = schemas_[name];
  if (!schema) {
    CreateSchemaInfo info;
    info.SetSchema(Identifier(name));
    schema = make_uniq<SchemaEntry>(*this, info);
  }
  return *schema;
}

optional_ptr<SchemaCatalogEntry> Warehouse::LookupSchema(CatalogTransaction transaction,
                                                         const EntryLookupInfo& lookup,
                                                         OnEntryNotFound if_not_found) {
  const Identifier& wanted = lookup.GetEntryIdentifier();
  for (const char* built_in : {kDefaultDatabase, "sys"}) {
    if (wanted == built_in) return SchemaNamed(built_in);
  }
  if (const auto name = FindDatabase(transaction.GetContext(), wanted.GetIdentifierName())) {
    return SchemaNamed(*name);
  }
  if (if_not_found == OnEntryNotFound::RETURN_NULL) return nullptr;
  throw CatalogException::MissingEntry(lookup, "");
}

void Warehouse::ScanSchemas(ClientContext& context,
                            std::function<void(SchemaCatalogEntry&)> visit) {
  for (const std::string& name : DatabaseNames(context)) visit(SchemaNamed(name));
}

optional_ptr<CatalogEntry> Warehouse::CreateSchema(CatalogTransaction transaction,
                                                   CreateSchemaInfo& info) {
  ClientContext& context = transaction.GetContext();
  const std::string name = info.SchemaName().GetIdentifierName();
  if (FindDatabase(context, name)) {
    if (!info.ShouldReplaceOnConflict()) return nullptr;
    throw NotImplementedException("a Paimon schema cannot be replaced in one step: drop it first");
  }
  const bool may_exist = info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT;
  const paimon::Options properties = OptionsOf(context, info.options);
  LakeTransaction::Of(context, *this).Define(context, {name, ""}, [=](const auto& catalog) {
    return catalog.CreateDatabase(name, may_exist, properties);
  });
  return nullptr;
}

void Warehouse::DropSchema(ClientContext& context, DropInfo& info) {
  const Identifier& wanted = info.GetQualifiedName().Name();
  const bool may_lack = info.if_not_found == OnEntryNotFound::RETURN_NULL;
  const auto name = FindDatabase(context, wanted.GetIdentifierName());
  if (!name && may_lack) return;
  if (!name) throw CatalogException::MissingEntry(CatalogType::SCHEMA_ENTRY, wanted, "");
  const auto drop = [=, cascade = info.cascade](const paimon::Catalog& catalog) {
    return catalog.DropDatabase(*name, may_lack, cascade);
  };
  LakeTransaction::Of(context, *this).Define(context, {*name, ""}, drop);
}

unique_ptr<LogicalOperator> Warehouse::BindAlterAddIndex(Binder&, TableCatalogEntry&,
                                                         unique_ptr<LogicalOperator>,
                                                         unique_ptr<CreateIndexInfo>,
                                                         unique_ptr<AlterTableInfo>) {
  throw NotImplementedException("a Paimon table gets its key when it is created");
}

DatabaseSize Warehouse::GetDatabaseSize(ClientContext&) { return {}; }

CatalogLookupBehavior Warehouse::CatalogTypeLookupRule(CatalogType type) const {
  const bool named = type == CatalogType::TABLE_ENTRY || type == CatalogType::VIEW_ENTRY;
  return named ? CatalogLookupBehavior::STANDARD : CatalogLookupBehavior::NEVER_LOOKUP;
}

}  // namespace duckdb::lake
