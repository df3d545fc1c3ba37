// Aggregates a table in Acero, and stores the result as a primary-key table. In SQL:
//   INSERT OVERWRITE TARGET SELECT KEY, count(*), sum(VALUE) FROM SOURCE GROUP BY KEY
// Usage:
//   rollup WAREHOUSE DATABASE SOURCE KEY VALUE TARGET
#include <arrow/acero/exec_plan.h>
#include <arrow/acero/options.h>
#include <arrow/c/bridge.h>

#include <iostream>

#include "bridge.hpp"

namespace acero = arrow::acero;
using Batches = std::shared_ptr<arrow::RecordBatchReader>;

static paimon::Result<paimon::BatchStream> Scan(const paimon::Table& table,
                                                const std::vector<std::string>& columns) {
  PAIMON_TRY_ASSIGN(auto scan, paimon::ScanContextBuilder(table).Finish());
  PAIMON_TRY_ASSIGN(const auto plan, scan.NextPlan());
  PAIMON_TRY_ASSIGN(auto read, paimon::ReadContextBuilder(table).SetProjection(columns).Finish());
  return read.ReadPlan(plan);
}

static arrow::Result<Batches> Aggregate(const paimon::Table& table, const std::string& key,
                                        const std::string& value) {
  ARROW_ASSIGN_OR_RAISE(auto stream, ToArrow(Scan(table, {key, value})));
  ARROW_ASSIGN_OR_RAISE(Batches rows, arrow::ImportRecordBatchReader(stream.get()));
  const acero::AggregateNodeOptions aggregates(
      {{"hash_count_all", "count"}, {"hash_sum", nullptr, value, "sum"}}, {key});
  return acero::DeclarationToReader(acero::Declaration::Sequence(
      {{"record_batch_reader_source", acero::RecordBatchReaderSourceNodeOptions(rows)},
       {"aggregate", aggregates}}));
}

// Replaces the table's rows in one commit, and gives the id of its snapshot.
static arrow::Result<int64_t> Overwrite(const paimon::Table& table, const ArrowSchema& schema,
                                        arrow::RecordBatchReader& batches) {
  ARROW_ASSIGN_OR_RAISE(auto writer,
                        ToArrow(paimon::WriteContextBuilder(table).SetOverwrite().Finish()));
  for (const auto& batch : batches) {
    ARROW_RETURN_NOT_OK(batch.status());
    paimon::UniqueArray array;
    ARROW_RETURN_NOT_OK(arrow::ExportRecordBatch(**batch, array.get()));
    ARROW_RETURN_NOT_OK(ToArrow(writer.WriteBatch(schema, std::move(array))));
  }
  ARROW_ASSIGN_OR_RAISE(const auto messages, ToArrow(writer.PrepareCommit()));
  ARROW_ASSIGN_OR_RAISE(auto commit,
                        ToArrow(paimon::CommitContextBuilder(table).SetOverwrite().Finish()));
  return ToArrow(commit.Apply(messages));
}

static arrow::Status Run(const std::string& warehouse, const paimon::Identifier& source_name,
                         const std::string& key, const std::string& value,
                         const paimon::Identifier& target_name) {
  ARROW_ASSIGN_OR_RAISE(const auto runtime, ToArrow(paimon::Runtime::Create()));
  ARROW_ASSIGN_OR_RAISE(const auto catalog,
                        ToArrow(paimon::Catalog::Open(runtime, {{"warehouse", warehouse}})));
  ARROW_ASSIGN_OR_RAISE(const auto source, ToArrow(catalog.LoadTable(source_name)));
  ARROW_ASSIGN_OR_RAISE(const Batches totals, Aggregate(source, key, value));

  paimon::UniqueSchema schema;
  ARROW_RETURN_NOT_OK(arrow::ExportSchema(*totals->schema(), schema.get()));
  auto definition = paimon::TableDefinition::FromArrow(*schema);
  definition.SetPrimaryKeys({key}).SetOption("bucket", "1");
  ARROW_RETURN_NOT_OK(
      ToArrow(catalog.CreateTable(target_name, definition, /*ignore_if_exists=*/true)));
  ARROW_ASSIGN_OR_RAISE(const auto target, ToArrow(catalog.LoadTable(target_name)));

  ARROW_ASSIGN_OR_RAISE(const int64_t snapshot, Overwrite(target, *schema, *totals));
  std::cout << "Wrote snapshot " << snapshot << " of " << target.full_name() << "\n";
  return arrow::Status::OK();
}

int main(int argc, char** argv) {
  if (argc != 7) {
    std::cerr << "usage: " << argv[0] << " WAREHOUSE DATABASE SOURCE KEY VALUE TARGET\n";
    return 2;
  }
  const auto status = Run(argv[1], {argv[2], argv[3]}, argv[4], argv[5], {argv[2], argv[6]});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
