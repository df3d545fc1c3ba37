// Filters on rows.
#pragma once

#include <string_view>

#include "arrow.hpp"
#include "handle.hpp"

namespace paimon {
inline namespace native_v1 {

class Literals : public detail::Builder<Literals, paimon_literals, paimon_literals_destroy> {
 public:
  Literals() : Builder(paimon_literals_new) {}

  Literals& Null() { return Apply(paimon_literals_append_null); }
  Literals& Bool(bool value) { return Apply(paimon_literals_append_bool, value); }
  Literals& Int(int64_t value) { return Apply(paimon_literals_append_int64, value); }
  Literals& Double(double value) { return Apply(paimon_literals_append_double, value); }
  Literals& Date(int32_t days) { return Apply(paimon_literals_append_date, days); }
  Literals& Time(int64_t nanos) { return Apply(paimon_literals_append_time, nanos); }

  Literals& Timestamp(int64_t seconds, int64_t nanos = 0) {
    return Apply(paimon_literals_append_timestamp, seconds, nanos);
  }
  Literals& Decimal(int64_t unscaled, int32_t scale) {
    return Decimal(unscaled < 0 ? -1 : 0, static_cast<uint64_t>(unscaled), scale);
  }
  Literals& Decimal(int64_t high, uint64_t low, int32_t scale) {
    return Apply(paimon_literals_append_decimal, high, low, scale);
  }
  Literals& String(std::string_view text) {
    return Apply(paimon_literals_append_string, text.data(), text.size());
  }
  Literals& Binary(std::string_view bytes) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return Apply(paimon_literals_append_binary, data, bytes.size());
  }
  Literals& Arrow(const ArrowSchema& schema, UniqueArray array) {
    return Apply(paimon_literals_append_arrow, &schema, array.get());
  }
};

// A column's name, followed by the names of fields inside it: "id" or {"address", "city"}.
struct FieldPath {
  FieldPath(const char* name) : names{name} {}
  FieldPath(std::string name) : names{std::move(name)} {}
  FieldPath(std::initializer_list<std::string> path) : names(path) {}
  FieldPath(std::vector<std::string> path) : names(std::move(path)) {}

  std::vector<std::string> names;
};

// A way into a column: `{"payload", "$.user.id", "BIGINT"}` or `{"tags", "$[*]"}`. See
// `paimon_read_context_add_projected_path`.
struct ColumnPath {
  std::string column;
  std::string path;
  // For the values of a VARIANT. Empty leaves them as they are.
  std::string data_type = "";
  int32_t conversion = PAIMON_VARIANT_TRY_CAST;
};

class Predicate : public Handle<paimon_predicate, paimon_predicate_destroy> {
 public:
  using Handle::Handle;

  // `Predicate::Leaf(PAIMON_OP_LESS, "id", Literals().Int(10))`.
  static Result<Predicate> Leaf(int32_t op, const FieldPath& column,
                                const Literals& literals = Literals()) {
    PAIMON_TRY(literals);
    const auto path = detail::CTexts(column.names);
    return detail::Make<Predicate>(paimon_predicate_new_leaf, op, path.data(), path.size(),
                                   literals.get());
  }

  // `Predicate::PathLeaf(PAIMON_OP_EQUAL, {"tags", "$[*]"}, Literals().String("new"))`.
  static Result<Predicate> PathLeaf(int32_t op, const ColumnPath& path,
                                    const Literals& literals = Literals()) {
    PAIMON_TRY(literals);
    return detail::Make<Predicate>(paimon_predicate_new_path_leaf, op, detail::CText(path.column),
                                   detail::CText(path.path), detail::CTextOrNull(path.data_type),
                                   path.conversion, literals.get());
  }

  static Result<Predicate> Compound(int32_t op, const std::vector<const Predicate*>& children) {
    std::vector<const paimon_predicate*> handles;
    for (const Predicate* child : children) handles.push_back(child ? child->get() : nullptr);
    return detail::Make<Predicate>(paimon_predicate_new_compound, op, handles.data(),
                                   handles.size());
  }

  Result<Predicate> And(const Predicate& other) const {
    return Compound(PAIMON_OP_AND, {this, &other});
  }
  Result<Predicate> Or(const Predicate& other) const {
    return Compound(PAIMON_OP_OR, {this, &other});
  }
  Result<Predicate> Not() const { return Compound(PAIMON_OP_NOT, {this}); }
};

}  // namespace native_v1
}  // namespace paimon
