#include "row_ids.hpp"

#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <numeric>

#include "ranges.hpp"
#include "source.hpp"

namespace duckdb::lake {
namespace {

constexpr int64_t kRowsPerFile = int64_t{1} << 40;

// The operands of an IN that the filter implies.
const vector<unique_ptr<Expression>>* FindList(const Expression& filter) {
  if (const auto wrapped = ExpressionFilter::GetOptionalFilterChild(filter)) {
    return FindList(*wrapped);
  }
  if (filter.GetExpressionType() == ExpressionType::COMPARE_IN) {
    return &filter.Cast<BoundOperatorExpression>().GetChildren();
  }
  if (filter.GetExpressionType() != ExpressionType::CONJUNCTION_AND) return nullptr;
  for (const auto& part : filter.Cast<BoundConjunctionExpression>().GetChildren()) {
    if (const auto list = FindList(*part)) return list;
  }
  return nullptr;
}

}  // namespace

idx_t MostFetchedRows(ClientContext& context) {
  return Settings::Get<DynamicOrFilterThresholdSetting>(context);
}

int64_t RowIds::NumberOf(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = numbers_.try_emplace(path, paths_.size());
  if (added) paths_.push_back(path);
  if (entry->second >= INT64_MAX / kRowsPerFile) throw NotImplementedException("too many files");
  return entry->second;
}

void RowIds::Compute(const Vector& paths, const Vector& positions, idx_t count, Vector& out) {
  UnifiedVectorFormat runs;
  paths.ToUnifiedFormat(runs);
  const auto* position = FlatVector::GetData<int64_t>(positions);
  auto* ids = FlatVector::GetDataMutable<int64_t>(out);
  for (idx_t row = 0; row < count;) {
    const idx_t run = runs.sel->get_index(row);
    const int64_t first_id = NumberOf(runs.GetData<string_t>()[run].GetString()) * kRowsPerFile;
    for (; row < count && runs.sel->get_index(row) == run; row++) {
      ids[row] = first_id + position[row];
    }
  }
}

std::optional<vector<int64_t>> RowIds::WantedBy(ClientContext& context, const Expression& filter) {
  vector<int64_t> ids;
  if (const auto list = FindList(filter)) {
    for (idx_t i = 1; i < list->size(); i++) {
      ids.push_back(BigIntValue::Get((*list)[i]->Cast<BoundConstantExpression>().GetValue()));
    }
    std::sort(ids.begin(), ids.end());
    return ids;
  }
  // A join gives no list of keys that follow one another.
  const Range range = RangeOf(context, filter, BaseStatistics::CreateUnknown(kRowId.type));
  if (range.lowest.IsNull() || range.highest.IsNull()) return std::nullopt;
  const idx_t count = BigIntValue::Get(range.highest) - BigIntValue::Get(range.lowest) + 1;
  if (count > MostFetchedRows(context)) return std::nullopt;
  ids.resize(count);
  std::iota(ids.begin(), ids.end(), BigIntValue::Get(range.lowest));
  return ids;
}

paimon::BatchStream RowIds::Fetch(ClientContext& context, const paimon::Read& read,
                                  const paimon::Plan& plan, const vector<int64_t>& ids) {
  const vector<LogicalType> types{kFilePath.type, kRowIndex.type};
  DataChunk addresses;
  addresses.Initialize(context, types, ids.size());
  for (const int64_t id : ids) {
    const std::lock_guard lock(mutex_);
    addresses.data[0].Append(Value(paths_.at(id / kRowsPerFile)));
    addresses.data[1].Append(Value::BIGINT(id % kRowsPerFile));
  }
  paimon::UniqueSchema schema;
  paimon::UniqueArray array;
  ClientProperties format = context.GetClientProperties();
  ArrowConverter::ToArrowSchema(schema.get(), types, {kFilePath.name, kRowIndex.name}, format);
  ArrowConverter::ToArrowArray(addresses, array.get(), format, {});
  return Take(read.Fetch(plan.splits(), *schema, std::move(array)));
}

}  // namespace duckdb::lake
