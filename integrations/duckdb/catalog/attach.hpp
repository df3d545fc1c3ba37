// ATTACH 'warehouse' AS name (TYPE paimon, ...)
#pragma once

#include <duckdb/function/table_function.hpp>

namespace duckdb::lake {

// `scan` is what PaimonScan gave.
void RegisterCatalogType(DatabaseInstance& database, const TableFunction& scan);

}  // namespace duckdb::lake
