#include "binding.hpp"

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>

namespace duckdb::lake {
namespace {

// The optimizer copies parts of a plan, and finds equal ones, by serializing them.
void SerializeBinding(Serializer& serializer, const optional_ptr<FunctionData> data,
                      const BoundTableFunction&) {
  const auto& binding = data->Cast<Binding>();
  serializer.WriteProperty(100, "selection", binding.selection->id);
  serializer.WriteProperty(101, "has_row_ids", binding.has_row_ids);
  serializer.WriteProperty(102, "settled", binding.settled);
}

unique_ptr<FunctionData> DeserializeBinding(Deserializer& deserializer,
                                            BoundTableFunction& function) {
  const auto query = Query::Of(deserializer.Get<ClientContext&>(), function.function_info);
  const auto id = deserializer.ReadProperty<idx_t>(100, "selection");
  auto binding = make_uniq<Binding>(query, query->FindSelection(id));
  deserializer.ReadProperty(101, "has_row_ids", binding->has_row_ids);
  deserializer.ReadProperty(102, "settled", binding->settled);
  return std::move(binding);
}

InsertionOrderPreservingMap<string> Explain(TableFunctionToStringInput& input) {
  InsertionOrderPreservingMap<string> lines;
  if (!input.bind_data) return lines;
  const auto& binding = input.bind_data->Cast<Binding>();
  lines["Table"] = binding.source().table.name();
  lines["Splits"] = std::to_string(binding.selection->plan().splits().size());
  return lines;
}

virtual_column_map_t VirtualColumns(ClientContext&, optional_ptr<FunctionData> data) {
  const auto& binding = data->Cast<Binding>();
  const auto entry = binding.source().attachment.entry;
  virtual_column_map_t columns = entry ? entry->GetVirtualColumns() : virtual_column_map_t();
  for (const column_t id :
       {COLUMN_IDENTIFIER_EMPTY, kFilePathColumn, kRowIndexColumn, kRowIdColumn}) {
    if (id == kRowIdColumn && !binding.has_row_ids) continue;
    const Column& column = binding.source().column(id);
    columns[id] = TableColumn(Identifier(column.name), column.type);
  }
  column_t id = kFirstPathColumn;
  for (const Column& path : binding.source().paths) {
    columns[id++] = TableColumn(Identifier(path.name), path.type);
  }
  return columns;
}

optional_ptr<TableCatalogEntry> EntryOf(optional_ptr<const FunctionData> data) {
  return data ? data->Cast<Binding>().source().attachment.entry : nullptr;
}

}  // namespace

unique_ptr<FunctionData> Binding::Copy() const {
  auto copy = make_uniq<Binding>(*this);
  // The copy is to fetch the rows that this scan finds, so it needs all their files.
  copy->settled = has_row_ids;
  return std::move(copy);
}

void Binding::Narrow(Selection::Request request) {
  if (settled) return;
  Selection& narrower = query->Select(source(), std::move(request));
  if (selection->described()) {
    // The optimizer may rely on the statistics, which hold only for their own snapshot.
    const int64_t snapshot = selection->plan().snapshot_id();
    if (snapshot == 0 || snapshot != narrower.plan().snapshot_id()) return;
  }
  selection = &narrower;
}

bool IsOurScan(const BoundTableFunction& function) {
  return function.get_virtual_columns == VirtualColumns;
}

void AddBindingCallbacks(TableFunction& function) {
  function.serialize = SerializeBinding;
  function.deserialize = DeserializeBinding;
  function.to_string = Explain;
  function.get_virtual_columns = VirtualColumns;
  function.get_table_entry = EntryOf;
}

}  // namespace duckdb::lake
