// Chooses the scans whose rows DuckDB may find by their ids first, and fetch later.
#pragma once

#include <duckdb/function/table_function.hpp>

namespace duckdb::lake {

void AddLateMaterialization(DatabaseInstance& database, TableFunction& function);

}  // namespace duckdb::lake
