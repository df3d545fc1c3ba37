// Loads rows into a branch, checks them there, and only then lets readers of main see them.
//   write_audit_publish WAREHOUSE
#include <cstdio>
#include <paimon/paimon.hpp>

#include "arrow_build.hpp"
#include "arrow_print.hpp"

using namespace example;

static paimon::Status Write(const paimon::Table& table, Batch batch) {
  PAIMON_TRY_ASSIGN(auto writer, paimon::WriteContextBuilder(table).Finish());
  PAIMON_TRY(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  PAIMON_TRY_ASSIGN(const auto messages, writer.PrepareCommit());
  PAIMON_TRY_ASSIGN(auto commit, paimon::CommitContextBuilder(table).Finish());
  return commit.Apply(messages).status();
}

static paimon::Result<paimon::BatchStream> Select(const paimon::Table& table, int32_t op) {
  PAIMON_TRY_ASSIGN(const auto filter,
                    paimon::Predicate::Leaf(op, "price", paimon::Literals().Double(0)));
  PAIMON_TRY_ASSIGN(auto scan, paimon::ScanContextBuilder(table).SetFilter(filter).Finish());
  PAIMON_TRY_ASSIGN(const auto plan, scan.NextPlan());
  PAIMON_TRY_ASSIGN(const auto read, paimon::ReadContextBuilder(table).SetFilter(filter).Finish());
  return read.ReadPlan(plan);
}

// Nothing else may write to main meanwhile: the fast-forward would replace it.
static paimon::Status Load(const paimon::Table& main, const std::string& name, Batch batch) {
  PAIMON_TRY(paimon::CreateTag(main, name));
  PAIMON_TRY(paimon::CreateBranch(main, name, /*from_tag=*/name));
  PAIMON_TRY_ASSIGN(const auto branch, main.SwitchToBranch(name));
  PAIMON_TRY(Write(branch, std::move(batch)));

  PAIMON_TRY_ASSIGN(auto negative, Select(branch, PAIMON_OP_LESS));
  PAIMON_TRY_ASSIGN(const auto faults, Rows(std::move(negative)));
  if (faults.empty()) PAIMON_TRY(paimon::FastForward(main, name));
  std::printf("%s: %s\n", name.c_str(), faults.empty() ? "published" : "rejected");

  PAIMON_TRY(paimon::DeleteBranch(main, name));
  return paimon::DeleteTag(main, name);
}

static paimon::Status Run(const char* warehouse) {
  PAIMON_TRY_ASSIGN(const auto runtime, paimon::Runtime::Create());
  PAIMON_TRY_ASSIGN(const auto catalog, paimon::Catalog::Open(runtime, {{"warehouse", warehouse}}));
  const paimon::Identifier prices{"shop", "prices"};
  PAIMON_TRY(catalog.CreateDatabase("shop", /*ignore_if_exists=*/true));
  PAIMON_TRY(catalog.CreateTable(prices, paimon::TableDefinition::FromJson(R"({
    "fields": [{"name": "item", "type": "STRING"}, {"name": "price", "type": "DOUBLE"}],
    "primaryKeys": ["item"],
    "options": {"bucket": "1"}
  })")));
  PAIMON_TRY_ASSIGN(const auto main, catalog.LoadTable(prices));
  PAIMON_TRY(Write(main, MakeBatch({Strings("item", {"mug"}), Doubles("price", {8})})));

  PAIMON_TRY(Load(main, "monday",
                  MakeBatch({Strings("item", {"lamp", "mug"}), Doubles("price", {24, 9})})));
  PAIMON_TRY(Load(main, "tuesday", MakeBatch({Strings("item", {"mug"}), Doubles("price", {-1})})));

  PAIMON_TRY_ASSIGN(auto published, Select(main, PAIMON_OP_NOT_EQUAL));
  return Print(std::move(published));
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
