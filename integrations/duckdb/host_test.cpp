#include "host_test.hpp"

#include <duckdb/common/types/vector_cache.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <duckdb/storage/table/column_segment.hpp>

#include "vectors.hpp"

namespace duckdb::lake {
namespace {

// Runs a filter, on one thread at a time.
class Evaluator {
 public:
  Evaluator(ClientContext& context, const LogicalType& type, const Expression& filter)
      : context_(context),
        state_(context, filter),
        memory_(Allocator::Get(context), type),
        values_(memory_) {}

  void Test(const ArrowSchema& schema, ArrowArray& array, uint8_t* keep) {
    if (!converter_) converter_ = Converter::For(context_, schema);
    const idx_t length = array.length;
    for (idx_t first = 0; first < length; first += STANDARD_VECTOR_SIZE) {
      const idx_t count = std::min<idx_t>(length - first, STANDARD_VECTOR_SIZE);
      values_.ResetFromCache(memory_);
      converter_->Convert(nullptr, array, first, count, values_);
      SelectionVector kept;
      const idx_t kept_count = Select(count, kept);
      uint8_t* bits = keep + first / 8;
      if (kept_count == count) {
        std::memset(bits, 0xff, (count + 7) / 8);
        continue;
      }
      for (idx_t i = 0; i < kept_count; i++) {
        const idx_t row = kept.get_index(i);
        bits[row / 8] |= 1 << row % 8;
      }
    }
  }

  bool KeepsNull() {
    FlatVector::SetSize(values_, 1);
    FlatVector::SetNull(values_, 0, true);
    SelectionVector kept;
    return Select(1, kept) == 1;
  }

 private:
  idx_t Select(idx_t count, SelectionVector& kept) {
    try {
      idx_t kept_count = count;
      ColumnSegment::FilterSelection(kept, values_, state_, count, kept_count);
      return kept_count;
    } catch (const std::exception&) {
      return count;
    }
  }

  ClientContext& context_;
  ExpressionFilterState state_;
  VectorCache memory_;
  Vector values_;
  unique_ptr<Converter> converter_;
};

// Lends an evaluator to each thread that asks.
class Evaluators {
 public:
  Evaluators(ClientContext& context, LogicalType type, const Expression& filter)
      : context_(context), type_(std::move(type)), filter_(filter.Copy()) {}

  void Test(const ArrowSchema& schema, const ArrowArray& array, uint8_t* keep) {
    auto evaluator = Borrow();
    // DuckDB only reads the array.
    evaluator->Test(schema, const_cast<ArrowArray&>(array), keep);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(evaluator));
  }

 private:
  unique_ptr<Evaluator> Borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return make_uniq<Evaluator>(context_, type_, *filter_);
    auto evaluator = std::move(idle_.back());
    idle_.pop_back();
    return evaluator;
  }

  ClientContext& context_;
  const LogicalType type_;
  const unique_ptr<Expression> filter_;
  std::mutex mutex_;
  vector<unique_ptr<Evaluator>> idle_;
};

}  // namespace

void AddHostTest(ClientContext& context, const paimon::Read& read, const Column& column,
                 const Expression& filter) {
  const auto evaluators = std::make_shared<Evaluators>(context, column.type, filter);
  const auto test = [=](const ArrowSchema& schema, const ArrowArray& values, uint8_t* keep) {
    evaluators->Test(schema, values, keep);
    return paimon::Status();
  };
  Check(read.AddLateTest(column.name, test, kEncodings));
}

bool MayKeepNull(ClientContext& context, const Column& column, const Expression& filter) {
  return Evaluator(context, column.type, filter).KeepsNull();
}

}  // namespace duckdb::lake
