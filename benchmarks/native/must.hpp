// Ends the program at the first error of libpaimon.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <paimon/paimon.hpp>

inline void Must(const paimon::Status& status) {
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    std::exit(1);
  }
}

template <class T>
T Must(paimon::Result<T> result) {
  Must(result.status());
  return std::move(result).value();
}
