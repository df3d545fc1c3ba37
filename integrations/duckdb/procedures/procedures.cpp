// What each procedure takes, does and gives.
#include <duckdb/common/types/interval.hpp>

#include "../catalog/warehouse.hpp"
#include "../literals.hpp"
#include "../predicates.hpp"
#include "../values.hpp"
#include "procedure.hpp"

namespace duckdb::lake {
namespace {

using ResultRows = vector<Value>;

ResultRows Done(const paimon::Status& status) {
  Check(status);
  return {};
}

// NULL if there was nothing to commit.
ResultRows NewSnapshot(paimon::Result<int64_t> result) {
  const int64_t id = Take(std::move(result));
  return {id == 0 ? Value(LogicalType::BIGINT) : Value::BIGINT(id)};
}

ResultRows Listed(paimon::Result<std::vector<std::string>> result) {
  const auto names = Take(std::move(result));
  return ResultRows(names.begin(), names.end());
}

// A name that the table lacks stays as it is, for libpaimon to refuse.
std::string StoredName(const Invocation& call, const std::string& typed) {
  std::vector<std::string> names;
  for (const Column& column : call.columns) names.push_back(column.name);
  return MatchName(names, typed).value_or(typed);
}

std::vector<std::string> ChosenColumns(const Invocation& call) {
  auto names = TextsOf(call["columns"], "a column");
  for (std::string& name : names) name = StoredName(call, name);
  return names;
}

paimon::Predicate HasValue(const Invocation& call, const std::string& name, const Value& text) {
  if (text.IsNull()) return Take(paimon::Predicate::Leaf(PAIMON_OP_IS_NULL, name, {}));
  for (const Column& column : call.columns) {
    paimon::Literals literal;
    if (column.name == name && AppendLiteral(text.CastAs(call.context, column.type), literal)) {
      return Take(paimon::Predicate::Leaf(PAIMON_OP_EQUAL, name, literal));
    }
  }
  throw InvalidInputException("no partition has " + name + " = " + text.ToString());
}

// Empty if none was given.
paimon::Predicate ChosenPartition(const Invocation& call) {
  Predicates tests;
  for (const auto& [name, value] : EntriesOf(call["partition"])) {
    tests.Add(HasValue(call, StoredName(call, name), value));
  }
  return tests.All().value_or(paimon::Predicate());
}

paimon::CompactContextBuilder JobInPartition(const Invocation& call) {
  paimon::CompactContextBuilder job(call.Load());
  job.SetPartitionFilter(ChosenPartition(call));
  return job;
}

paimon::GlobalIndex ChosenIndex(const Invocation& call) {
  return {StoredName(call, call.Text("column_name")), call.Text("index_type")};
}

// libpaimon takes 0 for a value that was not given.
int64_t Positive(int64_t value, const char* parameter) {
  if (value <= 0) throw InvalidInputException(std::string(parameter) + " must be positive");
  return value;
}

int64_t ChosenSnapshot(const Invocation& call) {
  const Value& id = call["snapshot_id"];
  return id.IsNull() ? 0 : Positive(BigIntValue::Get(id), "snapshot_id");
}

uint64_t ChosenLifetime(const Invocation& call) {
  const Value& time = call["lifetime"];
  return time.IsNull() ? 0 : Positive(Interval::GetMilli(IntervalValue::Get(time)), "lifetime");
}

paimon::Status SetBuckets(const paimon::Catalog& catalog, const paimon::Identifier& table,
                          const std::string& count) {
  return catalog.AlterTable(table, paimon::SchemaChanges().SetOption("bucket", count));
}

ResultRows Rescale(const Invocation& call) {
  const int32_t buckets = Positive(IntegerValue::Get(call["buckets"]), "buckets");
  const std::string before = Take(call.Load().GetOptions())["bucket"];
  // Postponed buckets have their number in each partition, and not in the option.
  const bool alters = before != "-2" && before != std::to_string(buckets);
  if (alters) Check(SetBuckets(call.catalog, call.identifier, std::to_string(buckets)));
  try {
    return NewSnapshot(paimon::CompactContextBuilder(call.Load()).SetRescaling(buckets).Compact());
  } catch (const std::exception&) {
    // Writers would refuse the table. The call's own scope may have been cancelled.
    const paimon::Catalog catalog = Take(call.catalog.WithScope(Take(paimon::Scope::Create())));
    if (alters) static_cast<void>(SetBuckets(catalog, call.identifier, before));
    throw;
  }
}

ResultRows AddFiles(const Invocation& call) {
  auto paths = TextsOf(call["paths"], "a path");
  for (std::string& path : paths) path = FileSystem::GetFileSystem(call.context).ExpandPath(path);
  paimon::Options partition;
  for (const auto& [name, value] : OptionsOf(call["partition"])) {
    partition[StoredName(call, name)] = value;
  }
  paimon::CompactContextBuilder job(call.Load());
  return NewSnapshot(job.SetAdoption(paths, partition).Compact());
}

ResultRows ExpireSnapshots(const Invocation& call) {
  paimon::Options limits;
  if (!call["keep"].IsNull()) {
    limits = {{"snapshot.num-retained.min", call.Text("keep")},
              {"snapshot.num-retained.max", call.Text("keep")},
              {"snapshot.expire.limit", std::to_string(INT32_MAX)}};
  }
  return {Value::BIGINT(Take(paimon::ExpireSnapshots(call.Load(limits))))};
}

ResultRows RollBack(const Invocation& call) {
  if (call["snapshot_id"].IsNull() == call["tag"].IsNull()) {
    throw InvalidInputException("paimon_rollback takes either snapshot_id or tag");
  }
  return Done(call["tag"].IsNull() ? paimon::RollbackToSnapshot(call.Load(), ChosenSnapshot(call))
                                   : paimon::RollbackToTag(call.Load(), call.Text("tag")));
}

ResultRows RemoveOrphans(const Invocation& call) {
  const Value& time = call["older_than"];
  const int64_t cutoff = time.IsNull() ? 0 : std::max<int64_t>(MillisOf(time), 1);
  return Listed(paimon::RemoveOrphanFiles(call.Load(), cutoff, call.Or("dry_run", false)));
}

}  // namespace

std::vector<Procedure> Procedures() {
  using Call = const Invocation&;
  using Named = std::pair<const char*, LogicalType>;
  const LogicalType text = LogicalType::VARCHAR;
  const Named nothing{nullptr, {}};
  const Named snapshot_id{"snapshot_id", LogicalType::BIGINT};
  // A map or a struct.
  const Named partition{"partition", LogicalType::ANY};
  const Named columns{"columns", LogicalType::LIST(text)};
  const Named lifetime{"lifetime", LogicalType::INTERVAL};
  const Named tag{"tag", text};
  const Named branch{"branch", text};
  const Named new_name{"new_name", text};
  const Procedure::Parameters index{{"column_name", text}, {"index_type", text}};
  const Named expired{"expired", LogicalType::BIGINT};
  // clang-format off
  return {
      {"paimon_compact", {}, {{"fully", LogicalType::BOOLEAN}, partition}, snapshot_id, [](Call call) {
         return NewSnapshot(JobInPartition(call).SetFull(call.Or("fully", false)).Compact());
       }},
      {"paimon_cluster", {}, {columns, {"strategy", text}, partition}, snapshot_id, [](Call call) {
         const auto strategy = call.Or<std::string>("strategy", "");
         return NewSnapshot(
             JobInPartition(call).SetClustering(ChosenColumns(call), strategy).Compact());
       }},
      {"paimon_rescale", {{"buckets", LogicalType::INTEGER}}, {}, snapshot_id, Rescale},
      {"paimon_materialize_deletions", {}, {partition}, snapshot_id, [](Call call) {
         return NewSnapshot(JobInPartition(call).SetGoal(PAIMON_COMPACT_DELETIONS).Compact());
       }},
      {"paimon_compact_manifests", {}, {}, snapshot_id, [](Call call) {
         paimon::CompactContextBuilder job(call.Load());
         return NewSnapshot(job.SetGoal(PAIMON_COMPACT_MANIFESTS).Compact());
       }},
      {"paimon_add_files", {{"paths", LogicalType::LIST(text)}}, {partition}, snapshot_id, AddFiles},
      {"paimon_build_index", index, {partition}, snapshot_id, [](Call call) {
         return NewSnapshot(ChosenIndex(call).Build(call.Load(), ChosenPartition(call)));
       }},
      {"paimon_drop_index", index, {partition}, snapshot_id, [](Call call) {
         return NewSnapshot(ChosenIndex(call).Drop(call.Load(), ChosenPartition(call)));
       }},
      {"paimon_analyze", {}, {columns}, snapshot_id, [](Call call) {
         return NewSnapshot(paimon::Analyze(call.Load(), ChosenColumns(call)));
       }},

      {"paimon_expire_snapshots", {}, {{"keep", LogicalType::INTEGER}}, expired, ExpireSnapshots},
      {"paimon_expire_partitions", {}, {}, {"partition", text}, [](Call call) {
         return Listed(paimon::ExpirePartitions(call.Load()));
       }},
      {"paimon_expire_tags", {}, {}, tag, [](Call call) {
         return Listed(paimon::ExpireTags(call.Load()));
       }},
      {"paimon_remove_orphan_files", {},
       {{"older_than", LogicalType::TIMESTAMP_TZ}, {"dry_run", LogicalType::BOOLEAN}},
       {"path", text}, RemoveOrphans},
      {"paimon_rollback", {}, {snapshot_id, tag}, nothing, RollBack},

      {"paimon_create_tag", {tag}, {snapshot_id, lifetime}, nothing, [](Call call) {
         return Done(paimon::CreateTag(call.Load(), call.Text("tag"), ChosenSnapshot(call),
                                       ChosenLifetime(call)));
       }},
      {"paimon_replace_tag", {tag}, {snapshot_id, lifetime}, nothing, [](Call call) {
         return Done(paimon::ReplaceTag(call.Load(), call.Text("tag"), ChosenSnapshot(call),
                                        ChosenLifetime(call)));
       }},
      {"paimon_rename_tag", {tag, new_name}, {}, nothing, [](Call call) {
         return Done(paimon::RenameTag(call.Load(), call.Text("tag"), call.Text("new_name")));
       }},
      {"paimon_delete_tag", {tag}, {}, nothing, [](Call call) {
         return Done(paimon::DeleteTag(call.Load(), call.Text("tag")));
       }},

      {"paimon_create_branch", {branch}, {tag}, nothing, [](Call call) {
         const auto from = call.Or<std::string>("tag", "");
         return Done(paimon::CreateBranch(call.Load(), call.Text("branch"), from));
       }},
      {"paimon_rename_branch", {branch, new_name}, {}, nothing, [](Call call) {
         return Done(paimon::RenameBranch(call.Load(), call.Text("branch"), call.Text("new_name")));
       }},
      {"paimon_delete_branch", {branch}, {}, nothing, [](Call call) {
         return Done(paimon::DeleteBranch(call.Load(), call.Text("branch")));
       }},
      {"paimon_fast_forward", {branch}, {}, nothing, [](Call call) {
         return Done(paimon::FastForward(call.Load(), call.Text("branch")));
       }},
  };
  // clang-format on
}

}  // namespace duckdb::lake
