// BLOB descriptors, reading one BLOB by range, and collecting packs.
#pragma once

#include <string_view>

#include "table.hpp"

namespace paimon {
inline namespace native_v1 {

struct BlobDescriptor {
  std::string uri;
  int64_t offset = 0;
  int64_t length = -1;  // Up to the end of the file.

  // The value to put into a BLOB column.
  Result<std::string> Encode() const {
    return detail::GetBytes(paimon_blob_descriptor_encode, detail::CText(uri), offset, length);
  }

  static Result<BlobDescriptor> Decode(std::string_view value) {
    BlobDescriptor parts;
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.data());
    PAIMON_TRY_ASSIGN(parts.uri, detail::GetBytes(paimon_blob_descriptor_decode, bytes,
                                                  value.size(), &parts.offset, &parts.length));
    return parts;
  }
};

class Blob : public Handle<paimon_blob, paimon_blob_destroy> {
 public:
  using Handle::Handle;

  static Result<Blob> Open(const Table& table, std::string_view descriptor) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(descriptor.data());
    return detail::Make<Blob>(paimon_blob_open, table.get(), bytes, descriptor.size());
  }

  uint64_t size() const { return paimon_blob_size(get()); }

  // Gives the number of bytes read, which is less than `capacity` only at the end.
  Result<size_t> ReadAt(uint64_t offset, void* buffer, size_t capacity) const {
    return detail::Get<size_t>(paimon_blob_read_at, get(), offset, static_cast<uint8_t*>(buffer),
                               capacity);
  }
};

struct CollectedPacks {
  std::vector<std::string> paths;
  uint64_t bytes = 0;
};

// The cutoff counts from 1970, and 0 is one day ago.
inline Result<CollectedPacks> CollectBlobPacks(const Table& table, int64_t older_than_millis = 0,
                                               bool dry_run = false) {
  CollectedPacks packs;
  PAIMON_TRY_ASSIGN(packs.paths, detail::GetStrings(paimon_table_collect_blob_packs, table.get(),
                                                    older_than_millis, dry_run, &packs.bytes));
  return packs;
}

}  // namespace native_v1
}  // namespace paimon
