// What DuckDB opens. The extension's body needs DuckDB's C++ symbols, which Python hides from
// other libraries, so this file needs none: it makes them visible, and then loads the body, which
// it carries inside.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <system_error>

asm(".pushsection .rodata\n"
    "body_start: .incbin \"" PAIMON_BODY
    "\"\n"
    "body_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char body_start[], body_end[];

namespace duckdb {
class ExtensionLoader;
}

namespace {

using Register = void (*)(duckdb::ExtensionLoader&);

// Nothing happens if the code is in the main program, whose symbols are visible already.
void ShowSymbolsOfLibraryWith(const void* code) {
  Dl_info library;
  if (dladdr(code, &library)) dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

// The file is never closed: the loader would take the next one with its number for the same.
std::string BodyAsFile() {
  const int file = memfd_create("paimon.duckdb_extension", MFD_CLOEXEC);
  for (const char* rest = body_start; rest < body_end;) {
    const ssize_t written = file < 0 ? -1 : write(file, rest, body_end - rest);
    if (written < 0) throw std::system_error(errno, std::generic_category(), "cannot unpack");
    rest += written;
  }
  return "/proc/self/fd/" + std::to_string(file);
}

Register LoadBody() {
  static const std::string path = BodyAsFile();
  void* body = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = body ? dlsym(body, "paimon_register") : nullptr;
  if (!function) throw std::runtime_error(dlerror());
  return reinterpret_cast<Register>(function);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) void paimon_duckdb_cpp_init(
    duckdb::ExtensionLoader& loader) {
  ShowSymbolsOfLibraryWith(__builtin_return_address(0));
  LoadBody()(loader);
}
