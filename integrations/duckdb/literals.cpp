#include "literals.hpp"

namespace duckdb::lake {

bool AppendLiteral(const Value& value, paimon::Literals& literals) {
  if (value.IsNull()) return literals.Null().status().ok();
  const auto timestamp = [&](int64_t per_second) {
    const auto ticks = value.GetValueUnsafe<int64_t>();
    literals.Timestamp(ticks / per_second, ticks % per_second * (1'000'000'000 / per_second));
  };
  switch (value.type().id()) {
    case LogicalTypeId::BOOLEAN:
      literals.Bool(BooleanValue::Get(value));
      break;
    case LogicalTypeId::TINYINT:
    case LogicalTypeId::SMALLINT:
    case LogicalTypeId::INTEGER:
    case LogicalTypeId::BIGINT:
      literals.Int(value.GetValue<int64_t>());
      break;
    case LogicalTypeId::FLOAT:
    case LogicalTypeId::DOUBLE:
      // DuckDB's two zeros are equal, and Paimon's are not.
      if (value.GetValue<double>() == 0) return false;
      literals.Double(value.GetValue<double>());
      break;
    case LogicalTypeId::DECIMAL: {
      const hugeint_t unscaled = IntegralValue::Get(value);
      literals.Decimal(unscaled.upper, unscaled.lower, DecimalType::GetScale(value.type()));
      break;
    }
    case LogicalTypeId::VARCHAR:
      literals.String(StringValue::Get(value));
      break;
    case LogicalTypeId::BLOB:
      literals.Binary(StringValue::Get(value));
      break;
    case LogicalTypeId::DATE:
      literals.Date(value.GetValueUnsafe<int32_t>());
      break;
    case LogicalTypeId::TIME:
      literals.Time(value.GetValueUnsafe<int64_t>() * 1000);
      break;
    case LogicalTypeId::TIMESTAMP_MS:
      timestamp(1000);
      break;
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      timestamp(1'000'000);
      break;
    case LogicalTypeId::TIMESTAMP_NS:
    case LogicalTypeId::TIMESTAMP_TZ_NS:
      timestamp(1'000'000'000);
      break;
    default:
      return false;
  }
  return literals.status().ok();
}

}  // namespace duckdb::lake
