// What the programs share: the clock, percentiles, and the lines that ../bench.py reads.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <initializer_list>
#include <vector>

namespace timing {

using Clock = std::chrono::steady_clock;

inline double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The least of the values that this percentage of them does not exceed.
inline double Percentile(std::vector<double> values, size_t percent) {
  const auto place = values.begin() + (values.size() * percent + 99) / 100 - 1;
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

inline void Print(const char* name, std::initializer_list<double> figures) {
  std::fputs(name, stdout);
  for (const double figure : figures) std::printf("\t%f", figure);
  std::putchar('\n');
}

}  // namespace timing
