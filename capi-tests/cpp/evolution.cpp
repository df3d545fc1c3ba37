// Data evolution: partial writes, updates and deletes by row id, and scans of row ids.
#include "support.hpp"

static void WriteWith(const Table& table, const WriteContextBuilder& context,
                      const std::vector<Column>& columns) {
  Write writer = Must(context.Finish());
  Batch batch = MakeBatch(columns);
  Must(writer.WriteBatch(*batch.schema, std::move(batch.array)));
  Must(Must(CommitContextBuilder(table).Finish()).Apply(Must(writer.PrepareCommit())));
}

static Table ThreeRows(const Warehouse& warehouse) {
  Table table = warehouse.CreateKeyValue({{"row-tracking.enabled", "true"},
                                          {"data-evolution.enabled", "true"},
                                          {"deletion-vectors.enabled", "true"}});
  WriteWith(table, WriteContextBuilder(table).SetColumns({"k"}), {Int32s("k", {1, 2, 3})});
  WriteWith(table, WriteContextBuilder(table).SetColumns({"v"}).SetFirstRowId(0),
            {Strings("v", {"a", "b", "c"})});
  return table;
}

TEST(a_column_is_added_to_existing_rows_and_read_by_row_id) {
  const Table table = ThreeRows(warehouse);
  Same(ReadAll(table), {"1 | a", "2 | b", "3 | c"});
  const Plan plan =
      Must(Must(ScanContextBuilder(table).SetRowRanges({{2, 9}, {0, 0}}).Finish()).NextPlan());
  const Read read = Must(ReadContextBuilder(table).SetProjection({"_ROW_ID", "v"}).Finish());
  Same(Sorted(read.ReadPlan(plan)), {"0 | a", "2 | c"});
  Refused(ScanContextBuilder(table).SetRowRanges({{2, 1}}).Finish(), PAIMON_INVALID_ARGUMENT,
          "no row ids");
}

TEST(an_update_conflicts_with_what_was_written_since_it_read) {
  const Table table = ThreeRows(warehouse);
  const auto update_from = [&](int64_t snapshot) {
    Update update = Must(WriteContextBuilder(table).SetReadSnapshot(snapshot).FinishUpdate());
    Batch batch = MakeBatch({Int64s("_ROW_ID", {1}), Strings("v", {"new"})});
    Must(update.UpdateBatch(*batch.schema, std::move(batch.array)));
    Must(update.DeleteRows({2}));
    return Must(CommitContextBuilder(table).Finish()).Apply(Must(update.PrepareCommit()));
  };
  Refused(update_from(1), PAIMON_CONFLICT, "same column");
  Must(update_from(2));
  Same(ReadAll(table), {"1 | a", "2 | new"});
}
