#include "vectors.hpp"

#include <duckdb/common/arrow/schema_metadata.hpp>
#include <duckdb/common/types/arrow_aux_data.hpp>
#include <duckdb/common/vector/dictionary_vector.hpp>

namespace duckdb::lake {
namespace {

// The fields of a ROW have ids in their metadata.
bool IsVariant(const ArrowSchema& schema) {
  const auto has_part = [&](int place, std::string_view name) {
    const ArrowSchema& part = *schema.children[place];
    return part.name == name && !part.metadata;
  };
  return schema.n_children == 2 && has_part(0, "metadata") && has_part(1, "value");
}

// A copy of a schema in which each VARIANT bears the name that DuckDB knows it by. It borrows the
// original's texts.
class MarkedSchema {
 public:
  explicit MarkedSchema(const ArrowSchema& original) : schema(original) {
    static const auto kMark =
        ArrowSchemaMetadata::ArrowCanonicalType("arrow.parquet.variant").SerializeMetadata();
    if (IsVariant(original)) schema.metadata = kMark.get();
    for (int64_t i = 0; i < original.n_children; i++) {
      children_.push_back(make_uniq<MarkedSchema>(*original.children[i]));
      pointers_.push_back(&children_.back()->schema);
    }
    schema.children = pointers_.data();
  }

  ArrowSchema schema;

 private:
  vector<unique_ptr<MarkedSchema>> children_;
  vector<ArrowSchema*> pointers_;
};

unique_ptr<ArrowType> ImportType(ClientContext& context, const ArrowSchema& schema) {
  MarkedSchema marked(schema);
  return ArrowType::GetArrowLogicalType(context, marked.schema);
}

template <class T>
const T* ValuesOf(const ArrowArray& array) {
  return static_cast<const T*>(array.buffers[1]) + array.offset;
}

bool HasNulls(const ArrowArray& array) { return array.null_count != 0 && array.buffers[0]; }

bool IsNullAt(const ArrowArray& array, idx_t row) {
  const idx_t bit = array.offset + row;
  return HasNulls(array) &&
         !(static_cast<const uint8_t*>(array.buffers[0])[bit / 8] >> bit % 8 & 1);
}

void KeepAlive(const Batch& owner, Vector& vector) {
  if (owner) vector.AddAuxiliaryData(make_uniq<ArrowAuxiliaryData>(owner));
}

// DuckDB's strings are Arrow's views, but for a pointer in place of the buffer and offset.
struct View {
  uint32_t length;
  uint32_t prefix;
  uint32_t buffer;
  uint32_t offset;
};
static_assert(sizeof(View) == sizeof(string_t) && string_t::INLINE_LENGTH == 12);

// Sets each string to the view at `position(row)`. Rows that `out` has as null stay so.
template <class Position>
void GatherStrings(const ArrowArray& array, idx_t count, Position position, Vector& out) {
  const View* views = ValuesOf<View>(array);
  const auto* buffers = reinterpret_cast<const char* const*>(array.buffers + 2);
  auto* strings = FlatVector::GetDataMutable<string_t>(out);
  const auto copy = [&](idx_t row) {
    const View& view = views[position(row)];
    std::memcpy(static_cast<void*>(strings + row), &view, sizeof view);
    if (view.length > string_t::INLINE_LENGTH) {
      strings[row].SetPointer(const_cast<char*>(buffers[view.buffer]) + view.offset);
    }
  };
  ValidityMask& validity = FlatVector::ValidityMutable(out);
  if (validity.CannotHaveNull() && !HasNulls(array)) {
    for (idx_t row = 0; row < count; row++) copy(row);
    return;
  }
  for (idx_t row = 0; row < count; row++) {
    if (validity.RowIsValid(row) && !IsNullAt(array, position(row))) {
      copy(row);
    } else {
      validity.SetInvalid(row);
    }
  }
}

// DuckDB's own conversion points into arrays of numbers, and takes nested ones apart.
class PlainConverter : public Converter {
 public:
  PlainConverter(ClientContext& context, const ArrowSchema& schema)
      : type_(ImportType(context, schema)), state_(context) {}

  void Convert(const Batch& owner, ArrowArray& array, idx_t first, idx_t count,
               Vector& out) override {
    // Decoding takes as long for a null as for a value.
    if (out.GetType().id() == LogicalTypeId::VARIANT && array.null_count == array.length) {
      return ConstantVector::SetNull(out, count_t(count));
    }
    state_.owned_data = owner;
    ArrowToDuckDBConversion::SetValidityMask(out, array, first, count, 0, -1);
    ArrowToDuckDBConversion::ColumnArrowToDuckDB(out, array, first, state_, count, *type_);
    state_.Reset();
    FlatVector::SetSize(out, count);
    KeepAlive(owner, out);
  }

 private:
  const unique_ptr<ArrowType> type_;
  ArrowArrayScanState state_;
};

class ViewConverter : public Converter {
 public:
  void Convert(const Batch& owner, ArrowArray& array, idx_t first, idx_t count,
               Vector& out) override {
    GatherStrings(array, count, [&](idx_t row) { return first + row; }, out);
    FlatVector::SetSize(out, count);
    KeepAlive(owner, out);
  }
};

// DuckDB computes functions and hashes once for each entry of a dictionary that it knows by its id.
class DictionaryConverter : public Converter {
 public:
  void Convert(const Batch& owner, ArrowArray& array, idx_t first, idx_t count,
               Vector& out) override {
    if (owner != latest_batch_) Meet(owner, array, out.GetType());
    const sel_t* indices = ValuesOf<sel_t>(array) + first;
    if (!dictionary_) {
      ArrowToDuckDBConversion::SetValidityMask(out, array, first, count, 0, -1);
      GatherStrings(*array.dictionary, count, [&](idx_t row) { return indices[row]; }, out);
      FlatVector::SetSize(out, count);
    } else if (HasNulls(array)) {
      SelectionVector entries(count);
      for (idx_t row = 0; row < count; row++) {
        entries[row] = IsNullAt(array, first + row) ? array.dictionary->length : indices[row];
      }
      out.Dictionary(dictionary_, entries, count);
    } else {
      out.Dictionary(dictionary_, SelectionVector(const_cast<sel_t*>(indices), count), count);
    }
    KeepAlive(owner, out);
  }

 private:
  // Makes a dictionary for DuckDB once its entries have proved to repeat.
  void Meet(const Batch& owner, const ArrowArray& array, const LogicalType& type) {
    const ArrowArray& values = *array.dictionary;
    const auto identity = std::make_pair(ValuesOf<View>(values), values.length);
    if (std::exchange(identity_, identity) != identity) {
      dictionary_.reset();
      rows_ = 0;
    }
    latest_batch_ = owner;
    rows_ += array.length;
    if (rows_ < 2 * values.length) return;

    // An entry after the last stands for null. DuckDB is faster without, so it is added on demand.
    const idx_t size = values.length + HasNulls(array);
    if (dictionary_ && dictionary_->data.size() >= size) return;
    Vector entries(type, size);
    GatherStrings(values, values.length, [](idx_t row) { return row; }, entries);
    FlatVector::SetSize(entries, size);
    if (HasNulls(array)) FlatVector::SetNull(entries, values.length, true);
    KeepAlive(owner, entries);

    static std::atomic<idx_t> last_id{0};
    dictionary_ = make_buffer<DictionaryEntry>(std::move(entries));
    dictionary_->id = "paimon " + std::to_string(++last_id);
  }

  // While it is held, no other dictionary can have the address of its own.
  Batch latest_batch_;
  std::pair<const View*, int64_t> identity_;
  int64_t rows_ = 0;
  buffer_ptr<DictionaryEntry> dictionary_;
};

class RunEndConverter : public Converter {
 public:
  explicit RunEndConverter(unique_ptr<Converter> values) : values_(std::move(values)) {}

  void Convert(const Batch& owner, ArrowArray& array, idx_t first, idx_t count,
               Vector& out) override {
    const int32_t* ends = ValuesOf<int32_t>(*array.children[0]);
    const auto run_of = [&](int64_t row) -> idx_t {
      return std::upper_bound(ends, ends + array.children[0]->length, row) - ends;
    };
    const int64_t start = array.offset + first;
    const idx_t first_run = run_of(start), runs = run_of(start + count - 1) + 1 - first_run;
    values_->Convert(owner, *array.children[1], first_run, runs, out);
    if (runs == 1) {
      out.SetVectorType(VectorType::CONSTANT_VECTOR);
      FlatVector::SetSize(out, count);
      return;
    }
    SelectionVector entries(count);
    for (idx_t row = 0, run = 0; row < count; row++) {
      run += ends[first_run + run] == start + static_cast<int64_t>(row);
      entries[row] = run;
    }
    out.Slice(entries, count);
  }

 private:
  const unique_ptr<Converter> values_;
};

}  // namespace

Batch Share(paimon::UniqueArray array) {
  auto batch = make_shared_ptr<ArrowArrayWrapper>();
  std::swap(batch->arrow_array, *array.get());
  return batch;
}

void WidenVariantOffsets(ArrowSchema& schema) {
  for (int64_t i = 0; i < schema.n_children; i++) {
    ArrowSchema& part = *schema.children[i];
    if (IsVariant(schema) && part.format == std::string_view("z")) part.format = "Z";
    WidenVariantOffsets(part);
  }
}

void NullVariantNulls(const ArrowArray& variants, idx_t first, idx_t count, Vector& out) {
  if (variants.null_count == variants.length) return;
  const ArrowArray& values = *variants.children[1];
  const int32_t* starts = ValuesOf<int32_t>(values) + variants.offset + first;
  const auto* bytes = static_cast<const uint8_t*>(values.buffers[2]);
  for (idx_t row = 0; row < count; row++) {
    if (starts[row + 1] == starts[row] || bytes[starts[row]] != 0) continue;
    out.Flatten();
    FlatVector::SetNull(out, row, true);
  }
}

LogicalType TypeOf(ClientContext& context, const ArrowSchema& schema) {
  return ImportType(context, schema)->GetDuckType();
}

unique_ptr<Converter> Converter::For(ClientContext& context, const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  if (schema.dictionary) return make_uniq<DictionaryConverter>();
  if (format == "vu" || format == "vz") return make_uniq<ViewConverter>();
  if (format == "+r") return make_uniq<RunEndConverter>(For(context, *schema.children[1]));
  return make_uniq<PlainConverter>(context, schema);
}

}  // namespace duckdb::lake
