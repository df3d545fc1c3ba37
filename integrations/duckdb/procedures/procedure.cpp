#include "procedure.hpp"

#include <duckdb/planner/binder.hpp>

#include "../catalog/warehouse.hpp"
#include "../values.hpp"

namespace duckdb::lake {
namespace {

struct ProcedureInfo : TableFunctionInfo {
  explicit ProcedureInfo(Procedure procedure) : procedure(std::move(procedure)) {}

  const Procedure procedure;
};

struct BoundProcedure : TableFunctionData {
  BoundProcedure(const Procedure& procedure, TableEntry& table)
      : procedure(procedure), table(table) {}

  unique_ptr<FunctionData> Copy() const override { return make_uniq<BoundProcedure>(*this); }
  // The entry belongs to one transaction.
  bool SupportStatementCache() const override { return false; }

  const Procedure& procedure;
  TableEntry& table;
  std::map<std::string, Value> arguments;
};

struct ProcedureResult : GlobalTableFunctionState {
  std::optional<vector<Value>> rows;
  idx_t sent = 0;
};

unique_ptr<FunctionData> BindProcedure(ClientContext& context, TableFunctionBindInput& input,
                                       vector<LogicalType>& types, vector<Identifier>& names) {
  const Procedure& procedure = input.info->Cast<ProcedureInfo>().procedure;
  TableEntry& table = TableNamed(context, *input.binder, input.inputs[0]);
  input.binder->GetStatementProperties().RegisterDBModify(table.catalog, context,
                                                          DatabaseModificationType::ALTER_TABLE);
  auto bound = make_uniq<BoundProcedure>(procedure, table);
  for (idx_t i = 0; i < procedure.required.size(); i++) {
    const char* name = procedure.required[i].first;
    if (input.inputs[i + 1].IsNull()) throw InvalidInputException(std::string(name) + " is NULL");
    bound->arguments[name] = input.inputs[i + 1];
  }
  for (const auto& [name, _] : procedure.optional) {
    bound->arguments[name] = input.named_parameters[name];
  }
  const auto& [column, type] = procedure.result;
  names.emplace_back(column ? column : "Success");
  types.push_back(column ? type : LogicalType::BOOLEAN);
  return std::move(bound);
}

unique_ptr<GlobalTableFunctionState> StartProcedure(ClientContext&, TableFunctionInitInput&) {
  return make_uniq<ProcedureResult>();
}

vector<Value> Invoke(ClientContext& context, const BoundProcedure& bound) {
  if (!context.transaction.IsAutoCommit()) {
    throw NotImplementedException(std::string(bound.procedure.name) +
                                  " cannot be rolled back, so it cannot run in a transaction");
  }
  Warehouse& warehouse = bound.table.warehouse();
  const Job job(context, warehouse.database());
  const paimon::Catalog catalog = warehouse.Writer(context, job);
  return bound.procedure.run(
      {context, catalog, bound.table.identifier, bound.table.stored_columns(), bound.arguments});
}

void RunProcedure(ClientContext& context, TableFunctionInput& input, DataChunk& output) {
  auto& result = input.global_state->Cast<ProcedureResult>();
  if (!result.rows) result.rows = Invoke(context, input.bind_data->Cast<BoundProcedure>());
  const idx_t count = std::min<idx_t>(result.rows->size() - result.sent, STANDARD_VECTOR_SIZE);
  for (idx_t i = 0; i < count; i++) output.data[0].Append((*result.rows)[result.sent++]);
  output.SetChildCardinality(count);
}

}  // namespace

TableEntry& TableNamed(ClientContext& context, Binder& binder, const Value& text) {
  const QualifiedName name = binder.BindTableName(QualifiedName::Parse(TextOf(text, "the table")));
  CatalogEntry& entry = Catalog::GetEntry(context, {CatalogType::TABLE_ENTRY, name});
  if (entry.ParentCatalog().GetCatalogType() != Warehouse::kType) {
    throw InvalidInputException(text.ToString() + " is no table of an attached Paimon catalog");
  }
  return entry.Cast<TableEntry>();
}

std::string Invocation::Text(const char* parameter) const {
  return TextOf((*this)[parameter], parameter);
}

paimon::Table Invocation::Load(paimon::Options more) const {
  more.merge(OptionsOf((*this)["options"]));
  return Take(catalog.LoadTable(identifier, more));
}

TableFunction AsFunction(Procedure procedure) {
  const LogicalType text = LogicalType::VARCHAR;
  procedure.optional.emplace_back("options", LogicalType::ANY);
  FunctionSignature signature;
  signature.AddParameter("table_name", text);
  for (const auto& [name, type] : procedure.required) signature.AddParameter(name, type);
  for (const auto& [name, type] : procedure.optional) {
    signature.AddKeywordOnly(name, type, type == LogicalType::ANY ? Value() : Value(type));
  }
  TableFunction function(procedure.name, signature, RunProcedure, BindProcedure, StartProcedure);
  if (!procedure.result.first) function.call_return_type = StatementReturnType::NOTHING;
  function.function_info = make_shared_ptr<ProcedureInfo>(std::move(procedure));
  return function;
}

}  // namespace duckdb::lake
