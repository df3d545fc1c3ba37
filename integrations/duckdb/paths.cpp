#include "paths.hpp"

#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/function/scalar/variant_utils.hpp>
#include <duckdb/main/config.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <set>

#include "binding.hpp"
#include "catalog/definition.hpp"

namespace duckdb::lake {
namespace {

std::string NameStep(const std::string& name) {
  // The path is a C string.
  if (name.find('\0') != std::string::npos) return "";
  return "['" + StringUtil::Replace(name, "'", "''") + "']";
}

// What a call takes out of its first operand. Empty if it is no such call.
std::string StepOf(const BoundFunctionExpression& call) {
  const auto& operands = call.GetChildren();
  if (operands.size() != 2) return "";
  const LogicalType& container = operands[0]->GetReturnType();
  const std::string& name = call.Function().GetName().GetIdentifierName();
  idx_t field;
  if (container.id() == LogicalTypeId::STRUCT && TryGetStructExtractChildIndex(call, field)) {
    return NameStep(StructType::GetChildName(container, field).GetIdentifierName());
  }
  if (name == "variant_extract" && call.BindInfo()) {
    const VariantPathComponent& step = call.BindInfo()->Cast<VariantExtractBindData>().component;
    if (step.lookup_mode == VariantChildLookupMode::BY_KEY) return NameStep(step.key);
    return "[" + std::to_string(step.index) + "]";
  }
  if (operands[1]->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return "";
  const Value& key = operands[1]->Cast<BoundConstantExpression>().GetValue();
  if (key.IsNull()) return "";
  if (container.id() == LogicalTypeId::MAP && name == "map_extract_value") {
    const bool is_spelled_alike = key.type().IsIntegral() || key.type() == LogicalType::VARCHAR;
    return is_spelled_alike ? NameStep(key.ToString()) : "";
  }
  if (container.id() == LogicalTypeId::LIST && key.type() == LogicalType::BIGINT &&
      (name == "array_extract" || name == "list_extract" || name == "list_element")) {
    const int64_t from_one = BigIntValue::Get(key);
    return from_one > 0 ? "[" + std::to_string(from_one - 1) + "]" : "";
  }
  return "";
}

// Those in which a VARIANT's value means the same to DuckDB and to libpaimon.
bool HasMatchingValues(const LogicalType& type) {
  using Id = LogicalTypeId;
  static const std::set<Id> kIds{Id::BOOLEAN, Id::TINYINT, Id::SMALLINT, Id::INTEGER,
                                 Id::BIGINT,  Id::FLOAT,   Id::DOUBLE,   Id::DECIMAL,
                                 Id::VARCHAR, Id::DATE,    Id::TIMESTAMP};
  if (type.id() == Id::VARCHAR && !StringType::GetCollation(type).empty()) return false;
  return kIds.count(type.id()) && !type.HasAlias();
}

bool PassesColumnsOn(const LogicalOperator& step) {
  using Type = LogicalOperatorType;
  static const std::set<Type> kTypes{Type::LOGICAL_FILTER,   Type::LOGICAL_COMPARISON_JOIN,
                                     Type::LOGICAL_ANY_JOIN, Type::LOGICAL_CROSS_PRODUCT,
                                     Type::LOGICAL_LIMIT,    Type::LOGICAL_ORDER_BY};
  return kTypes.count(step.type) && !step.HasProjectionMap();
}

// A path into the column that the plan knows as `binding`, once the column's name is found.
struct WantedPath {
  ColumnBinding binding;
  paimon::ColumnPath path;
  LogicalType type;
};

unique_ptr<Expression> AddToInput(LogicalOperator& step, WantedPath wanted);

unique_ptr<Expression> AddToScan(LogicalGet& get, WantedPath wanted) {
  if (!IsOurScan(get.function) || !get.projection_ids.empty()) return nullptr;
  const ColumnIndex whole = get.GetColumnIndex(wanted.binding);
  if (whole.IsVirtualColumn()) return nullptr;
  Source& source = get.bind_data->Cast<Binding>().source();
  wanted.path.column = source.column(whole.GetPrimaryIndex()).name;
  // It may be past one of libpaimon's limits.
  const auto trial =
      paimon::ReadContextBuilder(source.table).AddProjectedPath("", wanted.path).Finish();
  if (!trial.ok()) return nullptr;

  const column_t id = source.PathColumn(wanted.path, wanted.type);
  const Identifier name(source.column(id).name);
  get.virtual_columns[id] = TableColumn(name, wanted.type);
  const auto& ids = get.GetColumnIds();
  const idx_t place = std::find(ids.begin(), ids.end(), ColumnIndex(id)) - ids.begin();
  if (place == ids.size()) get.AddColumnId(id);
  const ColumnBinding added(get.table_index, ProjectionIndex(place));
  return make_uniq<BoundColumnRefExpression>(name, wanted.type, added);
}

// A reference to the path among the step's columns. Null unless the column is a scan's of ours.
unique_ptr<Expression> AddToOutput(LogicalOperator& step, WantedPath wanted) {
  if (step.type == LogicalOperatorType::LOGICAL_GET) {
    auto& get = step.Cast<LogicalGet>();
    return get.table_index == wanted.binding.table_index ? AddToScan(get, wanted) : nullptr;
  }
  if (step.type != LogicalOperatorType::LOGICAL_PROJECTION) {
    return PassesColumnsOn(step) ? AddToInput(step, wanted) : nullptr;
  }
  auto& projection = step.Cast<LogicalProjection>();
  if (projection.table_index != wanted.binding.table_index) return nullptr;
  const Expression& passed = *projection.expressions[wanted.binding.column_index];
  if (passed.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return nullptr;
  wanted.binding = passed.Cast<BoundColumnRefExpression>().Binding();
  auto below = AddToInput(step, wanted);
  if (!below) return nullptr;
  const ColumnBinding added(projection.table_index, ProjectionIndex(projection.expressions.size()));
  projection.expressions.push_back(std::move(below));
  return make_uniq<BoundColumnRefExpression>(wanted.type, added);
}

unique_ptr<Expression> AddToInput(LogicalOperator& step, WantedPath wanted) {
  for (auto& child : step.children) {
    if (auto added = AddToOutput(*child, wanted)) return added;
  }
  return nullptr;
}

// Null unless the expression is a path into a VARIANT of one of our scans.
unique_ptr<Expression> Scanned(LogicalOperator& step, const Expression& expression,
                               const LogicalType& type, int32_t conversion) {
  if (expression.GetReturnType().id() != LogicalTypeId::VARIANT) return nullptr;
  const Extraction way(expression);
  if (!way.enters_variant || way.root->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) {
    return nullptr;
  }
  const auto& column = way.root->Cast<BoundColumnRefExpression>();
  const LogicalType result = conversion == PAIMON_VARIANT_OTHERS ? LogicalType::VARIANT() : type;
  return AddToInput(step,
                    {column.Binding(), {"", way.path, PaimonTypeOf(type), conversion}, result});
}

// DuckDB casts by rules of its own, so libpaimon converts only the values that need no cast.
unique_ptr<Expression> ScannedCast(LogicalOperator& step, unique_ptr<Expression>& cast) {
  const LogicalType type = cast->GetReturnType();
  if (!BoundCastExpression::IsCast(*cast) || !HasMatchingValues(type)) return nullptr;
  auto& operand = BoundCastExpression::ChildMutable(cast->Cast<BoundFunctionExpression>());
  auto matching = Scanned(step, *operand, type, PAIMON_VARIANT_MATCHING);
  auto others = matching ? Scanned(step, *operand, type, PAIMON_VARIANT_OTHERS) : nullptr;
  if (!others) return nullptr;
  operand = std::move(others);
  auto either = make_uniq<BoundOperatorExpression>(ExpressionType::OPERATOR_COALESCE, type);
  either->GetChildrenMutable().push_back(std::move(matching));
  either->GetChildrenMutable().push_back(std::move(cast));
  return std::move(either);
}

// Gives whether it replaced any.
bool ReplacePaths(LogicalOperator& step, unique_ptr<Expression>& expression) {
  const Identifier alias = expression->GetAlias();
  auto scanned = ScannedCast(step, expression);
  if (!scanned) {
    scanned = Scanned(step, *expression, LogicalType::VARIANT(), PAIMON_VARIANT_TRY_CAST);
  }
  if (scanned) {
    expression = std::move(scanned);
    if (!alias.empty()) expression->SetAlias(alias);
    return true;
  }
  bool replaced = false;
  ExpressionIterator::EnumerateChildren(
      *expression, [&](unique_ptr<Expression>& child) { replaced |= ReplacePaths(step, child); });
  return replaced;
}

bool ReplacePaths(LogicalOperator& step) {
  using Type = LogicalOperatorType;
  // These know their input's columns by position.
  if (step.type == Type::LOGICAL_DELETE || step.type == Type::LOGICAL_UPDATE ||
      step.type == Type::LOGICAL_MERGE_INTO) {
    return false;
  }
  bool replaced = false;
  // A sort may be the last step, whose columns are the result's.
  if (step.type == Type::LOGICAL_PROJECTION || step.type == Type::LOGICAL_AGGREGATE_AND_GROUP_BY ||
      (PassesColumnsOn(step) && step.type != Type::LOGICAL_ORDER_BY &&
       step.type != Type::LOGICAL_LIMIT)) {
    LogicalOperatorVisitor::EnumerateExpressions(
        step, [&](unique_ptr<Expression>* one) { replaced |= ReplacePaths(step, *one); });
  }
  for (auto& child : step.children) replaced |= ReplacePaths(*child);
  return replaced;
}

void PushPathsDown(OptimizerExtensionInput&, unique_ptr<LogicalOperator>& plan) {
  if (ReplacePaths(*plan)) plan->ResolveOperatorTypes();
}

}  // namespace

Extraction::Extraction(const Expression& expression) : root(&expression) {
  while (root->GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
    const auto& call = root->Cast<BoundFunctionExpression>();
    const std::string step = StepOf(call);
    if (step.empty()) return;
    path.insert(1, step);
    root = call.GetChildren()[0].get();
    enters_variant |= root->GetReturnType().id() == LogicalTypeId::VARIANT;
  }
}

void AddPathPushdown(DatabaseInstance& database) {
  OptimizerExtension step;
  step.pre_optimize_function = PushPathsDown;
  OptimizerExtension::Register(DBConfig::GetConfig(database), step);
}

}  // namespace duckdb::lake
