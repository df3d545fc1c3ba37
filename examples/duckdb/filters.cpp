#include "filters.hpp"

#include <map>

namespace duck {
namespace {

using Expression = duckdb_v2_expression_handle;
using Translation = std::optional<paimon::Predicate>;

// DuckDB finds a child by walking all of them.
constexpr idx_t kMostChildren = 2000;

DUCKDB_V2_EXPRESSION_TYPE TypeOf(Expression expression) {
  return Get<DUCKDB_V2_EXPRESSION_TYPE>(duckdb_v2_expression_get_type, expression);
}

Translation IfMade(paimon::Result<paimon::Predicate> result) {
  return result.ok() ? Translation(std::move(result).value()) : std::nullopt;
}

// False if the expression is no constant that both sides compare alike.
bool Append(Expression expression, paimon::Literals& literals) {
  if (TypeOf(expression) != DUCKDB_V2_EXPRESSION_TYPE_VALUE_CONSTANT) return false;
  const auto owner = Make<Value>(duckdb_v2_expression_constant_get_value, expression);
  const auto value = owner.get();
  if (IsNull(owner)) return literals.Null().status().ok();

  const auto timestamp = [&](auto get, int64_t per_second) {
    const auto ticks = Get<int64_t>(get, value);
    literals.Timestamp(ticks / per_second, ticks % per_second * (1'000'000'000 / per_second));
  };
  const auto type = Make<Type>(duckdb_v2_value_get_logical_type, value);
  switch (Get<DUCKDB_V2_LOGICAL_TYPE_ID>(duckdb_v2_logical_type_get_id, type.get())) {
    case DUCKDB_V2_LOGICAL_TYPE_ID_BOOLEAN:
      literals.Bool(Get<bool>(duckdb_v2_value_get_bool, value));
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_TINYINT:
    case DUCKDB_V2_LOGICAL_TYPE_ID_SMALLINT:
    case DUCKDB_V2_LOGICAL_TYPE_ID_INTEGER:
    case DUCKDB_V2_LOGICAL_TYPE_ID_BIGINT:
      literals.Int(Get<int64_t>(duckdb_v2_value_get_bigint, value));
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_FLOAT:
    case DUCKDB_V2_LOGICAL_TYPE_ID_DOUBLE: {
      // DuckDB's two zeros are equal, and Paimon's are not.
      const auto number = Get<double>(duckdb_v2_value_get_double, value);
      if (number == 0) return false;
      literals.Double(number);
      break;
    }
    case DUCKDB_V2_LOGICAL_TYPE_ID_DECIMAL: {
      duckdb_v2_hugeint_t unscaled{};
      uint8_t precision = 0, scale = 0;
      Call(duckdb_v2_value_get_decimal, value, &unscaled, &precision, &scale);
      literals.Decimal(unscaled.upper, unscaled.lower, scale);
      break;
    }
    case DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR:
      literals.String(Text(owner));
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_BLOB:
      literals.Binary(Text(Get<duckdb_v2_str>(duckdb_v2_value_get_blob, value)));
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_DATE:
      literals.Date(Get<int32_t>(duckdb_v2_value_get_date, value));
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_TIME:
      literals.Time(Get<int64_t>(duckdb_v2_value_get_time, value) * 1000);
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_MS:
      timestamp(duckdb_v2_value_get_timestamp_ms, 1000);
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP:
      timestamp(duckdb_v2_value_get_timestamp, 1'000'000);
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ:
      timestamp(duckdb_v2_value_get_timestamp_tz, 1'000'000);
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_NS:
      timestamp(duckdb_v2_value_get_timestamp_ns, 1'000'000'000);
      break;
    case DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ_NS:
      timestamp(duckdb_v2_value_get_timestamp_tz_ns, 1'000'000'000);
      break;
    default:
      return false;
  }
  return literals.status().ok();
}

// The operator of a test whose first operand is the column, or 0.
int32_t LeafOperator(Expression expression) {
  static const std::map<DUCKDB_V2_EXPRESSION_TYPE, int32_t> kOperators{
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_EQUAL, PAIMON_OP_EQUAL},
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_NOTEQUAL, PAIMON_OP_NOT_EQUAL},
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_LESSTHAN, PAIMON_OP_LESS},
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_LESSTHANOREQUALTO, PAIMON_OP_LESS_OR_EQUAL},
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_GREATERTHAN, PAIMON_OP_GREATER},
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_GREATERTHANOREQUALTO, PAIMON_OP_GREATER_OR_EQUAL},
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_IN, PAIMON_OP_IN},
      {DUCKDB_V2_EXPRESSION_TYPE_COMPARE_NOT_IN, PAIMON_OP_NOT_IN},
      {DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_IS_NULL, PAIMON_OP_IS_NULL},
      {DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_IS_NOT_NULL, PAIMON_OP_IS_NOT_NULL}};
  // DuckDB turns simple LIKE patterns into these.
  static const std::map<std::string, int32_t> kFunctions{{"prefix", PAIMON_OP_STARTS_WITH},
                                                         {"starts_with", PAIMON_OP_STARTS_WITH},
                                                         {"suffix", PAIMON_OP_ENDS_WITH},
                                                         {"ends_with", PAIMON_OP_ENDS_WITH},
                                                         {"contains", PAIMON_OP_CONTAINS}};
  const auto find = [](const auto& map, const auto& key) {
    return map.count(key) ? map.at(key) : 0;
  };
  const auto type = TypeOf(expression);
  if (type != DUCKDB_V2_EXPRESSION_TYPE_BOUND_FUNCTION) return find(kOperators, type);
  const auto name = Get<duckdb_v2_str>(duckdb_v2_expression_function_get_name, expression);
  return find(kFunctions, Text(name));
}

class Translator {
 public:
  explicit Translator(const std::vector<std::string>& columns) : columns_(columns) {}

  // Under a NOT the result must be `exact`: a looser test would turn into a stricter one.
  Translation Visit(Expression expression, bool exact) const {
    const auto count = Get<idx_t>(duckdb_v2_expression_get_child_count, expression);
    if (count == 0 || count > kMostChildren) return std::nullopt;
    std::vector<Expression> children;
    for (idx_t i = 0; i < count; i++) {
      children.push_back(Get<Expression>(duckdb_v2_expression_get_child, expression, i));
    }

    switch (TypeOf(expression)) {
      case DUCKDB_V2_EXPRESSION_TYPE_CONJUNCTION_AND:
        return Junction(PAIMON_OP_AND, children, exact);
      case DUCKDB_V2_EXPRESSION_TYPE_CONJUNCTION_OR:
        return Junction(PAIMON_OP_OR, children, exact);
      case DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_NOT: {
        const auto operand = Visit(children[0], /*exact=*/true);
        return operand ? IfMade(operand->Not()) : std::nullopt;
      }
      case DUCKDB_V2_EXPRESSION_TYPE_COMPARE_BETWEEN: {
        // DuckDB also writes `a < x AND x < b` this way, and does not tell which ends are open.
        const auto from = Leaf(PAIMON_OP_GREATER_OR_EQUAL, {children[0], children[1]});
        const auto to = Leaf(PAIMON_OP_LESS_OR_EQUAL, {children[0], children[2]});
        return from && to && !exact ? IfMade(from->And(*to)) : std::nullopt;
      }
      default:
        return Leaf(LeafOperator(expression), children);
    }
  }

 private:
  Translation Junction(int32_t op, const std::vector<Expression>& children, bool exact) const {
    std::vector<paimon::Predicate> parts;
    for (Expression child : children) {
      if (auto part = Visit(child, exact)) {
        parts.push_back(std::move(*part));
      } else if (exact || op == PAIMON_OP_OR) {
        return std::nullopt;
      }
    }
    return IfMade(Combine(op, parts));
  }

  Translation Leaf(int32_t op, const std::vector<Expression>& operands) const {
    if (!op || TypeOf(operands[0]) != DUCKDB_V2_EXPRESSION_TYPE_BOUND_COLUMN_REF) {
      return std::nullopt;
    }
    paimon::Literals literals;
    for (size_t i = 1; i < operands.size(); i++) {
      if (!Append(operands[i], literals)) return std::nullopt;
    }
    const auto column = Get<idx_t>(duckdb_v2_expression_column_ref_get_index, operands[0]);
    return IfMade(paimon::Predicate::Leaf(op, columns_.at(column), literals));
  }

  const std::vector<std::string>& columns_;
};

}  // namespace

Translation Translate(Expression expression, const std::vector<std::string>& columns) {
  return Translator(columns).Visit(expression, /*exact=*/false);
}

paimon::Result<paimon::Predicate> Combine(int32_t op, const std::vector<paimon::Predicate>& parts) {
  std::vector<const paimon::Predicate*> children;
  for (const paimon::Predicate& part : parts) children.push_back(&part);
  return paimon::Predicate::Compound(op, children);
}

}  // namespace duck
