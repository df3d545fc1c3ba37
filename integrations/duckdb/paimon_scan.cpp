// The extension's table function:
//   paimon_scan(path, branch := , snapshot_id := , tag := , as_of := , options := )
#include <duckdb/main/extension/extension_loader.hpp>

#include "binding.hpp"
#include "late_materialization.hpp"
#include "optimizer.hpp"
#include "scan.hpp"

namespace duckdb::lake {
namespace {

std::string TextOf(const Value& value, const std::string& what) {
  if (value.IsNull()) throw InvalidInputException(what + " is NULL");
  return StringValue::Get(value);
}

paimon::Options OptionsOf(named_argument_map_t& arguments) {
  paimon::Options options;
  if (const Value& map = arguments["options"]; !map.IsNull()) {
    for (const Value& entry : MapValue::GetChildren(map)) {
      const auto& pair = StructValue::GetChildren(entry);
      const std::string key = StringValue::Get(pair[0]);
      options[key] = TextOf(pair[1], key);
    }
  }
  for (const auto& [parameter, key] : {std::pair("branch", "branch"),
                                       {"tag", "scan.tag-name"},
                                       {"snapshot_id", "scan.snapshot-id"}}) {
    if (!arguments[parameter].IsNull()) options[key] = arguments[parameter].ToString();
  }
  if (const Value& time = arguments["as_of"]; !time.IsNull()) {
    options["scan.timestamp-millis"] = std::to_string(time.GetValueUnsafe<int64_t>() / 1000);
  }
  return options;
}

unique_ptr<FunctionData> BindCall(ClientContext& context, TableFunctionBindInput& input,
                                  vector<LogicalType>& types, vector<Identifier>& names) {
  const auto query = Query::Of(context, input.table_function.function_info);
  Source& source =
      query->Open(context, TextOf(input.inputs[0], "the path"), OptionsOf(input.named_parameters));
  for (const Column& column : source.columns) {
    names.emplace_back(column.name);
    types.push_back(column.type);
  }
  // Paimon's names may differ in case alone, and DuckDB's may not.
  QueryResult::DeduplicateColumns(names);
  return make_uniq<Binding>(query, query->Select(source, {}));
}

TableFunction PaimonScan(DatabaseInstance& database) {
  const LogicalType text = LogicalType::VARCHAR;
  FunctionSignature signature;
  signature.AddParameter("path", text);
  for (const auto& [name, type] : {std::pair("branch", text),
                                   {"snapshot_id", LogicalType::BIGINT},
                                   {"tag", text},
                                   {"as_of", LogicalType::TIMESTAMP_TZ},
                                   {"options", LogicalType::MAP(text, text)}}) {
    signature.AddKeywordOnly(name, type, Value(type));
  }
  TableFunction function("paimon_scan", signature, nullptr, BindCall);
  function.function_info = make_shared_ptr<Database>();
  AddBindingCallbacks(function);
  AddOptimizerCallbacks(database, function);
  AddLateMaterialization(database, function);
  AddScanCallbacks(function);
  return function;
}

}  // namespace
}  // namespace duckdb::lake

// entry.cpp calls this once for each database.
extern "C" __attribute__((visibility("default"))) void paimon_register(
    duckdb::ExtensionLoader& loader) {
  loader.RegisterFunction(duckdb::lake::PaimonScan(loader.GetDatabaseInstance()));
}
