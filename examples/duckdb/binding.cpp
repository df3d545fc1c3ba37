#include "binding.hpp"

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>

namespace duckdb::lake {
namespace {

// The optimizer copies parts of a plan, and finds equal ones, by serializing them.
void SerializeBinding(Serializer& serializer, const optional_ptr<FunctionData> data,
                      const BoundTableFunction&) {
  serializer.WriteProperty(100, "selection", data->Cast<Binding>().selection->id);
}

unique_ptr<FunctionData> DeserializeBinding(Deserializer& deserializer,
                                            BoundTableFunction& function) {
  const auto query = Query::Of(deserializer.Get<ClientContext&>(), function.function_info);
  const auto id = deserializer.ReadProperty<idx_t>(100, "selection");
  return make_uniq<Binding>(query, query->FindSelection(id));
}

InsertionOrderPreservingMap<string> Explain(TableFunctionToStringInput& input) {
  InsertionOrderPreservingMap<string> lines;
  if (!input.bind_data) return lines;
  const auto& binding = input.bind_data->Cast<Binding>();
  lines["Table"] = binding.source().table.name();
  lines["Splits"] = std::to_string(binding.selection->plan().splits().size());
  return lines;
}

// DuckDB asks for this column when it only counts rows.
virtual_column_map_t VirtualColumns(ClientContext&, optional_ptr<FunctionData>) {
  return {{COLUMN_IDENTIFIER_EMPTY, TableColumn("", LogicalType::BOOLEAN)}};
}

}  // namespace

void Binding::Narrow(Selection::Request request) {
  selection = &query->Select(source(), std::move(request));
}

void AddBindingCallbacks(TableFunction& function) {
  function.serialize = SerializeBinding;
  function.deserialize = DeserializeBinding;
  function.to_string = Explain;
  function.get_virtual_columns = VirtualColumns;
}

}  // namespace duckdb::lake
