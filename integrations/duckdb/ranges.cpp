#include "ranges.hpp"

#include <duckdb/planner/filter/expression_filter.hpp>

namespace duckdb::lake {
namespace {

// The value nearest to `from` that `rules_out(from, value)` does not cover, or else `to`.
template <class T, class RulesOut>
T FirstPossible(T from, T to, RulesOut rules_out) {
  if (!rules_out(from, from)) return from;
  T excluded = from;
  while (true) {
    const auto step = static_cast<T>((hugeint_t(to) - hugeint_t(excluded)) / hugeint_t(2));
    if (step == 0) return to;
    const T middle = excluded + step;
    (rules_out(excluded, middle) ? excluded : to) = middle;
  }
}

template <class T>
Range Bisect(ClientContext& context, const Expression& filter, const BaseStatistics& column) {
  auto probe = BaseStatistics::CreateUnknown(column.GetType());
  probe.Set(StatsInfo::CANNOT_HAVE_NULL_VALUES);
  const auto rules_out = [&](T one, T other) {
    NumericStats::SetMin<T>(probe, std::min(one, other));
    NumericStats::SetMax<T>(probe, std::max(one, other));
    const auto verdict = ExpressionFilter::CheckExpressionStatistics(&context, filter, probe);
    return verdict == FilterPropagateResult::FILTER_ALWAYS_FALSE ||
           verdict == FilterPropagateResult::FILTER_FALSE_OR_NULL;
  };
  const bool known = NumericStats::HasMinMax(column);
  const T min = known ? NumericStats::GetMin<T>(column) : std::numeric_limits<T>::min();
  const T max = known ? NumericStats::GetMax<T>(column) : std::numeric_limits<T>::max();
  const T lowest = FirstPossible(min, max, rules_out);
  const T highest = FirstPossible(max, lowest, rules_out);
  NumericStats::SetMin<T>(probe, lowest);
  NumericStats::SetMax<T>(probe, highest);
  return {lowest == min ? Value() : NumericStats::Min(probe),
          highest == max ? Value() : NumericStats::Max(probe)};
}

}  // namespace

Range RangeOf(ClientContext& context, const Expression& filter, const BaseStatistics& column) {
  const PhysicalType type = column.GetType().InternalType();
  if (type != PhysicalType::INT32 && type != PhysicalType::INT64) return Range();
  try {
    return type == PhysicalType::INT32 ? Bisect<int32_t>(context, filter, column)
                                       : Bisect<int64_t>(context, filter, column);
  } catch (const Exception&) {
    return Range();  // The filter failed on a value that no row need have.
  }
}

}  // namespace duckdb::lake
