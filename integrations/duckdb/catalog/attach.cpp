#include "attach.hpp"

#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/storage/storage_extension.hpp>

#include "../values.hpp"
#include "transaction.hpp"
#include "warehouse.hpp"

namespace duckdb::lake {
namespace {

struct CatalogTypeInfo : StorageExtensionInfo {
  explicit CatalogTypeInfo(TableFunction scan) : scan(std::move(scan)) {}

  const TableFunction scan;
};

unique_ptr<Catalog> Attach(optional_ptr<StorageExtensionInfo> type, ClientContext& context,
                           AttachedDatabase& attached, const string&, AttachInfo& info,
                           AttachOptions& given) {
  paimon::Options options;
  std::string secret;
  for (const auto& [key, value] : given.options) {
    if (key == "options") {
      options.merge(OptionsOf(value));
    } else {
      (key == "secret" ? secret : options[key]) = TextOf(value, key);
    }
  }
  // duckdb_databases() would show them to every connection, keys and tokens included.
  given.options.clear();
  if (!info.path.empty()) {
    options["warehouse"] = FileSystem::GetFileSystem(context).ExpandPath(info.path);
  }
  const TableFunction& scan = static_cast<CatalogTypeInfo&>(*type).scan;
  auto warehouse = make_uniq<Warehouse>(attached, scan, std::move(options), std::move(secret));
  // A wrong address or key is to show now.
  warehouse->DatabaseNames(context);
  return std::move(warehouse);
}

unique_ptr<TransactionManager> MakeTransactions(optional_ptr<StorageExtensionInfo>,
                                                AttachedDatabase& attached, Catalog&) {
  return make_uniq<Transactions>(attached);
}

}  // namespace

void RegisterCatalogType(DatabaseInstance& database, const TableFunction& scan) {
  auto type = make_shared_ptr<StorageExtension>();
  type->attach = Attach;
  type->create_transaction_manager = MakeTransactions;
  type->storage_info = make_shared_ptr<CatalogTypeInfo>(scan);
  StorageExtension::Register(DBConfig::GetConfig(database), Warehouse::kType, std::move(type));
}

}  // namespace duckdb::lake
