// A DELETE that libpaimon carries out alone, dropping whole partitions and files unread.
#pragma once

#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/planner/operator/logical_delete.hpp>

namespace duckdb::lake {

// Null unless a predicate keeps exactly the rows that the statement deletes.
optional_ptr<PhysicalOperator> PlanFilterDelete(PhysicalPlanGenerator& planner,
                                                LogicalDelete& step);

}  // namespace duckdb::lake
