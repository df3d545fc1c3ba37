#include "predicates.hpp"

#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <set>

#include "literals.hpp"
#include "paths.hpp"

namespace duckdb::lake {
namespace {

constexpr int32_t kNoOperator = 0;

Translation IfMade(paimon::Result<paimon::Predicate> result) {
  return result.ok() ? Translation(std::move(result).value()) : std::nullopt;
}

Translation Negated(const Translation& exact) {
  return exact ? IfMade(exact->Not()) : std::nullopt;
}

int32_t OperatorOf(ExpressionType type) {
  static const std::map<ExpressionType, int32_t> kOperators{
      {ExpressionType::COMPARE_EQUAL, PAIMON_OP_EQUAL},
      {ExpressionType::COMPARE_NOTEQUAL, PAIMON_OP_NOT_EQUAL},
      {ExpressionType::COMPARE_LESSTHAN, PAIMON_OP_LESS},
      {ExpressionType::COMPARE_LESSTHANOREQUALTO, PAIMON_OP_LESS_OR_EQUAL},
      {ExpressionType::COMPARE_GREATERTHAN, PAIMON_OP_GREATER},
      {ExpressionType::COMPARE_GREATERTHANOREQUALTO, PAIMON_OP_GREATER_OR_EQUAL},
      {ExpressionType::COMPARE_IN, PAIMON_OP_IN},
      {ExpressionType::COMPARE_NOT_IN, PAIMON_OP_NOT_IN},
      {ExpressionType::OPERATOR_IS_NULL, PAIMON_OP_IS_NULL},
      {ExpressionType::OPERATOR_IS_NOT_NULL, PAIMON_OP_IS_NOT_NULL}};
  return kOperators.count(type) ? kOperators.at(type) : kNoOperator;
}

int32_t OperatorOf(const std::string& function, const Value& operand) {
  if (operand.IsNull() || operand.type().id() != LogicalTypeId::VARCHAR) return kNoOperator;
  // DuckDB turns simple LIKE patterns into these.
  if (function == "prefix" || function == "starts_with") return PAIMON_OP_STARTS_WITH;
  if (function == "suffix" || function == "ends_with") return PAIMON_OP_ENDS_WITH;
  if (function == "contains") return PAIMON_OP_CONTAINS;
  // In Paimon's patterns, `_` matches no line break and `\` escapes.
  const bool plain = StringValue::Get(operand).find_first_of("_\\") == std::string::npos;
  return function == "~~" && plain ? PAIMON_OP_LIKE : kNoOperator;
}

// The path to the items among which a function seeks its second operand, or null.
const char* SearchedBy(const std::string& function, const LogicalType& container) {
  static const std::set<std::string> kOfLists{"contains", "list_contains", "list_has",
                                              "array_contains", "array_has"};
  if (container.id() == LogicalTypeId::LIST && kOfLists.count(function)) return "[*]";
  const bool seeks_key = function == "contains" || function == "map_contains";
  return container.id() == LogicalTypeId::MAP && seeks_key ? "[*].key" : nullptr;
}

std::optional<paimon::Literals> LiteralsOf(const vector<Value>& values) {
  paimon::Literals literals;
  for (const Value& value : values) {
    if (!AppendLiteral(value, literals)) return std::nullopt;
  }
  return literals;
}

const Value* ConstantOf(const Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return nullptr;
  return &expression.Cast<BoundConstantExpression>().GetValue();
}

}  // namespace

shared_ptr<DynamicFilterData> BoundOf(const Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
  const auto& call = expression.Cast<BoundFunctionExpression>();
  if (call.Function().GetName() != DynamicFilterScalarFun::NAME || !call.BindInfo()) return nullptr;
  return call.BindInfo()->Cast<DynamicFilterFunctionData>().filter_data;
}

bool Predicates::Add(Translation part) {
  if (part) parts_.push_back(std::move(*part));
  return part.has_value();
}

Translation Predicates::Combine(int32_t op) const {
  if (parts_.empty()) return std::nullopt;
  std::vector<const paimon::Predicate*> children;
  for (const paimon::Predicate& part : parts_) children.push_back(&part);
  return Take(paimon::Predicate::Compound(op, children));
}

Translation Translator::Exactly(const Expression& expression) const {
  return IfAccepted(Visit(expression, /*exact=*/true));
}

Translation Translator::Loosely(const Expression& expression) const {
  return IfAccepted(Visit(expression, /*exact=*/false));
}

Translation Translator::Compare(int32_t op, const Value& value) const {
  if (value.IsNull()) return std::nullopt;
  return IfAccepted(Leaf(op, BoundReferenceExpression(value.type(), 0), {value}, /*exact=*/true));
}

Translation Translator::IfAccepted(Translation translation) const {
  return translation && source_.Accepts(*translation) ? std::move(translation) : std::nullopt;
}

Translation Translator::Visit(const Expression& expression, bool exact) const {
  const ExpressionType type = expression.GetExpressionType();
  switch (expression.GetExpressionClass()) {
    case ExpressionClass::BOUND_REF:
      return Leaf(PAIMON_OP_EQUAL, expression, {Value::BOOLEAN(true)}, exact);
    case ExpressionClass::BOUND_CONJUNCTION:
      return Junction(type == ExpressionType::CONJUNCTION_AND ? PAIMON_OP_AND : PAIMON_OP_OR,
                      expression.Cast<BoundConjunctionExpression>().GetChildren(), exact);
    case ExpressionClass::BOUND_OPERATOR: {
      const auto& operands = expression.Cast<BoundOperatorExpression>().GetChildren();
      // Under a NOT, a looser test would turn into a stricter one.
      if (type == ExpressionType::OPERATOR_NOT) return Negated(Visit(*operands[0], /*exact=*/true));
      if (type == ExpressionType::OPERATOR_COALESCE) {
        return Leaf(PAIMON_OP_EQUAL, expression, {Value::BOOLEAN(true)}, exact);
      }
      if (OperatorOf(type) == kNoOperator) return std::nullopt;
      vector<Value> values;
      for (idx_t i = 1; i < operands.size(); i++) {
        if (!ConstantOf(*operands[i])) return std::nullopt;
        values.push_back(*ConstantOf(*operands[i]));
      }
      return Leaf(OperatorOf(type), *operands[0], values, exact);
    }
    case ExpressionClass::BOUND_FUNCTION:
      if (const auto wrapped = ExpressionFilter::GetOptionalFilterChild(expression)) {
        return exact ? std::nullopt : Visit(*wrapped, exact);
      }
      if (const auto bound = BoundOf(expression)) {
        if (exact || !bound->initialized) return std::nullopt;
        const auto& operands = expression.Cast<BoundFunctionExpression>().GetChildren();
        return Visit(*bound->ToExpression(*operands[0]), exact);
      }
      return Function(expression.Cast<BoundFunctionExpression>(), exact);
    default:
      return std::nullopt;
  }
}

Translation Translator::Junction(int32_t op, const vector<unique_ptr<Expression>>& parts,
                                 bool exact) const {
  Predicates translated;
  for (const auto& part : parts) {
    if (!translated.Add(Visit(*part, exact)) && (exact || op == PAIMON_OP_OR)) return std::nullopt;
  }
  return translated.Combine(op);
}

Translation Translator::Function(const BoundFunctionExpression& call, bool exact) const {
  const auto& operands = call.GetChildren();
  const auto compare = [&](ExpressionType type, const Expression& left, const Expression& right) {
    if (ConstantOf(right)) return Leaf(OperatorOf(type), left, {*ConstantOf(right)}, exact);
    if (!ConstantOf(left)) return Translation();
    return Leaf(OperatorOf(FlipComparisonExpression(type)), right, {*ConstantOf(left)}, exact);
  };
  const ExpressionType type = call.GetExpressionType();
  if (OperatorOf(type) != kNoOperator && operands.size() == 2) {
    return compare(type, *operands[0], *operands[1]);
  }
  if (type == ExpressionType::COMPARE_BETWEEN) {
    using Between = BoundBetweenExpression;
    const Expression& input = Between::Input(call);
    const auto from = compare(Between::LowerComparisonType(call), input, Between::LowerBound(call));
    const auto to = compare(Between::UpperComparisonType(call), input, Between::UpperBound(call));
    return from && to ? IfMade(from->And(*to)) : std::nullopt;
  }

  const Value* operand = operands.size() == 2 ? ConstantOf(*operands[1]) : nullptr;
  if (!operand) return std::nullopt;
  const std::string& name = call.Function().GetName().GetIdentifierName();
  if (const char* items = SearchedBy(name, operands[0]->GetReturnType()); items) {
    if (operand->IsNull()) return std::nullopt;
    return PathLeaf(PAIMON_OP_EQUAL, *operands[0], items, {*operand});
  }
  if (name == "!~~") {
    return Negated(Leaf(OperatorOf("~~", *operand), *operands[0], {*operand}, /*exact=*/true));
  }
  return Leaf(OperatorOf(name, *operand), *operands[0], {*operand}, exact);
}

Translation Translator::Leaf(int32_t op, const Expression& subject, const vector<Value>& values,
                             bool exact) const {
  // To DuckDB, a VARIANT's own null is NULL too.
  if (op == kNoOperator || subject.GetReturnType().id() == LogicalTypeId::VARIANT) {
    return std::nullopt;
  }
  if (subject.GetExpressionType() != ExpressionType::OPERATOR_COALESCE) {
    return PathLeaf(op, subject, "", values);
  }
  return exact ? std::nullopt : VariantLeaf(op, subject.Cast<BoundOperatorExpression>(), values);
}

Translation Translator::PathLeaf(int32_t op, const Expression& subject, const std::string& more,
                                 const vector<Value>& values) const {
  const Extraction way(subject);
  const Column* column = ColumnOf(*way.root);
  const auto literals = LiteralsOf(values);
  if (!column || !column->testable || !literals) return std::nullopt;
  if (way.path + more == "$") return IfMade(paimon::Predicate::Leaf(op, column->name, *literals));
  return IfMade(paimon::Predicate::PathLeaf(op, {column->name, way.path + more}, *literals));
}

// A cast of a path has become its matching values, or else a cast of the others, which all pass.
Translation Translator::VariantLeaf(int32_t op, const BoundOperatorExpression& either,
                                    const vector<Value>& values) const {
  const auto& sides = either.GetChildren();
  if (sides.size() != 2 || !BoundCastExpression::IsCast(*sides[1])) return std::nullopt;
  const Column* matching = ColumnOf(*sides[0]);
  const Column* others =
      ColumnOf(BoundCastExpression::Child(sides[1]->Cast<BoundFunctionExpression>()));
  const auto literals = LiteralsOf(values);
  if (!matching || !matching->path || !others || !others->path || !literals) return std::nullopt;
  const auto passes = IfMade(paimon::Predicate::PathLeaf(op, *matching->path, *literals));
  const auto is_other = IfMade(paimon::Predicate::PathLeaf(PAIMON_OP_IS_NOT_NULL, *others->path));
  return passes && is_other ? IfMade(passes->Or(*is_other)) : std::nullopt;
}

const Column* Translator::ColumnOf(const Expression& expression) const {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_REF) return nullptr;
  return only_ ? only_ : &source_.column(expression.Cast<BoundReferenceExpression>().Index());
}

}  // namespace duckdb::lake
