// Committing.
#pragma once

#include "commit_messages.hpp"
#include "predicate.hpp"
#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

class Commit : public Handle<paimon_commit, paimon_commit_destroy> {
 public:
  using Handle::Handle;

  // The id of the new snapshot, or 0 if there was nothing to commit.
  Result<int64_t> Apply(const CommitMessages& messages, int64_t identifier = PAIMON_BATCH_COMMIT) {
    return detail::Get<int64_t>(paimon_commit_apply, get(), messages.get(), identifier);
  }
  Result<int64_t> FilterAndApply(const CommitMessages& messages,
                                 int64_t identifier = PAIMON_BATCH_COMMIT) {
    return detail::Get<int64_t>(paimon_commit_filter_and_apply, get(), messages.get(), identifier);
  }
  Status Abort(const CommitMessages& messages) {
    return Status(paimon_commit_abort(get(), messages.get()));
  }

  Result<int64_t> Truncate() { return detail::Get<int64_t>(paimon_commit_truncate, get()); }
  Result<int64_t> DropPartitions(const std::vector<Options>& specs) {
    std::vector<paimon_option> pairs;
    std::vector<size_t> counts;
    for (const Options& spec : specs) {
      for (const paimon_option& pair : detail::COptions(spec)) pairs.push_back(pair);
      counts.push_back(spec.size());
    }
    return detail::Get<int64_t>(paimon_commit_drop_partitions, get(), pairs.data(), counts.data(),
                                counts.size());
  }
};

class CommitContextBuilder : public detail::Builder<CommitContextBuilder, paimon_commit_context,
                                                    paimon_commit_context_destroy> {
 public:
  // Without a commit user, a random one is picked.
  explicit CommitContextBuilder(const Table& table, const std::string& commit_user = "")
      : Builder(paimon_commit_context_new, table.get(), detail::CTextOrNull(commit_user)) {}

  CommitContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_commit_context_set_option, detail::CText(key), detail::CText(value));
  }
  CommitContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_commit_context_set_branch, detail::CText(branch));
  }
  CommitContextBuilder& SetOverwrite(const Options& partition = {}) {
    const auto pairs = detail::COptions(partition);
    return Apply(paimon_commit_context_set_overwrite, pairs.data(), pairs.size());
  }

  // Names what the statement read: the rows of that snapshot which match the filter, or all. The
  // commit is CONFLICT if a later one has changed them, or a partition that it replaces.
  CommitContextBuilder& SetReadSnapshot(int64_t snapshot_id,
                                        const Predicate& filter = Predicate()) {
    return Apply(paimon_commit_context_set_read_snapshot, snapshot_id, filter.get());
  }

  // The builder can be changed and finished again.
  Result<Commit> Finish() const { return Build<Commit>(paimon_commit_new); }
};

}  // namespace native_v1
}  // namespace paimon
