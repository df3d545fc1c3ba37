// Creates a primary-key table, writes, updates and deletes rows, and reads them with a filter.
//   quickstart WAREHOUSE
#include <cstdio>
#include <paimon/paimon.hpp>

#include "arrow_build.hpp"
#include "arrow_print.hpp"

using namespace example;

static paimon::Status WriteAndCommit(const paimon::Table& table, const char* what, Batch batch) {
  PAIMON_TRY_ASSIGN(auto writer, paimon::WriteContextBuilder(table).Finish());
  PAIMON_TRY(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  PAIMON_TRY_ASSIGN(const auto messages, writer.PrepareCommit());

  PAIMON_TRY_ASSIGN(auto commit, paimon::CommitContextBuilder(table).Finish());
  PAIMON_TRY_ASSIGN(const int64_t snapshot, commit.Apply(messages));
  std::printf("Snapshot %lld: %s\n", static_cast<long long>(snapshot), what);
  return {};
}

static paimon::Status Select(const paimon::Table& table, const paimon::Predicate& filter) {
  PAIMON_TRY_ASSIGN(auto scan, paimon::ScanContextBuilder(table).SetFilter(filter).Finish());
  PAIMON_TRY_ASSIGN(const auto plan, scan.NextPlan());

  PAIMON_TRY_ASSIGN(const auto read, paimon::ReadContextBuilder(table).SetFilter(filter).Finish());
  PAIMON_TRY_ASSIGN(auto batches, read.ReadPlan(plan));
  return Print(std::move(batches));
}

static paimon::Status Run(const char* warehouse) {
  PAIMON_TRY_ASSIGN(const auto runtime, paimon::Runtime::Create());
  PAIMON_TRY_ASSIGN(const auto catalog, paimon::Catalog::Open(runtime, {{"warehouse", warehouse}}));

  const paimon::Identifier orders{"shop", "orders"};
  PAIMON_TRY(catalog.CreateDatabase("shop", /*ignore_if_exists=*/true));
  PAIMON_TRY(catalog.CreateTable(orders, paimon::TableDefinition::FromJson(R"({
    "fields": [{"name": "id", "type": "BIGINT"},
               {"name": "item", "type": "STRING"},
               {"name": "price", "type": "DOUBLE"}],
    "primaryKeys": ["id"],
    "options": {"bucket": "2"}
  })")));
  PAIMON_TRY_ASSIGN(const auto table, catalog.LoadTable(orders));
  std::printf("Created %s in %s\n", table.full_name().c_str(), table.location().c_str());

  PAIMON_TRY(WriteAndCommit(
      table, "four orders",
      MakeBatch({Int64s("id", {1, 2, 3, 4}), Strings("item", {"kettle", "mug", "lamp", "spoon"}),
                 Doubles("price", {39.5, 8, 24, 2.25})})));
  PAIMON_TRY(WriteAndCommit(
      table, "order 2 updated, order 3 deleted",
      MakeBatch({RowKinds({kUpdateAfter, kDelete}), Int64s("id", {2, 3}),
                 Strings("item", {"two mugs", nullptr}), Doubles("price", {16, 0})})));

  PAIMON_TRY_ASSIGN(const auto costly, paimon::Predicate::Leaf(PAIMON_OP_GREATER, "price",
                                                               paimon::Literals().Double(10)));
  std::printf("\nWHERE price > 10\n");
  PAIMON_TRY(Select(table, costly));

  PAIMON_TRY_ASSIGN(const auto before, table.Copy({{"scan.snapshot-id", "1"}}));
  std::printf("\nThe same, as of snapshot 1\n");
  return Select(before, costly);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s WAREHOUSE\n", argv[0]);
    return 2;
  }
  const paimon::Status status = Run(argv[1]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
