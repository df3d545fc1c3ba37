// Lets Arrow's macros carry libpaimon's errors.
#pragma once

#include <arrow/result.h>

#include <paimon/paimon.hpp>

inline arrow::Status ToArrow(const paimon::Status& status) {
  return status.ok() ? arrow::Status::OK() : arrow::Status::IOError(status.ToString());
}

template <class T>
arrow::Result<T> ToArrow(paimon::Result<T> result) {
  ARROW_RETURN_NOT_OK(ToArrow(result.status()));
  return std::move(result).value();
}
