#include "statistics.hpp"

#include <duckdb/storage/storage_index.hpp>

#include "errors.hpp"

namespace duckdb::lake {
namespace {

// A part of the one row of statistics.
struct Part {
  Part operator[](idx_t place) const { return {*schema.children[place], *array.children[place]}; }

  Part Named(std::string_view name) const {
    for (int64_t i = 0; i < schema.n_children; i++) {
      if (schema.children[i]->name == name) return (*this)[i];
    }
    throw IOException("the statistics lack " + std::string(name));
  }

  Value Get(ClientContext& context) const {
    Vector vector(TypeOf(context, schema), 1);
    Converter::For(context, schema)->Convert(nullptr, array, 0, 1, vector);
    return vector.GetValue(0);
  }

  const ArrowSchema& schema;
  ArrowArray& array;
};

Part TopLevel(const paimon::UniqueSchema& schema, const paimon::UniqueArray& row,
              std::string_view name) {
  return Part{*schema, const_cast<ArrowArray&>(*row)}.Named(name);
}

}  // namespace

Statistics::Statistics(ClientContext& context, const paimon::Read& read, const paimon::Plan& plan)
    : context_(context) {
  auto facts = Take(read.GetStatistics(plan.splits()));
  schema_ = Take(facts.GetSchema());
  row_ = Take(facts.Next());
  const Value count = TopLevel(schema_, row_, "rows").Get(context);
  if (!count.IsNull()) rows = count.GetValue<idx_t>();
  rows_exact = BooleanValue::Get(TopLevel(schema_, row_, "rows_exact").Get(context));
}

Value Statistics::Fact(column_t column, std::string_view name) const {
  return TopLevel(schema_, row_, "columns")[column].Named(name).Get(context_);
}

bool Statistics::HasExactBounds(column_t column) const {
  return BooleanValue::Get(Fact(column, "min_exact")) &&
         BooleanValue::Get(Fact(column, "max_exact"));
}

unique_ptr<BaseStatistics> Statistics::Of(column_t column) const {
  if (IsVirtualColumn(column)) return nullptr;
  const Value min = Fact(column, "min"), max = Fact(column, "max");
  if (min.type().IsNested()) return nullptr;

  // It never says that all values are null: DuckDB would then expect the scan to skip an OFFSET.
  auto result = BaseStatistics::CreateUnknown(min.type()).ToUnique();
  if (const Value nulls = Fact(column, "nulls"); !nulls.IsNull() && BigIntValue::Get(nulls) == 0) {
    result->Set(StatsInfo::CANNOT_HAVE_NULL_VALUES);
  }
  if (const Value distinct = Fact(column, "distinct"); !distinct.IsNull()) {
    result->SetDistinctCount(distinct.GetValue<idx_t>());
  }
  if (min.IsNull() || max.IsNull()) return result;
  if (result->GetStatsType() == StatisticsType::NUMERIC_STATS) {
    NumericStats::SetMin(*result, min);
    NumericStats::SetMax(*result, max);
  } else if (result->GetStatsType() == StatisticsType::STRING_STATS) {
    const auto kind =
        HasExactBounds(column) ? StringStatsType::EXACT_STATS : StringStatsType::TRUNCATED_STATS;
    StringStats::SetMin(*result, string_t(StringValue::Get(min)), kind);
    StringStats::SetMax(*result, string_t(StringValue::Get(max)), kind);
  }
  return result;
}

unique_ptr<BaseStatistics> Statistics::GetColumnStatistics(const StorageIndex& column) {
  return Of(column.GetPrimaryIndex());
}

bool Statistics::MinMaxIsExact(const StorageIndex& column) {
  return HasExactBounds(column.GetPrimaryIndex());
}

}  // namespace duckdb::lake
