// What DuckDB's optimizer tells a scan, and what it learns of it.
#pragma once

#include <duckdb/function/table_function.hpp>

namespace duckdb::lake {

void AddOptimizerCallbacks(DatabaseInstance& database, TableFunction& function);

}  // namespace duckdb::lake
