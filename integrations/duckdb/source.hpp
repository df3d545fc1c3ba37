// A table as one query sees it, and the parts of it that the query's scans read.
#pragma once

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/planner/expression.hpp>
#include <deque>
#include <mutex>

#include "row_ids.hpp"
#include "statistics.hpp"

namespace duckdb::lake {

struct Column {
  std::string name;
  LogicalType type;
  // Whether libpaimon's filters see the very values that it returns.
  bool testable;
  // If it is no column of the table, but lies inside one.
  std::optional<paimon::ColumnPath> path = std::nullopt;
};

// The virtual columns. Only the optimizer can ask for ids, and for the empty one when it counts.
constexpr column_t kFilePathColumn = column_t{1} << 63;
constexpr column_t kRowIndexColumn = kFilePathColumn + 1;
constexpr column_t kRowIdColumn = kFilePathColumn + 2;
constexpr column_t kFirstAddressColumn = kFilePathColumn + 3;
constexpr column_t kFirstPathColumn = kFilePathColumn + (column_t{1} << 32);
inline bool IsPathColumn(column_t id) {
  return id >= kFirstPathColumn && id - kFirstPathColumn < UINT32_MAX;
}
inline const Column kFilePath{"__paimon_file_path", LogicalType::VARCHAR, false};
inline const Column kRowIndex{"__paimon_row_index", LogicalType::BIGINT, false};
inline const Column kRowId{"__paimon_row_id", LogicalType::BIGINT, false};
inline const Column kEmpty{"", LogicalType::BOOLEAN, false};

// Every plan that is made through it is of the first one's snapshot, if the table has snapshots.
class Pin {
 public:
  paimon::Plan Plan(paimon::ScanContextBuilder& scan);

  // None before the first plan. 0 is a table without a snapshot.
  std::optional<int64_t> snapshot_id();

 private:
  std::mutex mutex_;
  paimon::SnapshotReadView view_;
};

// What a table of an attached catalog has beyond one that is opened by its path.
struct Attachment {
  optional_ptr<TableCatalogEntry> entry;
  // Its transaction's.
  std::shared_ptr<Pin> pin = std::make_shared<Pin>();
  // The virtual columns by which a statement names the rows that it changes.
  vector<Column> address;
};

class Source {
 public:
  Source(ClientContext& context, paimon::Table opened, Attachment attachment = {});

  paimon::Plan Plan(paimon::ScanContextBuilder& scan) { return attachment.pin->Plan(scan); }

  // A filter may not suit its column, as `contains` does not suit a list.
  bool Accepts(const paimon::Predicate& filter) const;

  // A row that several versions make up has none.
  bool HasAddresses() const;

  const Column& column(column_t id) const;

  // The virtual column for a path. Only the optimizer may add one.
  column_t PathColumn(const paimon::ColumnPath& path, const LogicalType& type);

  const paimon::Table table;
  // Of every column and row.
  const paimon::Read whole;
  vector<Column> columns;
  // From kFirstPathColumn on.
  std::deque<Column> paths;
  RowIds row_ids;
  const Attachment attachment;
};

// The splits of a source that some filters leave. They are planned once, so that what the
// optimizer is told holds for the rows that are then read.
class Selection {
 public:
  struct Order {
    column_t column;
    bool descending;
    bool nulls_first;
  };

  struct Request {
    bool operator==(const Request& other) const;

    // They refer to the source's columns by position. DuckDB still sees to it that they hold.
    vector<shared_ptr<const Expression>> filters;
    // The splits that may have the first rows in this order come first.
    std::optional<Order> order;
  };

  Selection(idx_t id, Source& source, Request request)
      : id(id), source(source), request(std::move(request)) {}

  const paimon::Plan& plan();
  shared_ptr<Statistics> statistics(ClientContext& context);
  bool described() const { return statistics_ != nullptr; }

  const idx_t id;
  Source& source;
  const Request request;

 private:
  std::mutex mutex_;
  paimon::Plan plan_;
  shared_ptr<Statistics> statistics_;
};

}  // namespace duckdb::lake
