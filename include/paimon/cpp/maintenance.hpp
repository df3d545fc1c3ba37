// Expiry, tags, rollback, consumers and orphan cleaning.
#pragma once

#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

inline Result<uint64_t> ExpireSnapshots(const Table& table) {
  return detail::Get<uint64_t>(paimon_table_expire_snapshots, table.get());
}
inline Result<uint64_t> ExpireChangelog(const Table& table) {
  return detail::Get<uint64_t>(paimon_table_expire_changelog, table.get());
}
inline Result<std::vector<std::string>> ExpirePartitions(const Table& table) {
  return detail::GetStrings(paimon_table_expire_partitions, table.get());
}
inline Result<std::vector<std::string>> ExpireTags(const Table& table) {
  return detail::GetStrings(paimon_table_expire_tags, table.get());
}
inline Result<std::vector<std::string>> ExpireConsumers(const Table& table) {
  return detail::GetStrings(paimon_table_expire_consumers, table.get());
}

// Commits statistics of these columns, or of all, and gives the new snapshot's id.
inline Result<int64_t> Analyze(const Table& table, const std::vector<std::string>& columns = {}) {
  const auto names = detail::CTexts(columns);
  return detail::Get<int64_t>(paimon_table_analyze, table.get(),
                              names.empty() ? nullptr : names.data(), names.size());
}

// Snapshot 0 is the latest, and lifetime 0 is the table's default.
inline Status CreateTag(const Table& table, const std::string& name, int64_t snapshot_id = 0,
                        uint64_t lifetime_millis = 0) {
  return Status(
      paimon_table_create_tag(table.get(), detail::CText(name), snapshot_id, lifetime_millis));
}
inline Status ReplaceTag(const Table& table, const std::string& name, int64_t snapshot_id = 0,
                         uint64_t lifetime_millis = 0) {
  return Status(
      paimon_table_replace_tag(table.get(), detail::CText(name), snapshot_id, lifetime_millis));
}
inline Status RenameTag(const Table& table, const std::string& name, const std::string& new_name) {
  return Status(paimon_table_rename_tag(table.get(), detail::CText(name), detail::CText(new_name)));
}
inline Status DeleteTag(const Table& table, const std::string& name) {
  return Status(paimon_table_delete_tag(table.get(), detail::CText(name)));
}
inline Result<std::vector<std::string>> ListTags(const Table& table) {
  return detail::GetStrings(paimon_table_list_tags, table.get());
}
// The id of the tag's snapshot.
inline Result<int64_t> GetTag(const Table& table, const std::string& name) {
  return detail::Get<int64_t>(paimon_table_get_tag, table.get(), detail::CText(name));
}

inline Status RollbackToSnapshot(const Table& table, int64_t snapshot_id) {
  return Status(paimon_table_rollback_to_snapshot(table.get(), snapshot_id));
}
inline Status RollbackToTag(const Table& table, const std::string& name) {
  return Status(paimon_table_rollback_to_tag(table.get(), detail::CText(name)));
}

inline Result<std::vector<std::string>> ListConsumers(const Table& table) {
  return detail::GetStrings(paimon_table_list_consumers, table.get());
}
// The id of the snapshot that the consumer reads next.
inline Result<int64_t> GetConsumer(const Table& table, const std::string& id) {
  return detail::Get<int64_t>(paimon_table_get_consumer, table.get(), detail::CText(id));
}
inline Status ResetConsumer(const Table& table, const std::string& id, int64_t next_snapshot_id) {
  return Status(paimon_table_reset_consumer(table.get(), detail::CText(id), next_snapshot_id));
}
inline Status DeleteConsumer(const Table& table, const std::string& id) {
  return Status(paimon_table_delete_consumer(table.get(), detail::CText(id)));
}

// The cutoff counts from 1970, and 0 is one day ago.
inline Result<std::vector<std::string>> RemoveOrphanFiles(const Table& table,
                                                          int64_t older_than_millis = 0,
                                                          bool dry_run = false) {
  return detail::GetStrings(paimon_table_remove_orphan_files, table.get(), older_than_millis,
                            dry_run);
}

}  // namespace native_v1
}  // namespace paimon
