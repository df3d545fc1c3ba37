#include "paimon_scan.hpp"

#include "binding.hpp"
#include "late_materialization.hpp"
#include "optimizer.hpp"
#include "paths.hpp"
#include "scan.hpp"
#include "values.hpp"

namespace duckdb::lake {
namespace {

paimon::Options ScanOptions(named_argument_map_t& arguments) {
  paimon::Options options = OptionsOf(arguments["options"]);
  for (const auto& [parameter, key] : {std::pair("branch", "branch"),
                                       {"tag", "scan.tag-name"},
                                       {"snapshot_id", "scan.snapshot-id"}}) {
    if (!arguments[parameter].IsNull()) options[key] = arguments[parameter].ToString();
  }
  if (const Value& time = arguments["as_of"]; !time.IsNull()) {
    options["scan.timestamp-millis"] = std::to_string(MillisOf(time));
  }
  return options;
}

unique_ptr<FunctionData> BindCall(ClientContext& context, TableFunctionBindInput& input,
                                  vector<LogicalType>& types, vector<Identifier>& names) {
  const auto query = Query::Of(context, input.table_function.function_info);
  const std::string path = TextOf(input.inputs[0], "the path");
  Source& source = query->Open(context, path, ScanOptions(input.named_parameters));
  for (const Column& column : source.columns) {
    names.emplace_back(column.name);
    types.push_back(column.type);
  }
  // Paimon's names may differ in case alone, and DuckDB's may not.
  QueryResult::DeduplicateColumns(names);
  return make_uniq<Binding>(query, query->Select(source, {}));
}

}  // namespace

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
  AddPathPushdown(database);
  AddLateMaterialization(database, function);
  AddScanCallbacks(function);
  return function;
}

}  // namespace duckdb::lake
