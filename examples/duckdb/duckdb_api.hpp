// DuckDB's C API with owners for its handles. Its errors and libpaimon's become exceptions, which
// Guard hands back to DuckDB.
#pragma once

#include <duckdb_extension_v2.h>

#include <memory>
#include <paimon/paimon.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

DUCKDB_EXTENSION_EXTERN

namespace duck {

struct Error : std::runtime_error {
  Error(DUCKDB_V2_ERROR code, const std::string& text) : runtime_error(text), code(code) {}
  DUCKDB_V2_ERROR code;
};

inline std::string Text(duckdb_v2_str text) { return {text.ptr, text.ptr + text.len}; }
inline duckdb_v2_str Borrow(std::string_view text) { return {text.data(), text.size()}; }

template <class Function, class... Arguments>
void Call(Function function, Arguments... arguments) {
  duckdb_v2_error_info_handle info = nullptr;
  const DUCKDB_V2_ERROR code = function(arguments..., &info);
  if (code == DUCKDB_V2_ERROR_NONE) return;
  duckdb_v2_str text{};
  duckdb_v2_error_info_get_text(info, &text);
  const Error error(code, Text(text));
  duckdb_v2_error_info_destroy(&info);
  throw error;
}

// Calls a function whose last parameter before the error receives a T.
template <class T, class Function, class... Arguments>
T Get(Function function, Arguments... arguments) {
  T out{};
  Call(function, arguments..., &out);
  return out;
}

struct Destroy {
  void operator()(duckdb_v2_arrow_importer_handle it) { duckdb_v2_arrow_importer_destroy(&it); }
  void operator()(duckdb_v2_data_chunk_handle it) { duckdb_v2_data_chunk_destroy(&it); }
  void operator()(duckdb_v2_logical_type_handle it) { duckdb_v2_logical_type_destroy(&it); }
  void operator()(duckdb_v2_schema_handle it) { duckdb_v2_schema_destroy(&it); }
  void operator()(duckdb_v2_table_function_handle it) { duckdb_v2_table_function_destroy(&it); }
  void operator()(duckdb_v2_value_handle it) { duckdb_v2_value_destroy(&it); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;
using Chunk = Owned<duckdb_v2_data_chunk_handle>;
using Importer = Owned<duckdb_v2_arrow_importer_handle>;
using Schema = Owned<duckdb_v2_schema_handle>;
using TableFunction = Owned<duckdb_v2_table_function_handle>;
using Type = Owned<duckdb_v2_logical_type_handle>;
using Value = Owned<duckdb_v2_value_handle>;

// Like Get, for a handle that the caller owns.
template <class Owner, class Function, class... Arguments>
Owner Make(Function function, Arguments... arguments) {
  return Owner(Get<typename Owner::pointer>(function, arguments...));
}

inline bool IsNull(const Value& value) { return Get<bool>(duckdb_v2_value_is_null, value.get()); }

inline std::string Text(const Value& value) {
  return Text(Get<duckdb_v2_str>(duckdb_v2_value_get_varchar, value.get()));
}

// Gives DuckDB a state to keep.
template <class Setter, class Info, class T>
void Store(Setter set, Info info, T state) {
  duckdb_v2_opaque opaque{new T(std::move(state)), [](void* it) { delete static_cast<T*>(it); },
                          nullptr};
  Call(set, info, &opaque);
}

template <class T, class Getter, class Info>
T& Stored(Getter get, Info info) {
  return *static_cast<T*>(Get<void*>(get, info));
}

// Never DuckDB's own INTERNAL, after which it would refuse to use the database.
inline DUCKDB_V2_ERROR CodeOf(const paimon::Status& status) {
  switch (status.code()) {
    case PAIMON_INVALID_ARGUMENT:
      return DUCKDB_V2_ERROR_INPUT_INVALID;
    case PAIMON_UNSUPPORTED:
      return DUCKDB_V2_ERROR_QUERY_NOT_IMPLEMENTED;
    case PAIMON_PERMISSION_DENIED:
      return DUCKDB_V2_ERROR_CONFIGURATION_PERMISSION;
    default:
      return DUCKDB_V2_ERROR_IO_GENERAL;
  }
}

template <class T>
T Take(paimon::Result<T> result) {
  if (!result.ok()) throw Error(CodeOf(result.status()), result.status().ToString());
  return std::move(result).value();
}

// Runs the body of a callback, out of which nothing may be thrown.
template <class Body>
void Guard(duckdb_v2_error_info_handle* info, Body body) noexcept {
  const auto report = [&](DUCKDB_V2_ERROR code, const char* message) {
    const duckdb_v2_str text = Borrow(message);
    duckdb_v2_error_info_set_code(*info, code);
    duckdb_v2_error_info_set_text(*info, &text);
  };
  try {
    body();
  } catch (const Error& error) {
    report(error.code, error.what());
  } catch (const std::exception& error) {
    report(DUCKDB_V2_ERROR_QUERY_EXECUTOR, error.what());
  }
}

}  // namespace duck
