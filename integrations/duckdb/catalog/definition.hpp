// CREATE TABLE in Paimon's terms.
#pragma once

#include <duckdb/parser/parsed_data/create_table_info.hpp>

#include "../errors.hpp"

namespace duckdb::lake {

paimon::TableDefinition DefinitionOf(ClientContext& context, const CreateTableInfo& info);

// The narrowest of Paimon's types that holds the values, as SQL text.
std::string PaimonTypeOf(const LogicalType& type);

// A column's default as Paimon stores it. NULL is none.
std::optional<std::string> DefaultTextOf(ClientContext& context, const ParsedExpression& expression,
                                         const LogicalType& type);

// The reverse, or NULL if DuckDB might read the text otherwise than Paimon. The writer then fills
// the default in.
Value DefaultValueOf(std::string text, const LogicalType& type);

}  // namespace duckdb::lake
