#include "vectors.hpp"

#include <duckdb/common/types/arrow_aux_data.hpp>

namespace duckdb::lake {

LogicalType TypeOf(ClientContext& context, ArrowSchema& schema) {
  return ArrowType::GetArrowLogicalType(context, schema)->GetDuckType(/*use_dictionary=*/true);
}

Converter::Converter(ClientContext& context, ArrowSchema& schema)
    : type_(ArrowType::GetArrowLogicalType(context, schema)), state_(context) {}

void Converter::Convert(const Batch& owner, ArrowArray& array, idx_t first, idx_t count,
                        Vector& out) {
  state_.owned_data = owner;
  ArrowToDuckDBConversion::SetValidityMask(out, array, first, count, 0, -1);
  ArrowToDuckDBConversion::ColumnArrowToDuckDB(out, array, first, state_, count, *type_);
  state_.Reset();
  FlatVector::SetSize(out, count);
  if (owner) out.AddAuxiliaryData(make_uniq<ArrowAuxiliaryData>(owner));
}

}  // namespace duckdb::lake
