// The host's own storage, and built-in clients whose credentials can be renewed.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "scope.hpp"

namespace paimon {
inline namespace native_v1 {

struct FileStatus {
  std::string name;  // The last component of the path. `Stat` need not set it.
  uint64_t size = 0;
  bool is_directory = false;
  int64_t modified_millis = 0;
};

// Derive from this to bring your own storage. `paimon_file_system_callbacks` states the rules for
// each method. They may run on many threads at once. What is not overridden is UNSUPPORTED.
class HostFileSystem {
 public:
  class Reader {
   public:
    virtual ~Reader() = default;
    virtual uint64_t size() const = 0;
    // How many bytes were read, which is 0 only at the end.
    virtual Result<size_t> Read(ScopeView scope, uint64_t offset, uint8_t* buffer,
                                size_t length) = 0;
  };

  // Its destructor discards the file unless `Finish` has succeeded.
  class Writer {
   public:
    virtual ~Writer() = default;
    virtual Status Write(ScopeView scope, const uint8_t* bytes, size_t length) = 0;
    virtual Status Finish(ScopeView scope) = 0;
  };

  virtual ~HostFileSystem() = default;

  virtual bool IsRemote(const std::string& path) noexcept { return path.rfind('/', 0) != 0; }

  virtual Result<std::unique_ptr<Reader>> Open(ScopeView, const std::string& /*path*/,
                                               std::optional<uint64_t> /*recorded_size*/) {
    return Lacks("Open");
  }
  virtual Result<std::unique_ptr<Writer>> Create(ScopeView, const std::string& /*path*/) {
    return Lacks("Create");
  }
  virtual Status Put(ScopeView, const std::string& /*path*/, const uint8_t* /*bytes*/,
                     size_t /*length*/, bool /*only_if_absent*/) {
    return Lacks("Put");
  }
  virtual Result<FileStatus> Stat(ScopeView, const std::string& /*path*/) { return Lacks("Stat"); }
  virtual Result<std::vector<FileStatus>> List(ScopeView, const std::string& /*path*/) {
    return Lacks("List");
  }
  virtual Status MakeDirectory(ScopeView, const std::string& /*path*/) {
    return Lacks("MakeDirectory");
  }
  virtual Status Remove(ScopeView, const std::string& /*path*/, bool /*recursive*/) {
    return Lacks("Remove");
  }
  virtual Status Rename(ScopeView, const std::string& /*from*/, const std::string& /*to*/) {
    return Lacks("Rename");
  }

 private:
  static Status Lacks(const std::string& method) {
    return Status(PAIMON_UNSUPPORTED, "the host's file system has no " + method);
  }
};

struct Credentials {
  Options options;                    // Such as `s3.access-key`.
  int64_t expiry_millis = INT64_MAX;  // Since 1970.
};

// `paimon_credentials_provider` states when it is called.
using CredentialsProvider = std::function<Result<Credentials>(ScopeView)>;

namespace detail {

// The `user_data` of a provider, which keeps its last answer alive.
struct ProviderCallbacks {
  CredentialsProvider provider;
  Credentials last;
  std::vector<paimon_option> pairs;

  static paimon_error* Fetch(void* data, const paimon_scope* scope, const paimon_option** options,
                             size_t* count, int64_t* expiry_millis) {
    return Callback(PAIMON_IO, [&]() -> Status {
      auto& self = *static_cast<ProviderCallbacks*>(data);
      PAIMON_TRY_ASSIGN(self.last, self.provider(ScopeView(scope)));
      self.pairs = COptions(self.last.options);
      *options = self.pairs.data();
      *count = self.pairs.size();
      *expiry_millis = self.last.expiry_millis;
      return {};
    });
  }
};

// The C callbacks of a HostFileSystem, whose `user_data` is a `new Shared`.
struct HostCallbacks {
  struct Shared {
    std::shared_ptr<HostFileSystem> host;
    std::string principal;
  };
  using Reader = HostFileSystem::Reader;
  using Writer = HostFileSystem::Writer;

  static HostFileSystem& Host(void* self) { return *static_cast<Shared*>(self)->host; }

  template <class Work>
  static paimon_error* Run(Work work) noexcept {
    return Callback(PAIMON_IO, std::move(work));
  }

  static paimon_error* Open(void* self, const paimon_scope* scope, const char* path, int64_t* size,
                            void** file) {
    return Run([&]() -> Status {
      std::optional<uint64_t> recorded;
      if (*size >= 0) recorded = static_cast<uint64_t>(*size);
      PAIMON_TRY_ASSIGN(auto reader, Host(self).Open(ScopeView(scope), path, recorded));
      *size = static_cast<int64_t>(reader->size());
      *file = reader.release();
      return {};
    });
  }

  static paimon_error* Read(void*, const paimon_scope* scope, void* file, uint64_t offset,
                            uint8_t* buffer, size_t length, size_t* count) {
    return Run([&]() -> Status {
      Reader& reader = *static_cast<Reader*>(file);
      PAIMON_TRY_ASSIGN(*count, reader.Read(ScopeView(scope), offset, buffer, length));
      return {};
    });
  }

  static paimon_error* Create(void* self, const paimon_scope* scope, const char* path,
                              void** file) {
    return Run([&]() -> Status {
      PAIMON_TRY_ASSIGN(auto writer, Host(self).Create(ScopeView(scope), path));
      *file = writer.release();
      return {};
    });
  }

  static paimon_error* Write(void*, const paimon_scope* scope, void* file, const uint8_t* bytes,
                             size_t length) {
    return Run([&] { return static_cast<Writer*>(file)->Write(ScopeView(scope), bytes, length); });
  }

  static paimon_error* Finish(void*, const paimon_scope* scope, void* file) {
    paimon_error* error = Run([&] { return static_cast<Writer*>(file)->Finish(ScopeView(scope)); });
    if (!error) delete static_cast<Writer*>(file);
    return error;
  }

  static paimon_error* Put(void* self, const paimon_scope* scope, const char* path,
                           const uint8_t* bytes, size_t length, bool only_if_absent) {
    return Run(
        [&] { return Host(self).Put(ScopeView(scope), path, bytes, length, only_if_absent); });
  }

  static paimon_error* Stat(void* self, const paimon_scope* scope, const char* path, uint64_t* size,
                            bool* is_directory, int64_t* modified) {
    return Run([&]() -> Status {
      PAIMON_TRY_ASSIGN(const FileStatus found, Host(self).Stat(ScopeView(scope), path));
      *size = found.size;
      *is_directory = found.is_directory;
      *modified = found.modified_millis;
      return {};
    });
  }

  static paimon_error* List(void* self, const paimon_scope* scope, const char* path,
                            paimon_listing* listing) {
    return Run([&]() -> Status {
      PAIMON_TRY_ASSIGN(const auto children, Host(self).List(ScopeView(scope), path));
      for (const FileStatus& child : children) {
        PAIMON_TRY(Status(paimon_listing_add(listing, CText(child.name), child.size,
                                             child.is_directory, child.modified_millis)));
      }
      return {};
    });
  }

  static paimon_error* MakeDirectory(void* self, const paimon_scope* scope, const char* path) {
    return Run([&] { return Host(self).MakeDirectory(ScopeView(scope), path); });
  }

  static paimon_error* Remove(void* self, const paimon_scope* scope, const char* path,
                              bool recursive) {
    return Run([&] { return Host(self).Remove(ScopeView(scope), path, recursive); });
  }

  static paimon_error* Rename(void* self, const paimon_scope* scope, const char* from,
                              const char* to) {
    return Run([&] { return Host(self).Rename(ScopeView(scope), from, to); });
  }

  static paimon_file_system_callbacks Of(Shared shared) {
    return {sizeof(paimon_file_system_callbacks),
            new Shared(std::move(shared)),
            [](void* self) { delete static_cast<Shared*>(self); },
            [](void* self, const char* path) noexcept { return Host(self).IsRemote(path); },
            Open,
            Read,
            [](void*, void* file) { delete static_cast<Reader*>(file); },
            Create,
            Write,
            Finish,
            [](void*, void* file) { delete static_cast<Writer*>(file); },
            Put,
            Stat,
            List,
            MakeDirectory,
            Remove,
            Rename,
            [](void* self) { return CText(static_cast<Shared*>(self)->principal); }};
  }
};

}  // namespace detail

class FileSystem : public Handle<paimon_file_system, paimon_file_system_destroy> {
 public:
  using Handle::Handle;

  static Result<FileSystem> FromHost(std::shared_ptr<HostFileSystem> host) {
    return FromHost(std::move(host), "");
  }

  // File systems with the same `principal` share their files in the local cache.
  static Result<FileSystem> FromHost(std::shared_ptr<HostFileSystem> host, std::string principal) {
    if (!host) return Status(PAIMON_INVALID_ARGUMENT, "'host' is null");
    const auto callbacks = detail::HostCallbacks::Of({std::move(host), std::move(principal)});
    return detail::Make<FileSystem>(paimon_file_system_new, &callbacks);
  }

  static Result<FileSystem> BuiltIn(const Options& options) {
    const auto pairs = detail::COptions(options);
    return detail::Make<FileSystem>(paimon_file_system_new_built_in, pairs.data(), pairs.size());
  }

  static Result<FileSystem> WithCredentials(const Options& options, CredentialsProvider provider) {
    if (!provider) return Status(PAIMON_INVALID_ARGUMENT, "'provider' is empty");
    using detail::ProviderCallbacks;
    const auto pairs = detail::COptions(options);
    const paimon_credentials_provider callbacks = {
        sizeof callbacks, new ProviderCallbacks{std::move(provider), {}, {}},
        [](void* self) { delete static_cast<ProviderCallbacks*>(self); }, ProviderCallbacks::Fetch};
    return detail::Make<FileSystem>(paimon_file_system_new_with_credentials, pairs.data(),
                                    pairs.size(), &callbacks);
  }

  Status RenewCredentials(const Options& options) const {
    const auto pairs = detail::COptions(options);
    return Status(paimon_file_system_renew_credentials(get(), pairs.data(), pairs.size()));
  }
};

}  // namespace native_v1
}  // namespace paimon
