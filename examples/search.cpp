// Indexes a table of recipes, and searches it by a vector and by words.
//   search WAREHOUSE
#include <cstdio>
#include <paimon/paimon.hpp>

#include "arrow_build.hpp"
#include "arrow_print.hpp"

using namespace example;

static paimon::Status Append(const paimon::Table& table, Batch batch) {
  PAIMON_TRY_ASSIGN(auto writer, paimon::WriteContextBuilder(table).Finish());
  PAIMON_TRY(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  PAIMON_TRY_ASSIGN(const auto messages, writer.PrepareCommit());
  PAIMON_TRY_ASSIGN(auto commit, paimon::CommitContextBuilder(table).Finish());
  return commit.Apply(messages).status();
}

static paimon::Status Show(const paimon::Table& table, const paimon::ScanContextBuilder& search) {
  PAIMON_TRY_ASSIGN(auto scan, search.Finish());
  PAIMON_TRY_ASSIGN(const auto plan, scan.NextPlan());
  paimon::ReadContextBuilder reading(table);
  reading.SetProjection({"title", "__paimon_search_score"});
  PAIMON_TRY_ASSIGN(const auto read, reading.Finish());
  PAIMON_TRY_ASSIGN(auto batches, read.ReadPlan(plan));
  return Print(std::move(batches));
}

static paimon::Status Run(const char* warehouse) {
  PAIMON_TRY_ASSIGN(const auto runtime, paimon::Runtime::Create());
  PAIMON_TRY_ASSIGN(const auto catalog, paimon::Catalog::Open(runtime, {{"warehouse", warehouse}}));
  const paimon::Identifier recipes{"kitchen", "recipes"};
  PAIMON_TRY(catalog.CreateDatabase("kitchen", /*ignore_if_exists=*/true));
  PAIMON_TRY(catalog.CreateTable(recipes, paimon::TableDefinition::FromJson(R"({
    "fields": [{"name": "title", "type": "STRING"},
               {"name": "minutes", "type": "INT"},
               {"name": "taste", "type": "VECTOR<FLOAT, 2>"}],
    "options": {"row-tracking.enabled": "true", "data-evolution.enabled": "true",
                "fields.taste.distance.metric": "l2"}
  })")));
  PAIMON_TRY_ASSIGN(const auto table, catalog.LoadTable(recipes));
  PAIMON_TRY(Append(table, MakeBatch({Strings("title", {"Apple pie", "Chili soup", "Fruit salad"}),
                                      Int32s("minutes", {90, 40, 10}),
                                      Vectors("taste", 2, {1, 0, 0, 1, 0.5, 0})})));

  PAIMON_TRY((paimon::GlobalIndex{"taste", "ivf-flat"}.Build(table).status()));
  // No index covers this row, and searches find it all the same.
  PAIMON_TRY(Append(table, MakeBatch({Strings("title", {"Baked apples"}), Int32s("minutes", {30}),
                                      Vectors("taste", 2, {1, 1})})));

  std::printf("The two nearest to (1, 0) that take under an hour\n");
  PAIMON_TRY_ASSIGN(const auto quick, paimon::Predicate::Leaf(PAIMON_OP_LESS, "minutes",
                                                              paimon::Literals().Int(60)));
  paimon::ScanContextBuilder nearest(table);
  nearest.SetVectorSearch("taste", {1, 0}, /*dimension=*/2, /*rows=*/2).SetFilter(quick);
  PAIMON_TRY(Show(table, nearest));

  std::printf("\nThe best matches of \"apple\"\n");
  const auto indexed = paimon::GlobalIndex{"title", "full-text"}.Build(table);
  if (indexed.status().code() == PAIMON_UNSUPPORTED) {
    std::printf("%s\n", indexed.status().ToString().c_str());
    return {};
  }
  PAIMON_TRY(indexed.status());
  paimon::ScanContextBuilder matching(table);
  matching.SetTextSearch("title", "apple", /*rows=*/10);
  return Show(table, matching);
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
