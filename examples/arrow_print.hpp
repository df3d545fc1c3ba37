// Turns the Arrow arrays that libpaimon returns into text, without an Arrow library.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <paimon/paimon.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace example {

template <class T>
T At(const ArrowArray& array, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(array.buffers[1]) + index * sizeof(T), sizeof(T));
  return value;
}

inline bool Bit(const void* bits, int64_t index) {
  return static_cast<const uint8_t*>(bits)[index / 8] >> index % 8 & 1;
}

template <class Offset>
std::string_view Bytes(const ArrowArray& array, int64_t index) {
  const Offset start = At<Offset>(array, index);
  return {static_cast<const char*>(array.buffers[2]) + start,
          static_cast<size_t>(At<Offset>(array, index + 1) - start)};
}

inline std::string Hex(std::string_view bytes) {
  constexpr size_t kShown = 16;
  std::string text = "0x";
  for (unsigned char byte : bytes.substr(0, kShown)) {
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  }
  return bytes.size() > kShown ? text + "..." : text;
}

template <class T>
std::string Shortest(T number) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, number).ptr};
}

inline std::string Decimal(const ArrowArray& array, int64_t index, size_t scale) {
  __extension__ using Int128 = __int128;
  const auto unscaled = At<Int128>(array, index);
  std::string digits;
  for (Int128 rest = unscaled; rest != 0 || digits.size() <= scale; rest /= 10) {
    digits.insert(digits.begin(), static_cast<char>('0' + std::abs(static_cast<int>(rest % 10))));
  }
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return (unscaled < 0 ? "-" : "") + digits;
}

inline std::string Clock(int64_t count, int64_t per_second, const char* pattern) {
  const int64_t remainder = count % per_second;
  const std::time_t seconds = count / per_second - (remainder < 0);
  const int64_t fraction = remainder < 0 ? remainder + per_second : remainder;
  std::tm parts{};
  char text[64];
  const std::string whole(text,
                          std::strftime(text, sizeof text, pattern, gmtime_r(&seconds, &parts)));
  return fraction ? whole + "." + std::to_string(per_second + fraction).substr(1) : whole;
}

inline std::string Value(const ArrowSchema& type, const ArrowArray& array, int64_t row);

inline std::string Fields(const ArrowSchema& type, const ArrowArray& array, int64_t index,
                          const char* separator) {
  std::string text;
  for (int64_t child = 0; child < type.n_children; child++) {
    text += (child ? separator : "") + Value(*type.children[child], *array.children[child], index);
  }
  return text;
}

inline std::string Items(const ArrowSchema& type, const ArrowArray& array, int64_t start,
                         int64_t end) {
  std::string text = "[";
  for (int64_t item = start; item < end; item++) {
    text += (item > start ? ", " : "") + Value(*type.children[0], *array.children[0], item);
  }
  return text + "]";
}

inline std::string Value(const ArrowSchema& type, const ArrowArray& array, int64_t row) {
  const int64_t index = array.offset + row;
  const std::string format = type.format;
  if (array.buffers[0] && !Bit(array.buffers[0], index)) return "NULL";
  if (format == "b") return Bit(array.buffers[1], index) ? "true" : "false";
  if (format == "c") return std::to_string(At<int8_t>(array, index));
  if (format == "s") return std::to_string(At<int16_t>(array, index));
  if (format == "i") return std::to_string(At<int32_t>(array, index));
  if (format == "l") return std::to_string(At<int64_t>(array, index));
  if (format == "f") return Shortest(At<float>(array, index));
  if (format == "g") return Shortest(At<double>(array, index));
  if (format == "u") return std::string(Bytes<int32_t>(array, index));
  if (format == "z") return Hex(Bytes<int32_t>(array, index));
  if (format == "Z") return Hex(Bytes<int64_t>(array, index));
  if (format == "tdD") return Clock(At<int32_t>(array, index) * int64_t{86400}, 1, "%F");
  if (format == "ttm") return Clock(At<int32_t>(array, index), 1000, "%T");
  if (format == "+s") return "(" + Fields(type, array, index, ", ") + ")";
  if (format == "+l" || format == "+m") {
    return Items(type, array, At<int32_t>(array, index), At<int32_t>(array, index + 1));
  }
  if (format.rfind("+w:", 0) == 0) {
    const int64_t length = std::atoll(type.format + 3);
    return Items(type, array, index * length, (index + 1) * length);
  }
  if (format.rfind("d:", 0) == 0) {
    return Decimal(array, index, std::atoi(type.format + format.find(',') + 1));
  }
  if (format.rfind("ts", 0) == 0) {
    const int64_t per_second = format[2] == 'm' ? 1000 : format[2] == 'u' ? 1000000 : 1000000000;
    return Clock(At<int64_t>(array, index), per_second, "%F %T") + (format.size() > 4 ? "Z" : "");
  }
  return "<" + format + ">";
}

// Each row of the stream as its values with " | " between them.
inline paimon::Result<std::vector<std::string>> Rows(paimon::BatchStream stream) {
  PAIMON_TRY_ASSIGN(const auto schema, stream.GetSchema());
  std::vector<std::string> rows;
  while (true) {
    PAIMON_TRY_ASSIGN(const auto batch, stream.Next());
    if (!batch) return rows;
    for (int64_t row = 0; row < batch->length; row++) {
      rows.push_back(Fields(*schema, *batch, batch->offset + row, " | "));
    }
  }
}

// Prints the column names, then the rows in the order of their text.
inline paimon::Status Print(paimon::BatchStream stream) {
  PAIMON_TRY_ASSIGN(const auto schema, stream.GetSchema());
  PAIMON_TRY_ASSIGN(auto rows, Rows(std::move(stream)));
  for (int64_t column = 0; column < schema->n_children; column++) {
    std::printf("%s%s", column ? " | " : "", schema->children[column]->name);
  }
  std::sort(rows.begin(), rows.end());
  for (const std::string& row : rows) std::printf("\n%s", row.c_str());
  std::printf("\n(%zu rows)\n", rows.size());
  return {};
}

}  // namespace example
