// DuckDB's expressions as libpaimon's predicates.
#pragma once

#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/filter/table_filter_functions.hpp>
#include <optional>

#include "source.hpp"

namespace duckdb::lake {

// Empty where there is no predicate, which is to keep every row.
using Translation = std::optional<paimon::Predicate>;

// The bound of a top-N, if the expression is a comparison with one.
shared_ptr<DynamicFilterData> BoundOf(const Expression& expression);

class Predicates {
 public:
  // Whether there was one to add.
  bool Add(Translation part);

  Translation All() const { return Combine(PAIMON_OP_AND); }
  Translation Combine(int32_t op) const;

 private:
  std::vector<paimon::Predicate> parts_;
};

class Translator {
 public:
  // References are positions among the source's columns, unless all mean the `only` one.
  explicit Translator(const Source& source, const Column* only = nullptr)
      : source_(source), only_(only) {}

  // Keeps the very rows that the expression keeps.
  Translation Exactly(const Expression& expression) const;
  // Keeps at least those rows.
  Translation Loosely(const Expression& expression) const;
  // Compares the only column, unless the value is NULL.
  Translation Compare(int32_t op, const Value& value) const;

 private:
  Translation IfAccepted(Translation translation) const;
  Translation Visit(const Expression& expression, bool exact) const;
  Translation Junction(int32_t op, const vector<unique_ptr<Expression>>& parts, bool exact) const;
  Translation Function(const BoundFunctionExpression& call, bool exact) const;
  Translation Leaf(int32_t op, const Expression& subject, const vector<Value>& values,
                   bool exact) const;
  // `more` goes on with the subject's path.
  Translation PathLeaf(int32_t op, const Expression& subject, const std::string& more,
                       const vector<Value>& values) const;
  Translation VariantLeaf(int32_t op, const BoundOperatorExpression& either,
                          const vector<Value>& values) const;
  // Null unless the expression is a reference.
  const Column* ColumnOf(const Expression& expression) const;

  const Source& source_;
  const Column* only_;
};

}  // namespace duckdb::lake
