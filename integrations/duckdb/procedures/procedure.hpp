// CALL paimon_<name>('table', ...): one of libpaimon's operations on an attached table.
#pragma once

#include <duckdb/function/table_function.hpp>

#include "../source.hpp"

namespace duckdb::lake {

class TableEntry;

// The attached table that a text names, as a query would.
TableEntry& TableNamed(ClientContext& context, Binder& binder, const Value& text);

// One run of a procedure.
struct Invocation {
  const Value& operator[](const char* parameter) const { return arguments.at(parameter); }
  // It must not be NULL.
  std::string Text(const char* parameter) const;
  // An optional parameter's value, if it was given.
  template <class T>
  T Or(const char* parameter, T otherwise) const {
    return (*this)[parameter].IsNull() ? otherwise : (*this)[parameter].GetValue<T>();
  }

  // With the call's `options`, and then these.
  paimon::Table Load(paimon::Options more = {}) const;

  ClientContext& context;
  const paimon::Catalog& catalog;
  const paimon::Identifier& identifier;
  const vector<Column>& columns;
  const std::map<std::string, Value>& arguments;
};

struct Procedure {
  using Parameters = std::vector<std::pair<const char*, LogicalType>>;

  const char* name;
  // They follow the table.
  Parameters required;
  // They are given by name, and are NULL otherwise.
  Parameters optional;
  // The result's one column. Without a name there is no result.
  std::pair<const char*, LogicalType> result;
  vector<Value> (*run)(const Invocation& call);
};

std::vector<Procedure> Procedures();

TableFunction AsFunction(Procedure procedure);

}  // namespace duckdb::lake
