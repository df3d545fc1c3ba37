// Commit messages, and their way from writers to a committer.
#pragma once

#include <string_view>

#include "handle.hpp"

namespace paimon {
inline namespace native_v1 {

class CommitMessages : public Handle<paimon_commit_messages, paimon_commit_messages_destroy> {
 public:
  using Handle::Handle;

  static Result<CommitMessages> Create() {
    return detail::Make<CommitMessages>(paimon_commit_messages_new);
  }
  static Result<CommitMessages> Deserialize(std::string_view bytes, int32_t version = 0) {
    return Parse(paimon_commit_messages_deserialize_list, bytes, version);
  }
  static Result<CommitMessages> DeserializeOne(std::string_view bytes, int32_t version = 0) {
    return Parse(paimon_commit_messages_deserialize_one, bytes, version);
  }
  static Result<CommitMessages> DeserializeCommittable(std::string_view bytes, int64_t* identifier,
                                                       int32_t version = 0) {
    return Parse(paimon_commit_messages_deserialize_committable, bytes, version, identifier);
  }

  size_t size() const { return paimon_commit_messages_message_count(get()); }

  Status Append(const CommitMessages& other) {
    return Status(paimon_commit_messages_append(get(), other.get()));
  }
  Status SetWatermark(int64_t watermark) {
    return Status(paimon_commit_messages_set_watermark(get(), watermark));
  }
  Status SetProperty(const std::string& key, const std::string& value) {
    return Status(
        paimon_commit_messages_set_property(get(), detail::CText(key), detail::CText(value)));
  }

  Result<std::string> Serialize(int32_t version = 0) const {
    return detail::GetBytes(paimon_commit_messages_serialize_list, get(), version);
  }
  Result<std::string> SerializeOne(size_t index, int32_t version = 0) const {
    return detail::GetBytes(paimon_commit_messages_serialize_one, get(), index, version);
  }
  Result<std::string> SerializeCommittable(int64_t identifier, int32_t message_version = 0) const {
    return detail::GetBytes(paimon_commit_messages_serialize_committable, get(), identifier,
                            message_version);
  }

 private:
  template <class Function, class... Arguments>
  static Result<CommitMessages> Parse(Function function, std::string_view bytes,
                                      Arguments... arguments) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return detail::Make<CommitMessages>(function, data, bytes.size(), arguments...);
  }
};

}  // namespace native_v1
}  // namespace paimon
