// paimon_vector_search and paimon_text_search.
#pragma once

#include <duckdb/function/table_function.hpp>

namespace duckdb::lake {

// They share the runtime and the queries of `scan`.
std::vector<TableFunction> SearchFunctions(const TableFunction& scan);

}  // namespace duckdb::lake
