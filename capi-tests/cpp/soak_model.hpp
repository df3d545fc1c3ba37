// The soak's tables `(stripe INT, k INT, version BIGINT, payload STRING)`. Their rows follow from
// one number: version n rewrites the keys of stripe n % kStripes, and deletes a fifth of them.
#pragma once

#include "support.hpp"

inline constexpr int32_t kStripes = 8;

inline uint64_t Mix(int32_t key, int64_t version) {
  return static_cast<uint64_t>(version << 32 | key) * 0x9e3779b97f4a7c15 >> 40;
}

inline bool IsDeleted(int32_t key, int64_t version) { return Mix(key, version) % 5 == 0; }

inline std::string Payload(int32_t key, int64_t version) {
  const uint64_t mixed = Mix(key, version);
  return std::to_string(mixed) + std::string(mixed % 60, static_cast<char>('a' + mixed % 26));
}

// The batch that makes a version. Without `retracts`, deleted keys are left out.
inline Batch Changes(int32_t key_count, int64_t version, bool retracts) {
  const auto stripe = static_cast<int32_t>(version % kStripes);
  std::vector<int32_t> keys;
  std::vector<RowKind> kinds;
  std::vector<std::string> payloads;
  for (int32_t key = stripe; key < key_count; key += kStripes) {
    if (IsDeleted(key, version) && !retracts) continue;
    keys.push_back(key);
    kinds.push_back(IsDeleted(key, version) ? kDelete : kInsert);
    payloads.push_back(Payload(key, version));
  }
  std::vector<const char*> texts;
  for (const std::string& payload : payloads) texts.push_back(payload.c_str());
  return MakeBatch({Int32s("stripe", std::vector(keys.size(), stripe)), Int32s("k", keys),
                    Int64s("version", std::vector(keys.size(), version)), Strings("payload", texts),
                    RowKinds(kinds)});
}

// The rows at one version.
struct Model {
  int32_t key_count;
  int64_t version;

  // The version that the key's row has, or 0 if there is no row.
  int64_t VersionOf(int32_t key) const {
    const int64_t written = version - ((version - key) % kStripes + kStripes) % kStripes;
    return key < key_count && written > 0 && !IsDeleted(key, written) ? written : 0;
  }

  // Checks a row of a scan or a lookup, and gives its key.
  int32_t CheckRow(const ArrowArray& batch, int64_t row) const {
    ArrowArray* const* columns = batch.children;
    const auto at = [&](int column) { return columns[column]->offset + batch.offset + row; };
    const int32_t key = At<int32_t>(*columns[1], at(1));
    const int64_t written = At<int64_t>(*columns[2], at(2));
    if (written == 0 || written != VersionOf(key)) {
      Fail("at version " + std::to_string(version) + ", key " + std::to_string(key) +
               " has version " + std::to_string(written),
           __FILE__, __LINE__);
    }
    CHECK(At<int32_t>(*columns[0], at(0)) == key % kStripes);
    CHECK(Bytes<int32_t>(*columns[3], at(3)) == Payload(key, written));
    return key;
  }

  // The stream must have each row whose key is below `end`, once.
  Status CheckScan(BatchStream stream, int32_t end) const {
    std::vector<bool> seen(end);
    while (true) {
      PAIMON_TRY_ASSIGN(const UniqueArray batch, stream.Next());
      if (!batch) break;
      for (int64_t row = 0; row < batch->length; row++) {
        const int32_t key = CheckRow(*batch, row);
        CHECK(key < end && !seen[key]);
        seen[key] = true;
      }
    }
    for (int32_t key = 0; key < end; key++) CHECK(seen[key] == (VersionOf(key) != 0));
    return {};
  }

  void CheckLookup(const std::vector<int32_t>& keys, const ArrowArray& rows) const {
    CHECK(rows.length == static_cast<int64_t>(keys.size()));
    const ArrowArray& found = *rows.children[4];
    for (int64_t row = 0; row < rows.length; row++) {
      const bool is_found = Bit(found.buffers[1], found.offset + rows.offset + row);
      CHECK(is_found ? CheckRow(rows, row) == keys[row] : VersionOf(keys[row]) == 0);
    }
  }
};
