// What the process holds, and whether that grows over time.
#pragma once

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

inline long CountEntries(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

inline long ThreadCount() { return CountEntries("/proc/self/task"); }
inline long DescriptorCount() { return CountEntries("/proc/self/fd"); }

struct Usage {
  long resident_kib;
  // Allocated and not freed. It shows a leak that the allocator's slack hides in the resident size.
  long heap_kib;
  long descriptors;
  long threads;

  static Usage Now() {
    long mapped_pages = 0, resident_pages = 0, heap_bytes = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 33
    const struct mallinfo2 heap = mallinfo2();
    heap_bytes = static_cast<long>(heap.uordblks + heap.hblkhd);
#endif
    return {resident_pages * getpagesize() / 1024, heap_bytes / 1024, DescriptorCount(),
            ThreadCount()};
  }
};

struct Gauge {
  const char* name;
  long Usage::* value;
  // Growth up to the sum of these is noise.
  long slack, slack_percent;
};

inline constexpr Gauge kGauges[] = {{"resident KiB", &Usage::resident_kib, 2048, 10},
                                    {"heap KiB", &Usage::heap_kib, 512, 5},
                                    {"descriptors", &Usage::descriptors, 2, 0},
                                    {"threads", &Usage::threads, 1, 0}};

// Work in flight only adds to a sample, whereas a leak raises even the low ones.
inline Usage LowerQuartile(std::vector<Usage> samples) {
  Usage low{};
  for (const Gauge& gauge : kGauges) {
    std::sort(samples.begin(), samples.end(),
              [&](const Usage& a, const Usage& b) { return a.*gauge.value < b.*gauge.value; });
    low.*gauge.value = samples.at(samples.size() / 4).*gauge.value;
  }
  return low;
}

inline constexpr size_t kPeriods = 10;

// The gauges that are higher in both of the last two periods than in the third and the fourth.
// The first two are for filling caches and pools.
inline std::vector<std::string> Growing(const std::vector<Usage>& periods) {
  std::vector<std::string> names;
  for (const Gauge& gauge : kGauges) {
    const auto at = [&](size_t period) { return periods.at(period).*gauge.value; };
    const long early = std::max(at(2), at(3)), late = std::min(at(kPeriods - 2), at(kPeriods - 1));
    if (late > early + gauge.slack + early * gauge.slack_percent / 100) names.push_back(gauge.name);
  }
  return names;
}
