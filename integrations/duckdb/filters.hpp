// Decides who applies each of a scan's filters, and how.
#pragma once

#include <duckdb/function/table_function.hpp>
#include <duckdb/planner/filter/table_filter_functions.hpp>

#include "predicates.hpp"

namespace duckdb::lake {

// A test that libpaimon cannot make, so the scan makes it on the rows that it is given.
struct Leftover {
  column_t column;
  unique_ptr<Expression> test;
};

class Filters {
 public:
  // Unless `push`, all filters that must hold become leftovers.
  Filters(ClientContext& context, Selection& selection, const TableFunctionInitInput& input,
          bool push);

  // Gives the read what libpaimon can apply. It must project the leftovers' columns.
  paimon::Read Finish(paimon::ReadContextBuilder& builder,
                      const vector<std::string>& projection) const;

  // Tells the running streams if a top-N has found a better bound. Any thread may call it.
  void Tighten(const paimon::Read& read);

  vector<Leftover> leftovers;

 private:
  // `test` compares the column with `shared`, which the top-N keeps up to date.
  struct Bound {
    const Column& column;
    const Expression& test;
    shared_ptr<DynamicFilterData> shared;
    Value known;
  };

  void Add(column_t column, const Expression& test);
  void AddRequired(column_t column, const Expression& test);
  void AddOptional(column_t column, const Expression& wrapper);
  void AddWithheld(const Expression& test);
  void Approximate(column_t column, const Expression& test, bool test_rows);

  ClientContext& context_;
  Selection& selection_;
  const bool push_;
  Predicates required_;
  // These only save work, so libpaimon may drop them when they do not pay.
  Predicates optional_;
  std::vector<std::pair<const Column*, unique_ptr<Expression>>> host_tests_;
  std::vector<Bound> bounds_;
  std::mutex tightening_;
};

}  // namespace duckdb::lake
