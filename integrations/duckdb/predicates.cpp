#include "predicates.hpp"

#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>

#include "literals.hpp"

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
  return IfAccepted(Leaf(op, BoundReferenceExpression(value.type(), 0), {value}));
}

Translation Translator::IfAccepted(Translation translation) const {
  return translation && source_.Accepts(*translation) ? std::move(translation) : std::nullopt;
}

Translation Translator::Visit(const Expression& expression, bool exact) const {
  const ExpressionType type = expression.GetExpressionType();
  switch (expression.GetExpressionClass()) {
    case ExpressionClass::BOUND_REF:
      return Leaf(PAIMON_OP_EQUAL, expression, {Value::BOOLEAN(true)});
    case ExpressionClass::BOUND_CONJUNCTION:
      return Junction(type == ExpressionType::CONJUNCTION_AND ? PAIMON_OP_AND : PAIMON_OP_OR,
                      expression.Cast<BoundConjunctionExpression>().GetChildren(), exact);
    case ExpressionClass::BOUND_OPERATOR: {
      const auto& operands = expression.Cast<BoundOperatorExpression>().GetChildren();
      // Under a NOT, a looser test would turn into a stricter one.
      if (type == ExpressionType::OPERATOR_NOT) return Negated(Visit(*operands[0], /*exact=*/true));
      if (OperatorOf(type) == kNoOperator) return std::nullopt;
      vector<Value> values;
      for (idx_t i = 1; i < operands.size(); i++) {
        if (!ConstantOf(*operands[i])) return std::nullopt;
        values.push_back(*ConstantOf(*operands[i]));
      }
      return Leaf(OperatorOf(type), *operands[0], values);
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
      return Function(expression.Cast<BoundFunctionExpression>());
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

Translation Translator::Function(const BoundFunctionExpression& call) const {
  const auto& operands = call.GetChildren();
  const auto compare = [&](ExpressionType type, const Expression& left, const Expression& right) {
    if (ConstantOf(right)) return Leaf(OperatorOf(type), left, {*ConstantOf(right)});
    if (!ConstantOf(left)) return Translation();
    return Leaf(OperatorOf(FlipComparisonExpression(type)), right, {*ConstantOf(left)});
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
  if (name == "!~~") return Negated(Leaf(OperatorOf("~~", *operand), *operands[0], {*operand}));
  return Leaf(OperatorOf(name, *operand), *operands[0], {*operand});
}

Translation Translator::Leaf(int32_t op, const Expression& subject,
                             const vector<Value>& values) const {
  vector<StructExtractPathEntry> fields;
  const Expression& root = PeelStructExtractPath(subject, fields);
  if (op == kNoOperator || root.GetExpressionClass() != ExpressionClass::BOUND_REF) {
    return std::nullopt;
  }
  const Column& column =
      only_ ? *only_ : source_.columns[root.Cast<BoundReferenceExpression>().Index()];
  if (!column.testable) return std::nullopt;
  std::vector<std::string> path{column.name};
  for (const auto& field : fields) path.push_back(field.child_name.GetIdentifierName());

  paimon::Literals literals;
  for (const Value& value : values) {
    if (!AppendLiteral(value, literals)) return std::nullopt;
  }
  return IfMade(paimon::Predicate::Leaf(op, path, literals));
}

}  // namespace duckdb::lake
