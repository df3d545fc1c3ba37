// ALTER TABLE and COMMENT ON as Paimon's schema changes.
#pragma once

#include <duckdb/parser/parsed_data/alter_table_info.hpp>

#include "table.hpp"

namespace duckdb::lake {

// All of a transaction's alterations make one new schema.
void AlterTable(ClientContext& context, TableEntry& table, const AlterInfo& info);

}  // namespace duckdb::lake
