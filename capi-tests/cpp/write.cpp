// Routing, shared writes and overwriting writers.
#include "support.hpp"

static const Options kDynamic = {{"primary-key", "k"}};

static Result<Routes> RouteKeys(const Table& table, const std::vector<int32_t>& keys,
                                int32_t writers) {
  Batch batch = MakeBatch({Int32s("k", keys)});
  return Route(table, *batch.schema, std::move(batch.array), writers);
}

static Lines Shown(const Routes& routes) {
  Lines rows;
  for (int64_t row = 0; row < routes.array->length; row++) {
    std::string text;
    for (int column = 0; column < 3; column++) {
      text += Value(*routes.schema->children[column], *routes.array->children[column], row) + ";";
    }
    rows.push_back(text);
  }
  return rows;
}

TEST(routing_needs_only_the_key_and_partition_columns) {
  const Options options = {
      {"bucket", "4"}, {"bucket-key", "k"}, {"bucket-function.type", "mod"}, {"partition", "v"}};
  const Table table = warehouse.Create("t", {{"k", "INT"}, {"v", "STRING"}, {"x", "INT"}}, options);
  Batch batch = MakeBatch({Strings("v", {"a/b", nullptr}), Int32s("k", {6, -1})});
  Same(Shown(Must(Route(table, *batch.schema, batch.array.get()))),
       {"v=a%2Fb;2;0;", "v=__DEFAULT_PARTITION__;3;0;"});
  CHECK(!batch.array);
  Refused(RouteKeys(table, {1}, 1), PAIMON_INVALID_ARGUMENT, "column 'v'");
  Refused(RouteKeys(table, {1}, 0), PAIMON_INVALID_ARGUMENT, "among 0");
}

TEST(writers_share_the_keys_of_a_dynamic_table) {
  const Table table = warehouse.CreateKeyValue(kDynamic);
  const std::vector<int32_t> keys = {1, 2, 3, 4, 5, 6};
  const Routes routes = Must(RouteKeys(table, keys, 2));
  CHECK(routes.array->children[1]->null_count == 6);
  for (int32_t index : {0, 1}) {
    Write writer = Must(WriteContextBuilder(table).SetSlot(index, 2).Finish());
    for (size_t row = 0; row < keys.size(); row++) {
      Batch batch = MakeBatch({Int32s("k", {keys[row]}), Strings("v", {"x"})});
      const bool is_own = At<int32_t>(*routes.array->children[2], row) == index;
      CHECK(writer.WriteBatch(*batch.schema, std::move(batch.array)).ok() == is_own);
    }
    Must(Must(CommitContextBuilder(table).Finish()).Apply(Must(writer.PrepareCommit())));
  }
  CHECK(ReadAll(table).size() == keys.size());
  Refused(WriteContextBuilder(table).SetSlot(2, 2).Finish(), PAIMON_INVALID_ARGUMENT, "writer 2");
}

TEST(input_that_the_host_vouches_for_is_written_alike) {
  const Table table = warehouse.CreateKeyValue();
  Write writer = Must(WriteContextBuilder(table).SetValidateInput(false).Finish());
  Batch batch = MakeBatch({Int32s("k", {1, 2}), Strings("v", {"é", nullptr})});
  Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  Must(Must(CommitContextBuilder(table).Finish()).Apply(Must(writer.PrepareCommit())));
  Same(ReadAll(table), {"1 | é", "2 | NULL"});
}

TEST(only_an_overwriting_writer_rescales) {
  const Table table = warehouse.CreateKeyValue({{"primary-key", "k"}, {"bucket", "1"}});
  Insert(table, {Int32s("k", {1, 2}), Strings("v", {"a", "b"})});
  const std::string json = Must(table.GetSchemaJson());
  const std::string old_count = R"("1")";
  const std::string rescaled = std::string(json).replace(json.find(old_count), 3, R"("3")");
  const Table wider = Must(Table::Open(warehouse.runtime, table.location(), {}, rescaled));
  for (bool overwrite : {false, true}) {
    Write writer = Must(WriteContextBuilder(wider).SetOverwrite(overwrite).Finish());
    Batch batch = MakeBatch({Int32s("k", {1, 2, 3, 4}), Strings("v", {"w", "x", "y", "z"})});
    const Status status = writer.WriteBatch(*batch.schema, std::move(batch.array));
    overwrite ? Must(status) : Refused(status, PAIMON_INVALID_STATE, "overwrite it to rescale");
  }
}
