//! From the name of an aggregate function to the code that runs it.

use arrow_array::ArrayRef;

use super::arithmetic::{self, Operation};
use super::bytes;
use super::collections::{self, KeyTimes};
use super::keyed_rows::NestedTable;
use super::pick::{self, Position};
use super::reducer::{Fold, Outdated};
use crate::error::{Error, Result, ResultExt};
use crate::merge::sketch;
use crate::merge::steps::Steps;
use crate::options::FieldMergeOptions;
use crate::types::{DataField, TypeKind};

pub(in crate::merge) const LAST_NON_NULL_VALUE: &str = "last_non_null_value";

enum Function {
    Pick(Position),
    Min,
    Max,
    Arithmetic(Operation),
    ListAgg { delimiter: String, distinct: bool },
    Union(fn(&ArrayRef, Fold<'_>) -> Result<ArrayRef>),
    Collect { distinct: bool },
    MergeMap,
    MergeMapByTime(KeyTimes),
    Nested(NestedTable),
}

/// How one column is merged.
pub(in crate::merge) struct Aggregator {
    name: String,
    function: Function,
    ignore_retract: bool,
    outdated: Outdated,
}

impl Aggregator {
    /// Without a function in the settings, the last value that is not null wins.
    pub(in crate::merge) fn new(field: &DataField, settings: FieldMergeOptions) -> Result<Self> {
        let name = settings.function.clone().unwrap_or_else(|| LAST_NON_NULL_VALUE.to_owned());
        let function = Function::named(&name, field.kind(), &settings)
            .context(|| format!("column '{}': aggregate function '{name}'", field.name))?;
        // Java's `collect` appends outdated versions, except through its ignore-retract wrapper.
        let appends = matches!(function, Function::Collect { .. }) && !settings.ignore_retract;
        let outdated = if appends { Outdated::AddedLast } else { Outdated::AddedFirst };
        Ok(Self { name, function, ignore_retract: settings.ignore_retract, outdated })
    }

    /// For a column of a sequence group that has no function: the group's newest version wins.
    pub(in crate::merge) fn newest_of_group() -> Self {
        Self {
            name: "last_value".to_owned(),
            function: Function::Pick(Position::Last),
            ignore_retract: false,
            outdated: Outdated::Ignored,
        }
    }

    pub(in crate::merge) fn reduce(
        &self,
        column: &ArrayRef,
        steps: &mut Steps,
    ) -> Result<ArrayRef> {
        if matches!(self.function, Function::Pick(Position::LastNonNull)) && steps.only_adds() {
            return steps.last_non_null(column);
        }
        let fold = Fold { steps, ignore_retract: self.ignore_retract, outdated: self.outdated };
        match &self.function {
            Function::Pick(position) => pick::by_position(column, *position, fold),
            Function::Min => pick::extreme::<false>(column, fold),
            Function::Max => pick::extreme::<true>(column, fold),
            Function::Arithmetic(operation) => arithmetic::reduce(column, *operation, fold),
            Function::ListAgg { delimiter, distinct } => {
                bytes::list_agg(column, delimiter, *distinct, fold)
            }
            Function::Union(unite) => unite(column, fold),
            Function::Collect { distinct } => collections::collect(column, *distinct, fold),
            Function::MergeMap => collections::merge_map(column, fold),
            Function::MergeMapByTime(times) => times.merge(column, fold),
            Function::Nested(table) => table.reduce(column, fold),
        }
        .context(|| format!("aggregate function '{}'", self.name))
    }
}

impl Function {
    fn named(name: &str, kind: &TypeKind, settings: &FieldMergeOptions) -> Result<Self> {
        use TypeKind::{BigInt, Decimal, Double, Float, Int, SmallInt, TinyInt};
        let need = |fits: bool, wanted: &str, function: Self| match fits {
            true => Ok(function),
            false => Err(Error::invalid_argument(format_args!("it needs {wanted}, not {kind}"))),
        };
        let numeric =
            matches!(kind, TinyInt | SmallInt | Int | BigInt | Float | Double | Decimal { .. });
        let ordered =
            !kind.is_nested() && !matches!(kind, TypeKind::Blob | TypeKind::Geospatial(_));
        let union = |of| need(matches!(kind, TypeKind::VarBinary(_)), "VARBINARY", Self::Union(of));
        let distinct = settings.distinct;
        match name.to_ascii_lowercase().as_str() {
            LAST_NON_NULL_VALUE => Ok(Self::Pick(Position::LastNonNull)),
            "last_value" => Ok(Self::Pick(Position::Last)),
            "first_value" => Ok(Self::Pick(Position::First)),
            "first_non_null_value" | "first_not_null_value" => {
                Ok(Self::Pick(Position::FirstNonNull))
            }
            "primary-key" => Ok(Self::Pick(Position::LastOfAnyKind)),
            "min" => need(ordered, "a type with an order", Self::Min),
            "max" => need(ordered, "a type with an order", Self::Max),
            "bool_and" => need(*kind == TypeKind::Boolean, "BOOLEAN", Self::Min),
            "bool_or" => need(*kind == TypeKind::Boolean, "BOOLEAN", Self::Max),
            "sum" => need(numeric, "a number", Self::Arithmetic(Operation::Sum)),
            "product" => need(numeric, "a number", Self::Arithmetic(Operation::Product)),
            "listagg" => {
                let delimiter = settings.delimiter.clone().unwrap_or_else(|| ",".to_owned());
                let function = Self::ListAgg { delimiter, distinct };
                need(matches!(kind, TypeKind::VarChar(_)), "STRING", function)
            }
            "rbm32" => union(bytes::unite::<sketch::Roaring32>),
            "rbm64" => union(bytes::unite::<sketch::Roaring64>),
            "hll_sketch" => union(bytes::unite::<sketch::Hll>),
            "theta_sketch" => union(bytes::unite::<sketch::Theta>),
            "collect" => {
                need(matches!(kind, TypeKind::Array(_)), "an ARRAY", Self::Collect { distinct })
            }
            "merge_map" => need(matches!(kind, TypeKind::Map(..)), "a MAP", Self::MergeMap),
            "merge_map_with_keytime" => KeyTimes::new(kind, settings).map(Self::MergeMapByTime),
            "nested_update" => NestedTable::replacing(kind, settings).map(Self::Nested),
            "nested_partial_update" => NestedTable::patching(kind, settings).map(Self::Nested),
            _ => Err(Error::unsupported("it is not one of Paimon's built-in functions")),
        }
    }
}
