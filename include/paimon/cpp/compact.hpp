// Compaction jobs.
#pragma once

#include <functional>
#include <string_view>

#include "commit.hpp"
#include "predicate.hpp"
#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

struct CompactProgress {
  uint64_t tasks_done;
  uint64_t tasks_total;
  uint64_t bytes_done;
  uint64_t bytes_total;
};

// Called on any thread, never twice at once. A failure stops the job. It must not throw.
using CompactListener = std::function<Status(const CompactProgress&)>;

class CompactTask : public Handle<paimon_compact_task, paimon_compact_task_destroy> {
 public:
  using Handle::Handle;

  static Result<CompactTask> Deserialize(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return detail::Make<CompactTask>(paimon_compact_task_deserialize, data, bytes.size());
  }
  Result<std::string> Serialize(int32_t version = 0) const {
    return detail::GetBytes(paimon_compact_task_serialize, get(), version);
  }

  uint64_t byte_size() const { return paimon_compact_task_byte_size(get()); }

  // Writes the new files. The messages still have to be committed.
  Result<CommitMessages> Run(const Table& table) const {
    return detail::Make<CommitMessages>(paimon_compact_task_run, get(), table.get());
  }
};

class CompactContextBuilder : public detail::Builder<CompactContextBuilder, paimon_compact_context,
                                                     paimon_compact_context_destroy> {
 public:
  // Without a commit user, a random one is picked.
  explicit CompactContextBuilder(const Table& table, const std::string& commit_user = "")
      : Builder(paimon_compact_context_new, table.get(), detail::CTextOrNull(commit_user)) {}

  CompactContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_compact_context_set_option, detail::CText(key), detail::CText(value));
  }
  CompactContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_compact_context_set_branch, detail::CText(branch));
  }
  CompactContextBuilder& SetFull(bool full) { return Apply(paimon_compact_context_set_full, full); }
  CompactContextBuilder& SetPartitionFilter(const Predicate& filter) {
    return Apply(paimon_compact_context_set_partition_filter, filter.get());
  }

  // A job has one goal, so the last call of these five counts.
  CompactContextBuilder& SetGoal(int32_t goal) {
    return Apply(paimon_compact_context_set_goal, goal);
  }
  // What is left out comes from `clustering.columns` and `clustering.strategy`.
  CompactContextBuilder& SetClustering(const std::vector<std::string>& columns = {},
                                       const std::string& strategy = "") {
    const auto names = detail::CTexts(columns);
    return Apply(paimon_compact_context_set_clustering, names.data(), names.size(),
                 detail::CTextOrNull(strategy));
  }
  // With 0, to the table's `bucket`.
  CompactContextBuilder& SetRescaling(int32_t buckets = 0) {
    return Apply(paimon_compact_context_set_rescaling, buckets);
  }
  CompactContextBuilder& SetAdoption(const std::vector<std::string>& paths,
                                     const Options& partition = {}) {
    const auto texts = detail::CTexts(paths);
    const auto pairs = detail::COptions(partition);
    return Apply(paimon_compact_context_set_adoption, texts.data(), texts.size(), pairs.data(),
                 pairs.size());
  }
  CompactContextBuilder& SetGlobalIndex(const std::string& column, const std::string& type) {
    return Apply(paimon_compact_context_set_global_index, detail::CText(column),
                 detail::CText(type));
  }

  // Plans, runs and commits. The id of the new snapshot, or 0 if there was nothing to do.
  Result<int64_t> Compact(CompactListener listener = nullptr) const {
    PAIMON_TRY(status());
    const paimon_compact_progress callback = listener ? Report : nullptr;
    return detail::Get<int64_t>(paimon_compact_apply, get(), callback, &listener);
  }

  // Independent tasks, largest first.
  Result<std::vector<CompactTask>> PlanTasks() const {
    using Tasks = Handle<paimon_compact_plan, paimon_compact_plan_destroy>;
    PAIMON_TRY_ASSIGN(const Tasks plan, Build<Tasks>(paimon_compact_plan_new));
    std::vector<CompactTask> tasks;
    for (size_t i = 0; i < paimon_compact_plan_task_count(plan.get()); i++) {
      const paimon_compact_task* lent = paimon_compact_plan_task(plan.get(), i);
      PAIMON_TRY_ASSIGN(auto task, detail::Make<CompactTask>(paimon_compact_task_clone, lent));
      tasks.push_back(std::move(task));
    }
    return tasks;
  }

 private:
  static paimon_error* Report(void* listener, uint64_t tasks_done, uint64_t tasks_total,
                              uint64_t bytes_done, uint64_t bytes_total) noexcept {
    const CompactProgress progress{tasks_done, tasks_total, bytes_done, bytes_total};
    const Status status = (*static_cast<CompactListener*>(listener))(progress);
    return status.ok() ? nullptr : paimon_error_new(status.code(), status.message().c_str());
  }
};

}  // namespace native_v1
}  // namespace paimon
