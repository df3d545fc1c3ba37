// A whole plan as DuckDB's chunks, on one thread.
#pragma once

#include "errors.hpp"
#include "vectors.hpp"

namespace duckdb::lake {

template <class Visit>
void ForEachChunk(ClientContext& context, const paimon::Read& read, const paimon::Plan& plan,
                  Visit visit) {
  const auto schema = Take(read.GetSchema());
  vector<LogicalType> types;
  vector<unique_ptr<Converter>> converters;
  for (int64_t i = 0; i < schema->n_children; i++) {
    types.push_back(TypeOf(context, *schema->children[i]));
    converters.push_back(Converter::For(context, *schema->children[i]));
  }
  auto stream = Take(read.ReadPlan(plan));
  while (auto array = Take(stream.Next())) {
    const Batch batch = Share(std::move(array));
    const idx_t rows = batch->arrow_array.length;
    for (idx_t first = 0; first < rows; first += STANDARD_VECTOR_SIZE) {
      const idx_t count = std::min<idx_t>(rows - first, STANDARD_VECTOR_SIZE);
      auto chunk = make_uniq<DataChunk>();
      chunk->Initialize(context, types, count);
      for (idx_t i = 0; i < types.size(); i++) {
        converters[i]->Convert(batch, *batch->arrow_array.children[i], first, count,
                               chunk->data[i]);
      }
      chunk->SetChildCardinality(count);
      visit(std::move(chunk));
    }
  }
}

}  // namespace duckdb::lake
