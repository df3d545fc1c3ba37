// Runs a bound scan.
#pragma once

#include <duckdb/function/table_function.hpp>

namespace duckdb::lake {

void AddScanCallbacks(TableFunction& function);

}  // namespace duckdb::lake
