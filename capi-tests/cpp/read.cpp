// What an engine relies on when it reads.
#include <atomic>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <thread>

#include "support.hpp"

static Table Numbers(const Warehouse& warehouse, int32_t count) {
  Table table = warehouse.Create("t", {{"Id", "INT"}, {"name", "STRING"}},
                                 {{"primary-key", "Id"}, {"bucket", "3"}});
  std::vector<int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  for (const char* name : {"old", "new"}) {
    Insert(table, {Int32s("Id", ids), Strings("name", std::vector<const char*>(count, name))});
  }
  return table;
}

TEST(a_column_outlives_its_batch_and_every_handle) {
  UniqueSchema schema;
  UniqueArray column;
  {
    const Warehouse own{warehouse.path};
    const Table table = Numbers(own, 1);
    BatchStream stream = Must(Must(ReadContextBuilder(table).Finish()).ReadPlan(PlanOf(table)));
    schema = Must(stream.GetSchema());
    const UniqueArray batch = Must(stream.Next());
    *column.get() = *batch->children[1];
    batch->children[1]->release = nullptr;
  }
  std::thread([&] {
    CHECK(Value(*schema->children[1], *column, 0) == "new");
    column.reset();
  }).join();
}

TEST(columns_come_as_asked_in_batches_no_larger_than_asked) {
  const Table table = Numbers(warehouse, 100);
  const Plan plan = PlanOf(table);
  CHECK(plan.snapshot_id() == 2 && plan.row_count() == 200);
  ReadContextBuilder builder(table);
  const Read read = Must(builder.SetProjection({"name", "Id"}).SetBatchSize(7).Finish());
  BatchStream stream = Must(read.ReadSplits(plan.splits()));
  int64_t rows = 0;
  while (const UniqueArray batch = Must(stream.Next())) {
    CHECK(batch->length <= 7 && batch->n_children == 2);
    rows += batch->length;
  }
  CHECK(rows == 100 && !Must(stream.Next()));
  CHECK(std::string(Must(read.GetSchema())->children[0]->name) == "name");

  const auto one = Must(Predicate::Leaf(PAIMON_OP_EQUAL, "Id", Literals().Int(42)));
  builder.SetFilter(one).SetProjection({"name"}).SetRowKinds(true);
  Same(Sorted(Must(builder.Finish()).ReadPlan(plan)), {"new | 0"});
  const Lines inexact = Sorted(Must(builder.SetExactFilter(false).Finish()).ReadPlan(plan));
  CHECK(!inexact.empty() && inexact.back() == "new | 0");

  const Read counting = Must(ReadContextBuilder(table).SetProjection({}).SetLimit(61).Finish());
  CHECK(Sorted(counting.ReadPlan(plan)).size() == 61);
  Refused(ReadContextBuilder(table).SetBatchSize(0).Finish(), PAIMON_INVALID_ARGUMENT,
          "at least 1");
  Refused(ReadContextBuilder(table).SetProjection({"Id", "Id"}).Finish(), PAIMON_INVALID_ARGUMENT,
          "twice");
}

TEST(a_batch_scan_has_one_plan_and_a_limit_shortens_it) {
  const Table table = warehouse.CreateKeyValue({{"partition", "v"}});
  Insert(table, {Int32s("k", {1, 2, 3}), Strings("v", {"a", "b", "c"})});
  Scan scan = Must(ScanContextBuilder(table).SetLimit(2).Finish());
  CHECK(Must(scan.NextPlan()).row_count() == 2);
  CHECK(!Must(scan.NextPlan()));
}

TEST(a_batch_scan_can_give_its_splits_a_few_at_a_time) {
  const Table table = warehouse.CreateKeyValue({{"partition", "v"}});
  Scan empty = Must(ScanContextBuilder(table).SetSplitsPerPlan(2).Finish());
  CHECK(Must(empty.NextPlan()).row_count() == 0 && !Must(empty.NextPlan()));

  Insert(table, {Int32s("k", {1, 2, 3}), Strings("v", {"a", "b", "c"})});
  Scan scan = Must(ScanContextBuilder(table).SetSplitsPerPlan(2).Finish());
  CHECK(Must(scan.NextPlan()).row_count() == 2);
  Insert(table, {Int32s("k", {4}), Strings("v", {"d"})});
  CHECK(Must(scan.NextPlan()).row_count() == 1);
  CHECK(!Must(scan.NextPlan()));
  Refused(ScanContextBuilder(table).SetSplitsPerPlan(2).SetStreaming(true).Finish(),
          PAIMON_INVALID_ARGUMENT, "checkpoints");
}

TEST(one_switch_makes_names_ignore_case) {
  const Table table = Numbers(warehouse, 5);
  const auto filter = Must(Predicate::Leaf(PAIMON_OP_GREATER, "ID", Literals().Int(3)));
  ScanContextBuilder scan(table);
  ReadContextBuilder read(table);
  Refused(scan.SetFilter(filter).Finish(), PAIMON_INVALID_ARGUMENT, "no column 'ID'");
  Refused(read.SetProjection({"id"}).Finish(), PAIMON_INVALID_ARGUMENT, "no column 'id'");
  const Plan plan = Must(Must(scan.SetCaseSensitive(false).Finish()).NextPlan());
  Same(Sorted(Must(read.SetFilter(filter).SetCaseSensitive(false).Finish()).ReadPlan(plan)), {"4"});

  const Table twins = warehouse.Create("twins", {{"id", "INT"}, {"ID", "INT"}});
  Refused(ReadContextBuilder(twins).SetCaseSensitive(false).SetProjection({"id"}).Finish(),
          PAIMON_INVALID_ARGUMENT, "ambiguous");
  Refused(ReadContextBuilder(twins).AddProjectedField({"id", "x"}).Finish(),
          PAIMON_INVALID_ARGUMENT, "INT has no fields");
}

TEST(every_kind_of_literal_filters) {
  const Table table = warehouse.Create("t", {{"k", "INT"},
                                             {"b", "BOOLEAN"},
                                             {"f", "DOUBLE"},
                                             {"d", "DECIMAL(5, 2)"},
                                             {"s", "STRING"},
                                             {"z", "BYTES"},
                                             {"day", "DATE"},
                                             {"t", "TIME(3)"},
                                             {"at", "TIMESTAMP(3)"}});
  Column bytes = Strings("z", {"x", "y"});
  bytes.format = "z";
  Insert(table, {Int32s("k", {1, 2}), Column{"b", "b", 2, {"", "\2"}}, Doubles("f", {0.5, 1.5}),
                 Column{"d", "d:5,2", 2, {"", BytesOf<int64_t>({125, 0, -250, -1})}},
                 Strings("s", {nullptr, "é"}), bytes, Fixed<int32_t>("day", "tdD", {0, -1}),
                 Fixed<int32_t>("t", "ttm", {0, 1500}), Fixed<int64_t>("at", "tsm:", {0, -1500})});
  const auto keys = [&](const Predicate& filter) {
    const Read read =
        Must(ReadContextBuilder(table).SetFilter(filter).SetProjection({"k"}).Finish());
    return Sorted(read.ReadPlan(PlanOf(table)));
  };
  const auto equal = [](const char* column, const Literals& literals) {
    return Must(Predicate::Leaf(PAIMON_OP_IN, column, literals));
  };
  const Column two = Int64s("", {2, 3});
  for (const Predicate& second :
       {equal("b", Literals().Bool(true).Null()), equal("f", Literals().Double(1.5)),
        equal("d", Literals().Decimal(-25, 1)), equal("s", Literals().String("é")),
        equal("z", Literals().Binary("y")), equal("day", Literals().Date(-1)),
        equal("t", Literals().Time(1'500'000'000)),
        equal("at", Literals().Timestamp(-2, 500'000'000)),
        equal("k", Literals().Arrow(*Export<ArrowSchema>(two), Export<ArrowArray>(two)))}) {
    Same(keys(second), {"2"});
  }
  const auto no_text = Must(Predicate::Leaf(PAIMON_OP_IS_NULL, "s"));
  const auto has_text = Must(no_text.Not());
  Same(keys(Must(no_text.Or(has_text))), {"1", "2"});
  Same(keys(Must(no_text.And(has_text))), {});
  Refused(Predicate::Leaf(PAIMON_OP_EQUAL, "s", Literals().String("\xff")), PAIMON_INVALID_ARGUMENT,
          "UTF-8");
  Refused(Predicate::Leaf(PAIMON_OP_AND, "s"), PAIMON_INVALID_ARGUMENT, "operator");
}

TEST(every_schema_has_the_timestamp_unit_of_the_read) {
  const Table stored = warehouse.Create("t", {{"k", "INT"}, {"at", "TIMESTAMP(9)"}},
                                        {{"primary-key", "k"}, {"bucket", "1"}});
  const auto unit = [](Result<UniqueSchema> result) {
    const UniqueSchema schema = Must(std::move(result));
    for (int64_t i = 0; i < schema->n_children; i++) {
      const ArrowSchema& column = *schema->children[i];
      if (std::string(column.name) == "at") return std::string(column.format);
    }
    return std::string();
  };
  for (const auto& [option, format] : Options{{"nanos", "tsn:"}, {"micros", "tsu:"}}) {
    const Options options{{"read.timestamp-unit", option}};
    const Table table = Must(stored.Copy(options));
    const Table log = Must(warehouse.catalog.LoadTable({"db", "t$audit_log"}, options));
    Same({unit(table.GetSchema()), unit(Must(ReadContextBuilder(table).Finish()).GetSchema()),
          unit(log.GetSchema()), unit(Must(ReadContextBuilder(log).Finish()).GetSchema()),
          unit(Must(PlanOf(table).GetReadView()).GetSchema()),
          unit(Must(Lookup::Create(table)).GetSchema())},
         Lines(6, format));
    CHECK(unit(table.GetSchema(/*schema_id=*/0)) == "tsn:");
  }
}

TEST(threads_share_one_read) {
  const Table table = Numbers(warehouse, 300);
  const Read read = Must(ReadContextBuilder(table).Finish());
  std::vector<Split> splits;
  {
    const Plan plan = PlanOf(table);
    for (SplitView split : plan.splits()) splits.push_back(Must(Split::Clone(split)));
  }
  std::atomic<size_t> rows{0};
  std::vector<std::thread> threads;
  for (const Split& split : splits) {
    CHECK(split.view().bucket() < 3 && split.view().row_count() < split.view().byte_size());
    threads.emplace_back([&] { rows += Sorted(read.ReadSplit(split)).size(); });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(threads.size() == 3 && rows == 300);
}

TEST(a_failure_in_mid_stream_keeps_its_class_and_repeats) {
  const Table table = warehouse.CreateKeyValue();
  Insert(table, {Int32s("k", {1}), Strings("v", {"a"})});
  const auto first = std::filesystem::directory_iterator(table.location() + "/bucket-0")->path();
  Insert(table, {Int32s("k", {2}), Strings("v", {"b"})});
  const Plan plan = PlanOf(table);
  const Read read = Must(ReadContextBuilder(table).Finish());
  const auto expect_failure = [&](int32_t code) {
    BatchStream stream = Must(read.ReadSplit(plan.splits()[0]));
    Result<UniqueArray> batch = stream.Next();
    while (batch.ok() && *batch) batch = stream.Next();
    Refused(batch, code, first.filename());
    Refused(stream.Next(), code, first.filename());
  };
  std::filesystem::resize_file(first, 20);
  expect_failure(PAIMON_CORRUPT);
  std::filesystem::remove(first);
  expect_failure(PAIMON_NOT_FOUND);
  CHECK(paimon_error_code_from_text("IOError: CANCELLED: a: IO: b") == PAIMON_CANCELLED);
}

// Under valgrind this shows that a failing decoder, ours or a dependency's, leaks nothing.
TEST(a_changed_byte_gives_rows_or_an_error_that_names_the_file) {
  for (const char* format : {"parquet", "orc", "avro"}) {
    const Table table = warehouse.Create(format, {{"k", "INT"}, {"v", "STRING"}},
                                         {{"file.format", format}, {"file.compression", "none"}});
    Insert(table, {Int32s("k", {1, 2, 3}), Strings("v", {"a", nullptr, "c"})});
    const auto path = std::filesystem::directory_iterator(table.location() + "/bucket-0")->path();
    const Plan plan = PlanOf(table);
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const std::string content(std::istreambuf_iterator<char>(file), {});
    size_t failures = 0;
    for (size_t at = 0; at < content.size(); at++) {
      const auto put = [&](int byte) { file.seekp(at).put(static_cast<char>(byte)).flush(); };
      put(content[at] ^ (at % 2 ? 0x7f : 0x02));
      const Runtime cold = Must(RuntimeBuilder().SetOption("threads", "0").Finish());
      const Table damaged = Must(Table::Open(cold, table.location()));
      const auto rows = Rows(Must(Must(ReadContextBuilder(damaged).Finish()).ReadPlan(plan)));
      if (!rows.ok()) {
        const bool is_unknown = rows.status().code() == PAIMON_UNSUPPORTED;
        Refused(rows, is_unknown ? PAIMON_UNSUPPORTED : PAIMON_CORRUPT, path.filename());
        failures++;
      }
      put(content[at]);
    }
    CHECK(failures > content.size() / 10);
  }
}

TEST(the_logger_goes_with_the_last_runtime) {
  const auto witness = std::make_shared<int>();
  auto log = [witness](int32_t, const char*, const char*) {};
  Runtime runtime = Must(RuntimeBuilder().SetLogger(PAIMON_LOG_WARN, std::move(log)).Finish());
  const long held = witness.use_count();
  runtime = Runtime();
  CHECK(witness.use_count() == held - 1);
  Refused(RuntimeBuilder().SetOption("thread", "1").Finish(), PAIMON_INVALID_ARGUMENT, "'thread'");
  Refused(RuntimeBuilder().SetOption("threads", "-1").Finish(), PAIMON_INVALID_ARGUMENT, "'-1'");
}
