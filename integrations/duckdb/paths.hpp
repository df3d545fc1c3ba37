// Paths into columns: from DuckDB's expressions to libpaimon's text, and into the scan.
#pragma once

#include <duckdb/main/database.hpp>
#include <duckdb/planner/expression.hpp>

namespace duckdb::lake {

// An expression as a way into another, through structs, lists, maps and variants.
struct Extraction {
  explicit Extraction(const Expression& expression);

  const Expression* root;
  // Just "$" if the expression is the root.
  std::string path = "$";
  // Whether a step leads into a VARIANT.
  bool enters_variant = false;
};

// Makes each path into a VARIANT that a query uses a column of its scan.
void AddPathPushdown(DatabaseInstance& database);

}  // namespace duckdb::lake
