// Committing.
#pragma once

#include "table.hpp"

namespace paimon {
inline namespace native {

class CommitMessages : public Handle<paimon_commit_messages, paimon_commit_messages_destroy> {
 public:
  using Handle::Handle;

  size_t size() const { return paimon_commit_messages_count(get()); }
};

class Commit : public Handle<paimon_commit, paimon_commit_destroy> {
 public:
  using Handle::Handle;

  // The id of the new snapshot, or 0 if there was nothing to commit.
  Result<int64_t> Apply(const CommitMessages& messages, int64_t identifier = PAIMON_BATCH_COMMIT) {
    return detail::Get<int64_t>(paimon_commit_apply, get(), messages.get(), identifier);
  }
};

class CommitContextBuilder
    : public detail::Builder<CommitContextBuilder, paimon_commit_context,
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

  // The builder can be changed and finished again.
  Result<Commit> Finish() const { return Build<Commit>(paimon_commit_new); }
};

}  // namespace native
}  // namespace paimon
