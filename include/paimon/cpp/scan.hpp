// Scans, plans and splits.
#pragma once

#include "predicate.hpp"
#include "table.hpp"

namespace paimon {
inline namespace native {

// A split that a Plan or a Split owns.
class SplitView {
 public:
  explicit SplitView(const paimon_split* split) : split_(split) {}

  const paimon_split* get() const { return split_; }
  uint64_t row_count() const { return paimon_split_row_count(split_); }
  uint64_t byte_size() const { return paimon_split_byte_size(split_); }
  int32_t bucket() const { return paimon_split_bucket(split_); }

 private:
  const paimon_split* split_;
};

class Split : public Handle<paimon_split, paimon_split_destroy> {
 public:
  using Handle::Handle;

  static Result<Split> Clone(SplitView split) {
    return detail::Make<Split>(paimon_split_clone, split.get());
  }

  SplitView view() const { return SplitView(get()); }
  operator SplitView() const { return view(); }
};

class Plan : public Handle<paimon_plan, paimon_plan_destroy> {
 public:
  using Handle::Handle;

  int64_t snapshot_id() const { return paimon_plan_snapshot_id(get()); }
  uint64_t row_count() const { return paimon_plan_row_count(get()); }

  // They live as long as the plan, so a temporary has none to lend.
  std::vector<SplitView> splits() const&& = delete;
  std::vector<SplitView> splits() const& {
    std::vector<SplitView> views;
    for (size_t i = 0; i < paimon_plan_split_count(get()); i++) {
      views.emplace_back(paimon_plan_split(get(), i));
    }
    return views;
  }
};

class Scan : public Handle<paimon_scan, paimon_scan_destroy> {
 public:
  using Handle::Handle;

  // Once the scan has ended the plan is empty, and converts to false.
  Result<Plan> NextPlan() { return detail::Make<Plan>(paimon_scan_next_plan, get()); }
};

class ScanContextBuilder
    : public detail::Builder<ScanContextBuilder, paimon_scan_context,
                             paimon_scan_context_destroy> {
 public:
  explicit ScanContextBuilder(const Table& table)
      : Builder(paimon_scan_context_new, table.get()) {}

  ScanContextBuilder& SetOption(const std::string& key, const std::string& value) {
    return Apply(paimon_scan_context_set_option, detail::CText(key), detail::CText(value));
  }
  ScanContextBuilder& SetBranch(const std::string& branch) {
    return Apply(paimon_scan_context_set_branch, detail::CText(branch));
  }
  ScanContextBuilder& SetFilter(const Predicate& filter) {
    return Apply(paimon_scan_context_set_filter, filter.get());
  }
  ScanContextBuilder& SetCaseSensitive(bool case_sensitive) {
    return Apply(paimon_scan_context_set_case_sensitive, case_sensitive);
  }
  ScanContextBuilder& SetLimit(uint64_t rows) {
    return Apply(paimon_scan_context_set_limit, rows);
  }

  // The builder can be changed and finished again.
  Result<Scan> Finish() const { return Build<Scan>(paimon_scan_new); }
};

}  // namespace native
}  // namespace paimon
