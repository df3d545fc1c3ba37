// Decides who applies each of a scan's filters, and how.
#pragma once

#include <duckdb/function/table_function.hpp>

#include "predicates.hpp"

namespace duckdb::lake {

// A test that libpaimon cannot make, so the scan makes it on the rows that it is given.
struct Leftover {
  column_t column;
  unique_ptr<Expression> test;
};

class Filters {
 public:
  Filters(const Source& source, const TableFunctionInitInput& input);

  void ApplyTo(paimon::ReadContextBuilder& read) const;

  vector<Leftover> leftovers;

 private:
  void Add(column_t column, const Expression& test);

  const Source& source_;
  Predicates predicates_;
};

}  // namespace duckdb::lake
