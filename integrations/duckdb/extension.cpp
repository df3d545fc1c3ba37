// All that the extension adds to a database.
#include <duckdb/main/extension/extension_loader.hpp>

#include "catalog/attach.hpp"
#include "paimon_scan.hpp"
#include "procedures/procedure.hpp"
#include "search.hpp"
#include "secrets.hpp"

// entry.cpp calls this once for each database.
extern "C" __attribute__((visibility("default"))) void paimon_register(
    duckdb::ExtensionLoader& loader) {
  using namespace duckdb::lake;
  const duckdb::TableFunction scan = PaimonScan(loader.GetDatabaseInstance());
  loader.RegisterFunction(scan);
  for (const auto& search : SearchFunctions(scan)) loader.RegisterFunction(search);
  RegisterCatalogType(loader.GetDatabaseInstance(), scan);
  RegisterSecretType(loader);
  for (Procedure& procedure : Procedures())
    loader.RegisterFunction(AsFunction(std::move(procedure)));
}
