#include "search.hpp"

#include "binding.hpp"
#include "catalog/warehouse.hpp"
#include "chunks.hpp"
#include "procedures/procedure.hpp"
#include "search_filter.hpp"
#include "values.hpp"

namespace duckdb::lake {
namespace {

const Column kScore{"__paimon_search_score", LogicalType::FLOAT, false};
const Column kQueryNumber{"__paimon_search_query", LogicalType::INTEGER, false};

struct BoundSearch : TableFunctionData {
  unique_ptr<FunctionData> Copy() const override { return make_uniq<BoundSearch>(*this); }
  // Each run of a prepared statement looks for the latest snapshot.
  bool SupportStatementCache() const override { return false; }

  // It owns the source.
  shared_ptr<Query> query;
  Source* source = nullptr;
  // For the search alone.
  paimon::Options options;
  std::string column;
  // One of these is searched for.
  std::optional<std::string> text;
  std::vector<float> vectors;
  size_t dimension = 0;
  uint64_t rows = 0;
  shared_ptr<const Expression> filter;
  vector<Column> result;
};

// All rows, and the order in which to give them.
struct SearchResult : GlobalTableFunctionState {
  struct Row {
    int32_t query;
    float score;
    int64_t id;
    idx_t chunk;
    sel_t place;
  };

  vector<unique_ptr<DataChunk>> chunks;
  vector<Row> rows;
  idx_t sent = 0;
};

// A name that has a slash is a path, unless it is quoted.
void OpenSearched(ClientContext& context, TableFunctionBindInput& input, BoundSearch& search) {
  const std::string name = TextOf(input.inputs[0], "the table");
  const paimon::Options options = OptionsOf(input.named_parameters["options"]);
  if (name.find('/') != std::string::npos && name.find('"') == std::string::npos) {
    search.query = Query::Of(context, input.table_function.function_info);
    search.source = &search.query->Open(context, name, options);
    return;
  }
  TableEntry& table = TableNamed(context, *input.binder, input.inputs[0]);
  unique_ptr<FunctionData> scan;
  table.GetScanFunction(context, scan, {CatalogType::TABLE_ENTRY, QualifiedName::Parse(name)});
  search.query = scan->Cast<Binding>().query;
  search.source = &scan->Cast<Binding>().source();
  search.options = options;
}

// Returns whether the value is a list of vectors.
bool SetVectors(ClientContext& context, const Value& given, BoundSearch& search) {
  if (given.IsNull()) throw InvalidInputException("the query vector is NULL");
  const LogicalType one = LogicalType::LIST(LogicalType::FLOAT);
  const LogicalType type = ArrayType::ConvertToList(given.type());
  const bool many = type.id() == LogicalTypeId::LIST && ListType::GetChildType(type).IsNested();
  const Value all = many ? given.CastAs(context, LogicalType::LIST(one))
                         : Value::LIST(one, {given.CastAs(context, one)});
  for (const Value& query : ListValue::GetChildren(all)) {
    if (query.IsNull()) throw InvalidInputException("a query vector is NULL");
    const auto& values = ListValue::GetChildren(query);
    if (values.empty() || (search.dimension && search.dimension != values.size())) {
      throw InvalidInputException("the query vectors must have one dimension, of at least 1");
    }
    search.dimension = values.size();
    for (const Value& value : values) {
      if (value.IsNull()) throw InvalidInputException("a query vector has a value that is NULL");
      search.vectors.push_back(FloatValue::Get(value));
    }
  }
  return many;
}

template <bool kOfText>
unique_ptr<FunctionData> BindSearch(ClientContext& context, TableFunctionBindInput& input,
                                    vector<LogicalType>& types, vector<Identifier>& names) {
  auto search = make_uniq<BoundSearch>();
  OpenSearched(context, input, *search);
  search->result = search->source->columns;
  std::vector<std::string> stored;
  for (const Column& column : search->result) stored.push_back(column.name);
  const std::string column = TextOf(input.inputs[1], "the column");
  search->column = MatchName(stored, column).value_or(column);
  search->result.push_back(kScore);
  if (kOfText) {
    search->text = TextOf(input.inputs[2], "the query");
  } else if (SetVectors(context, input.inputs[2], *search)) {
    search->result.push_back(kQueryNumber);
  }
  if (input.inputs[3].IsNull() || BigIntValue::Get(input.inputs[3]) <= 0) {
    throw InvalidInputException("k must be positive");
  }
  search->rows = BigIntValue::Get(input.inputs[3]);
  if (const Value& filter = input.named_parameters["filter"]; !filter.IsNull()) {
    search->filter = BindSearchFilter(context, *search->source, StringValue::Get(filter));
  }
  for (const Column& given : search->result) {
    names.emplace_back(given.name);
    types.push_back(given.type);
  }
  QueryResult::DeduplicateColumns(names);
  return std::move(search);
}

paimon::Plan PlanSearch(ClientContext& context, const BoundSearch& search) {
  Source& source = *search.source;
  paimon::ScanContextBuilder scan(Take(source.table.Copy(search.options)));
  if (search.text) {
    scan.SetTextSearch(search.column, *search.text, search.rows);
  } else {
    scan.SetVectorSearch(search.column, search.vectors, search.dimension, search.rows);
  }
  if (search.filter) ApplySearchFilter(context, source, *search.filter, scan);
  return source.Plan(scan);
}

unique_ptr<GlobalTableFunctionState> RunSearch(ClientContext& context,
                                               TableFunctionInitInput& input) {
  const auto& search = input.bind_data->Cast<BoundSearch>();
  std::vector<std::string> projection{kQueryNumber.name, kScore.name, "_ROW_ID"};
  vector<LogicalType> types;
  vector<column_t> places;
  for (const column_t id : input.column_ids) {
    const Column& column = search.result[id];
    types.push_back(column.type);
    places.push_back(std::find(projection.begin(), projection.end(), column.name) -
                     projection.begin());
    if (places.back() == projection.size()) projection.push_back(column.name);
  }
  paimon::ReadContextBuilder reading(search.source->table);
  const auto read = Take(reading.SetProjection(projection).Finish());

  auto result = make_uniq<SearchResult>();
  ForEachChunk(context, read, PlanSearch(context, search), [&](unique_ptr<DataChunk> chunk) {
    for (sel_t row = 0; row < chunk->size(); row++) {
      result->rows.push_back(
          {IntegerValue::Get(chunk->GetValue(0, row)), FloatValue::Get(chunk->GetValue(1, row)),
           BigIntValue::Get(chunk->GetValue(2, row)), result->chunks.size(), row});
    }
    result->chunks.push_back(make_uniq<DataChunk>());
    result->chunks.back()->InitializeEmpty(types);
    result->chunks.back()->ReferenceColumns(*chunk, places);
  });
  std::sort(result->rows.begin(), result->rows.end(), [](const auto& a, const auto& b) {
    return std::tie(a.query, b.score, a.id) < std::tie(b.query, a.score, b.id);
  });
  return std::move(result);
}

void GiveRows(ClientContext&, TableFunctionInput& input, DataChunk& output) {
  auto& result = input.global_state->Cast<SearchResult>();
  const idx_t end = std::min<idx_t>(result.rows.size(), result.sent + STANDARD_VECTOR_SIZE);
  for (; result.sent < end; result.sent++) {
    auto& row = result.rows[result.sent];
    output.Append(*result.chunks[row.chunk], SelectionVector(&row.place, 1), 1);
  }
}

// Without it, DuckDB would ask for a row id when it only counts.
virtual_column_map_t NoVirtualColumns(ClientContext&, optional_ptr<FunctionData>) { return {}; }

TableFunction SearchFunction(const char* name, const LogicalType& query, table_function_bind_t bind,
                             const TableFunction& scan) {
  const LogicalType text = LogicalType::VARCHAR;
  FunctionSignature signature;
  signature.AddParameter("table_name", text);
  signature.AddParameter("column_name", text);
  signature.AddParameter("query", query);
  signature.AddParameter("k", LogicalType::BIGINT);
  signature.AddKeywordOnly("filter", text, Value(text));
  signature.AddKeywordOnly("options", LogicalType::ANY, Value());
  TableFunction function(name, signature, GiveRows, bind, RunSearch);
  function.function_info = scan.function_info;
  function.projection_pushdown = true;
  function.get_virtual_columns = NoVirtualColumns;
  return function;
}

}  // namespace

std::vector<TableFunction> SearchFunctions(const TableFunction& scan) {
  return {SearchFunction("paimon_vector_search", LogicalType::ANY, BindSearch<false>, scan),
          SearchFunction("paimon_text_search", LogicalType::VARCHAR, BindSearch<true>, scan)};
}

}  // namespace duckdb::lake
