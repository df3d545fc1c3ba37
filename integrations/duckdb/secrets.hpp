// DuckDB's secrets as libpaimon's options.
#pragma once

#include <duckdb/main/extension/extension_loader.hpp>

#include "errors.hpp"

namespace duckdb::lake {

// CREATE SECRET (TYPE paimon, ...). The type s3 belongs to httpfs, which may not be loaded.
void RegisterSecretType(ExtensionLoader& loader);

// Lays the options over those of a secret: the named one, or else the one whose scope fits the
// address best. Options that bring credentials of their own get no secret unless it is named.
paimon::Options WithSecret(ClientContext& context, const std::string& address,
                           paimon::Options options, const std::string& name = "");

// The same for a catalog, whose server and warehouse may each have a secret.
paimon::Options WithCatalogSecrets(ClientContext& context, const std::string& warehouse,
                                   paimon::Options options, const std::string& name);

}  // namespace duckdb::lake
