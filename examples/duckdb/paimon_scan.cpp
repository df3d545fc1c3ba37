// A DuckDB extension with one table function:
//   paimon_scan(path, branch := , snapshot_id := , tag := , as_of := , options := )
#include <algorithm>
#include <atomic>

#include "filters.hpp"

namespace duck {
namespace {

using Context = duckdb_v2_context_handle;
using ErrorSlot = duckdb_v2_error_info_handle*;

enum Parameter : idx_t { kPath, kBranch, kSnapshotId, kTag, kAsOf, kOptions };
constexpr std::pair<const char*, const char*> kNamesAndTypes[] = {
    {"path", "VARCHAR"}, {"branch", "VARCHAR"},    {"snapshot_id", "BIGINT"},
    {"tag", "VARCHAR"},  {"as_of", "TIMESTAMPTZ"}, {"options", "MAP(VARCHAR, VARCHAR)"}};

// One call of the function in a query.
struct Binding {
  paimon::Table table;
  std::vector<std::string> columns;
  std::vector<paimon::Predicate> filters;
};

// One run of that call, shared by its threads.
struct Run {
  paimon::Plan plan;
  paimon::Read read;
  std::vector<paimon::SplitView> splits;
  std::unique_ptr<std::atomic<size_t>> next_split;
};

// One of those threads.
struct Worker {
  paimon::BatchStream stream;
  Importer importer;
};

// We read files past DuckDB's file system, so its restriction has to be kept here.
void RequireExternalAccess(Context context) {
  const auto config = Get<duckdb_v2_config_handle>(duckdb_v2_context_get_config, context);
  const duckdb_v2_str name = Borrow("enable_external_access");
  duckdb_v2_value_handle setting = nullptr;
  DUCKDB_V2_SETTING_SCOPE scope;
  Call(duckdb_v2_config_get_option_value, config, &name, &setting, &scope);
  if (!Get<bool>(duckdb_v2_value_get_bool, Value(setting).get())) {
    throw Error(DUCKDB_V2_ERROR_CONFIGURATION_PERMISSION,
                "paimon_scan needs enable_external_access");
  }
}

paimon::Table OpenTable(duckdb_v2_function_bind_info_handle info) {
  const auto argument = [&](Parameter parameter) {
    auto value = Make<Value>(duckdb_v2_function_bind_get_arg_value, info, parameter);
    return IsNull(value) ? nullptr : std::move(value);
  };
  const auto text = [](const Value& value, const std::string& what) {
    if (!value || IsNull(value)) throw Error(DUCKDB_V2_ERROR_INPUT_INVALID, what + " is NULL");
    return Text(value);
  };

  paimon::Options options;
  if (const auto map = argument(kOptions)) {
    for (idx_t i = 0; i < Get<idx_t>(duckdb_v2_value_get_child_count, map.get()); i += 2) {
      const auto key = Text(Make<Value>(duckdb_v2_value_get_child, map.get(), i));
      options[key] = text(Make<Value>(duckdb_v2_value_get_child, map.get(), i + 1), key);
    }
  }
  if (const auto branch = argument(kBranch)) options["branch"] = Text(branch);
  if (const auto tag = argument(kTag)) options["scan.tag-name"] = Text(tag);
  if (const auto id = argument(kSnapshotId)) {
    const auto number = Get<int64_t>(duckdb_v2_value_get_bigint, id.get());
    options["scan.snapshot-id"] = std::to_string(number);
  }
  if (const auto time = argument(kAsOf)) {
    const auto micros = Get<int64_t>(duckdb_v2_value_get_timestamp_tz, time.get());
    options["scan.timestamp-millis"] = std::to_string(micros / 1000);
  }
  const auto& runtime = Stored<paimon::Runtime>(duckdb_v2_function_bind_get_user_data, info);
  return Take(paimon::Table::Open(runtime, text(argument(kPath), "the path"), options));
}

void Bind(duckdb_v2_function_bind_info_handle info,
          duckdb_v2_table_function_bind_info_handle result, Context context, ErrorSlot error) {
  Guard(error, [&] {
    RequireExternalAccess(context);
    Binding binding{OpenTable(info), {}, {}};

    // A read's types, and not the table's: `read.timestamp-unit` makes them differ.
    auto arrow = Take(Take(paimon::ReadContextBuilder(binding.table).Finish()).GetSchema());
    const auto importer = Make<Importer>(duckdb_v2_arrow_importer_create, context, arrow.get(), 0);
    const auto schema = Make<Schema>(duckdb_v2_arrow_importer_get_schema, importer.get());
    for (int64_t i = 0; i < arrow->n_children; i++) {
      duckdb_v2_str name{};
      duckdb_v2_logical_type_handle type = nullptr;
      Call(duckdb_v2_schema_get_field, schema.get(), i, &name, &type);
      Call(duckdb_v2_table_function_bind_add_result_column, result, &name, type);
      binding.columns.push_back(arrow->children[i]->name);
    }

    // Only an estimate: a prepared statement may run on a later snapshot.
    const auto plan = Take(Take(paimon::ScanContextBuilder(binding.table).Finish()).NextPlan());
    const uint64_t rows = plan.exact_row_count().value_or(plan.row_count());
    if (rows != UINT64_MAX) {
      Call(duckdb_v2_table_function_bind_set_cardinality, result, rows, /*is_exact=*/false);
    }
    Call(duckdb_v2_table_function_bind_set_order_preservation, result,
         DUCKDB_V2_ORDER_PRESERVATION_NO_ORDER);
    Store(duckdb_v2_function_bind_set_bind_data, info, std::move(binding));
  });
}

// No filter is reported as accepted, so DuckDB applies them all again. That lets ours be looser.
void PushFilters(duckdb_v2_table_function_filter_pushdown_info_handle info, Context,
                 ErrorSlot error) {
  Guard(error, [&] {
    auto& binding = Stored<Binding>(duckdb_v2_table_function_filter_pushdown_get_bind_data, info);
    std::vector<std::string> columns(
        Get<idx_t>(duckdb_v2_table_function_filter_pushdown_get_column_count, info));
    for (idx_t i = 0; i < columns.size(); i++) {
      columns[i] = binding.columns.at(
          Get<idx_t>(duckdb_v2_table_function_filter_pushdown_get_column_index, info, i));
    }
    binding.filters.clear();
    const auto count = Get<idx_t>(duckdb_v2_table_function_filter_pushdown_get_filter_count, info);
    for (idx_t i = 0; i < count; i++) {
      const auto expression = Get<duckdb_v2_expression_handle>(
          duckdb_v2_table_function_filter_pushdown_get_filter, info, i);
      auto filter = Translate(expression, columns);
      // A filter may not suit its column, as `contains` does not suit a list.
      if (filter && paimon::ScanContextBuilder(binding.table).SetFilter(*filter).Finish().ok()) {
        binding.filters.push_back(std::move(*filter));
      }
    }
  });
}

Run StartRun(const Binding& binding, const std::vector<std::string>& projection) {
  paimon::ScanContextBuilder scan(binding.table);
  paimon::ReadContextBuilder read(binding.table);
  read.SetProjection(projection);
  if (!binding.filters.empty()) {
    const auto filter = Take(Combine(PAIMON_OP_AND, binding.filters));
    scan.SetFilter(filter);
    read.SetFilter(filter);
  }
  auto plan = Take(Take(scan.Finish()).NextPlan());
  auto splits = plan.splits();
  return {std::move(plan), Take(read.Finish()), std::move(splits),
          std::make_unique<std::atomic<size_t>>(0)};
}

void InitRun(duckdb_v2_table_function_init_global_info_handle info, Context, ErrorSlot error) {
  Guard(error, [&] {
    const auto& binding = Stored<Binding>(duckdb_v2_table_function_init_global_get_bind_data, info);
    std::vector<std::string> projection(
        Get<idx_t>(duckdb_v2_table_function_init_global_get_column_count, info));
    for (idx_t i = 0; i < projection.size(); i++) {
      projection[i] = binding.columns.at(
          Get<idx_t>(duckdb_v2_table_function_init_global_get_column_index, info, i));
    }
    Run run = StartRun(binding, projection);
    const size_t threads = std::max<size_t>(run.splits.size(), 1);
    Call(duckdb_v2_table_function_init_global_set_max_threads, info, threads);
    Store(duckdb_v2_table_function_init_global_set_global_state, info, std::move(run));
  });
}

void InitWorker(duckdb_v2_table_function_init_local_info_handle info, Context, ErrorSlot error) {
  Guard(error, [&] { Store(duckdb_v2_table_function_init_local_set_local_state, info, Worker{}); });
}

// The thread's next batch, from its split or the next that nobody has taken. Empty at the end.
paimon::UniqueArray NextBatch(const Run& run, Worker& worker) {
  while (true) {
    if (worker.stream) {
      if (auto batch = Take(worker.stream.Next())) return batch;
      worker.stream.reset();
    }
    const size_t index = run.next_split->fetch_add(1);
    if (index >= run.splits.size()) return {};
    worker.stream = Take(run.read.ReadSplit(run.splits[index]));
  }
}

// DuckDB's importer cuts batches into chunks, which point into Arrow's buffers where they can.
Chunk NextChunk(const Run& run, Worker& worker) {
  while (true) {
    auto chunk = Make<Chunk>(duckdb_v2_arrow_importer_next_chunk, worker.importer.get());
    if (chunk) return chunk;
    auto batch = NextBatch(run, worker);
    if (!batch) return nullptr;
    Call(duckdb_v2_arrow_importer_append, worker.importer.get(), batch.get(), /*consume=*/true,
         /*flush=*/true);
  }
}

void Produce(duckdb_v2_table_function_exec_info_handle info, Context context, ErrorSlot error) {
  Guard(error, [&] {
    const auto& run = Stored<Run>(duckdb_v2_table_function_exec_get_global_state, info);
    auto& worker = Stored<Worker>(duckdb_v2_table_function_exec_get_local_state, info);
    const auto output =
        Get<duckdb_v2_data_chunk_handle>(duckdb_v2_table_function_exec_get_output_chunk, info);
    if (!worker.importer) {
      worker.importer =
          Make<Importer>(duckdb_v2_arrow_importer_create, context, Take(run.read.GetSchema()).get(),
                         Get<idx_t>(duckdb_v2_data_chunk_get_capacity, output));
    }
    const Chunk chunk = NextChunk(run, worker);
    if (!chunk) return;
    for (idx_t i = 0; i < Get<idx_t>(duckdb_v2_data_chunk_get_vector_count, output); i++) {
      Call(duckdb_v2_vector_reference,
           Get<duckdb_v2_vector_handle>(duckdb_v2_data_chunk_get_vector, output, i),
           Get<duckdb_v2_vector_handle>(duckdb_v2_data_chunk_get_vector, chunk.get(), i));
    }
  });
}

void DeclareParameters(duckdb_v2_factory_handle factory, const TableFunction& function) {
  const auto signature = Get<duckdb_v2_function_signature_handle>(
      duckdb_v2_table_function_get_signature, function.get());
  for (idx_t i = 0; i < std::size(kNamesAndTypes); i++) {
    const duckdb_v2_str name = Borrow(kNamesAndTypes[i].first);
    const duckdb_v2_str sql = Borrow(kNamesAndTypes[i].second);
    const auto type = Make<Type>(duckdb_v2_factory_create_type_from_text, factory, &sql);
    const auto null = Make<Value>(duckdb_v2_value_create_null, factory, type.get());
    Call(duckdb_v2_function_signature_add_parameter, signature, &name, type.get(),
         i == kPath ? nullptr : null.get(),
         i == kPath ? DUCKDB_V2_FUNCTION_PARAMETER_KIND_STANDARD
                    : DUCKDB_V2_FUNCTION_PARAMETER_KIND_NAMED_ONLY);
  }
}

void Register(duckdb_v2_extension_handle extension, Context context) {
  const auto factory = Get<duckdb_v2_factory_handle>(duckdb_v2_context_get_factory, context);
  const auto function = Make<TableFunction>(duckdb_v2_table_function_create, factory);
  const duckdb_v2_str name = Borrow("paimon_scan");
  Call(duckdb_v2_table_function_set_name, function.get(), &name);
  DeclareParameters(factory, function);

  // DuckDB's threads do all the computing. Ours only wait for object stores.
  auto runtime = Take(
      paimon::RuntimeBuilder().SetOption("threads", "0").SetOption("io-threads", "32").Finish());
  Store(duckdb_v2_table_function_set_user_data, function.get(), std::move(runtime));

  Call(duckdb_v2_table_function_set_bind_callback, function.get(), Bind);
  Call(duckdb_v2_table_function_set_projection_pushdown, function.get(), true);
  Call(duckdb_v2_table_function_set_filter_pushdown_callback, function.get(), PushFilters);
  Call(duckdb_v2_table_function_set_init_global_callback, function.get(), InitRun);
  Call(duckdb_v2_table_function_set_init_local_callback, function.get(), InitWorker);
  Call(duckdb_v2_table_function_set_exec_callback, function.get(), Produce);
  Call(duckdb_v2_extension_register_table_function, extension, function.get());
}

}  // namespace
}  // namespace duck

DUCKDB_EXTENSION_ENTRYPOINT(duckdb_v2_extension_handle extension, duckdb_v2_context_handle context,
                            duckdb_v2_error_info_handle* error) {
  duck::Guard(error, [&] { duck::Register(extension, context); });
}
