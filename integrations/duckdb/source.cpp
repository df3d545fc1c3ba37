#include "source.hpp"

#include <duckdb/common/type_visitor.hpp>

#include "predicates.hpp"
#include "vectors.hpp"

namespace duckdb::lake {

Source::Source(ClientContext& context, paimon::Table opened, Attachment attachment)
    : table(std::move(opened)),
      whole(Take(paimon::ReadContextBuilder(table).Finish())),
      attachment(std::move(attachment)) {
  // Keys are tested in nanoseconds even when they are returned in microseconds.
  const bool rounds = Take(table.GetOptions()).count("read.timestamp-unit");
  const auto is_rounded = [&](const LogicalType& type) {
    return rounds && (type == LogicalType::TIMESTAMP || type == LogicalType::TIMESTAMP_TZ);
  };
  const auto schema = Take(whole.GetSchema());
  for (int64_t i = 0; i < schema->n_children; i++) {
    const LogicalType type = TypeOf(context, *schema->children[i]);
    columns.push_back({schema->children[i]->name, type, !TypeVisitor::Contains(type, is_rounded)});
  }
}

paimon::Plan Pin::Plan(paimon::ScanContextBuilder& scan) {
  const std::lock_guard lock(mutex_);
  if (view_) scan.SetReadView(view_);
  auto plan = Take(Take(scan.Finish()).NextPlan());
  if (!view_) view_ = Take(plan.GetReadView());
  return plan;
}

std::optional<int64_t> Pin::snapshot_id() {
  const std::lock_guard lock(mutex_);
  return view_ ? std::optional(view_.snapshot_id()) : std::nullopt;
}

bool Source::Accepts(const paimon::Predicate& filter) const {
  return paimon::ScanContextBuilder(table).SetFilter(filter).Finish().ok();
}

bool Source::HasAddresses() const {
  // The table's own columns hide those of the same names.
  for (const Column& own : columns) {
    if (own.name == kFilePath.name || own.name == kRowIndex.name) return false;
  }
  const auto read =
      paimon::ReadContextBuilder(table).SetProjection({kFilePath.name, kRowIndex.name}).Finish();
  return read.ok();
}

const Column& Source::column(column_t id) const {
  if (id == kFilePathColumn) return kFilePath;
  if (id == kRowIndexColumn) return kRowIndex;
  if (id == kRowIdColumn) return kRowId;
  if (id == COLUMN_IDENTIFIER_EMPTY) return kEmpty;
  if (IsPathColumn(id)) return paths[id - kFirstPathColumn];
  return id < kFirstAddressColumn ? columns[id] : attachment.address[id - kFirstAddressColumn];
}

column_t Source::PathColumn(const paimon::ColumnPath& path, const LogicalType& type) {
  const auto key = [](const paimon::ColumnPath& it) {
    return std::tie(it.column, it.path, it.data_type, it.conversion);
  };
  for (idx_t place = 0; place < paths.size(); place++) {
    if (key(*paths[place].path) == key(path)) return kFirstPathColumn + place;
  }
  std::string name = path.column + path.path.substr(1) + " #" + std::to_string(paths.size());
  const auto is_taken = [&](const Column& column) { return column.name == name; };
  while (std::any_of(columns.begin(), columns.end(), is_taken)) name += "'";
  paths.push_back({std::move(name), type, false, path});
  return kFirstPathColumn + paths.size() - 1;
}

bool Selection::Request::operator==(const Request& other) const {
  const auto key = [](const Order& it) {
    return std::tie(it.column, it.descending, it.nulls_first);
  };
  if (order && other.order ? key(*order) != key(*other.order) : order || other.order) return false;
  const auto same = [](const auto& left, const auto& right) { return left->Equals(*right); };
  return std::equal(filters.begin(), filters.end(), other.filters.begin(), other.filters.end(),
                    same);
}

const paimon::Plan& Selection::plan() {
  const std::lock_guard lock(mutex_);
  if (plan_) return plan_;
  Predicates filters;
  for (const auto& filter : request.filters) filters.Add(Translator(source).Loosely(*filter));

  paimon::ScanContextBuilder scan(source.table);
  if (const auto filter = filters.All()) scan.SetFilter(*filter);
  if (const auto& order = request.order) {
    // DuckDB's count of rows may be too low for ties, so its bound does the skipping instead.
    const std::string& name = source.column(order->column).name;
    scan.SetTopN(name, order->descending, order->nulls_first, UINT64_MAX);
  }
  plan_ = source.Plan(scan);
  return plan_;
}

shared_ptr<Statistics> Selection::statistics(ClientContext& context) {
  const paimon::Plan& planned = plan();
  const std::lock_guard lock(mutex_);
  if (!statistics_) statistics_ = make_shared_ptr<Statistics>(context, source.whole, planned);
  return statistics_;
}

}  // namespace duckdb::lake
