// paimon_scan(path, branch := , snapshot_id := , tag := , as_of := , options := )
#pragma once

#include <duckdb/function/table_function.hpp>

namespace duckdb::lake {

// It also scans the tables of attached catalogs. Its `function_info` is a new Database.
TableFunction PaimonScan(DatabaseInstance& database);

}  // namespace duckdb::lake
