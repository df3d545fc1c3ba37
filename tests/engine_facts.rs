//! What plans, reads and ANALYZE tell an engine's optimizer is true of the rows.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use fastrand::Rng;
use serde_json::{Value, json};

use super::engine_reads::{
    COLUMNS, KINDS, any_filter, filled, projecting, read_with, rows_of, splits_of,
};
use super::support::table::{TestTable, column_of, sorted};
use crate::error::ErrorCode;
use crate::scan::{Split, TopN};
use crate::table::{Read, ReadSettings, ScanContext, analyze, statistics};
use crate::types::datum_at;

fn assert_facts_hold(table: &TestTable, read: &dyn Read, splits: &[Split]) -> usize {
    let rows = rows_of(table, read, read.read_splits(splits.to_vec()).unwrap());
    let facts = statistics(read, splits).unwrap().1.columns;
    let number = |count: &ArrayRef| {
        count.as_primitive::<Int64Type>().iter().next().flatten().map(|count| count as usize)
    };
    let is_set = |flag: &ArrayRef| flag.as_boolean().value(0);
    let holds = |said: Option<usize>, is_exact, real| {
        if is_exact { said == Some(real) } else { said.is_none_or(|bound| bound >= real) }
    };
    assert!(holds(number(&facts[0]), is_set(&facts[1]), rows.len()));
    let mut exact = 0;
    for (place, (field, column)) in
        table.table.schema().fields.iter().zip(facts[2].as_struct().columns()).enumerate()
    {
        let [min, min_exact, max, max_exact, nulls, nulls_exact, _] = column.as_struct().columns()
        else {
            panic!("{column:?}")
        };
        let values =
            column_of(field.kind(), &rows.iter().map(|row| &row[place]).collect::<Vec<_>>());
        assert!(holds(number(nulls), is_set(nulls_exact), values.null_count()), "{}", field.name);
        let present = || {
            (0..rows.len())
                .map(|row| datum_at(&values, row).unwrap())
                .filter(|value| !value.is_null())
        };
        for (said, is_exact, real, beyond) in [
            (min, min_exact, present().min(), Ordering::Less),
            (max, max_exact, present().max(), Ordering::Greater),
        ] {
            let said = Some(datum_at(said, 0).unwrap()).filter(|bound| !bound.is_null());
            assert!(!is_set(is_exact) || said == real, "{}: {said:?} for {real:?}", field.name);
            assert!(
                said.zip(real).is_none_or(|(said, real)| real.cmp(&said) != beyond),
                "{}",
                field.name
            );
            exact += usize::from(is_set(is_exact));
        }
    }
    exact
}

#[test]
fn bounds_hold_and_what_is_marked_exact_is_exact() {
    for (seed, kind) in (0..).zip(KINDS) {
        let random = &mut Rng::with_seed(seed);
        let table = filled(kind, random);
        let (read, splits) =
            (read_with(&table, ReadSettings::default()).unwrap(), splits_of(&table));
        let exact = assert_facts_hold(&table, &*read, &splits);
        assert!(!kind.is_empty() || exact == 8, "only {exact} bounds of a plain table are exact");
        for piece in read.divide(&splits[0], 500).unwrap() {
            assert_facts_hold(&table, &*read, std::slice::from_ref(&piece));
            let order = read.sort_order(&piece).unwrap();
            let keys =
                rows_of(&table, &*read, read.read_split(&piece).unwrap()).into_iter().map(|row| {
                    order
                        .iter()
                        .map(|name| row[COLUMNS.iter().position(|it| it == name).unwrap()].clone())
                        .collect::<Value>()
                });
            let keys: Vec<_> = keys.collect();
            assert_eq!(sorted(keys.clone()), Value::from(keys), "{kind:?}");
        }
        let filtered = read_with(
            &table,
            ReadSettings { filter: Some(any_filter(random)), ..ReadSettings::default() },
        );
        assert_facts_hold(&table, &*filtered.unwrap(), &splits);
    }
}

#[test]
fn a_top_n_plan_has_the_first_rows_in_fewer_files() {
    let (mut random, mut files_left_out) = (Rng::with_seed(1), 0);
    for kind in [KINDS[0], KINDS[3], KINDS[8], KINDS[10]] {
        let table =
            TestTable::new("p INT, k INT, n BIGINT", &[&[("partition", "p")], kind].concat());
        for _ in 0..8 {
            let (start, has_nulls) = (random.i64(0..100), random.u8(..4) == 0);
            table.write(
                (0..10)
                    .map(|_| {
                        json!([
                            random.u8(..2),
                            random.u8(..60),
                            (!has_nulls || random.bool()).then(|| start + random.i64(0..20))
                        ])
                    })
                    .collect(),
            );
        }
        let read = read_with(&table, projecting(&["n"])).unwrap();
        for _ in 0..20 {
            let top = TopN {
                column: "n".to_owned(),
                is_descending: random.bool(),
                nulls_first: random.bool(),
                rows: random.u64(1..30),
            };
            let mut scan = ScanContext::new(table.table.clone());
            scan.settings.top_n = Some(top.clone());
            let plans =
                [splits_of(&table), scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits];
            let [all, some] =
                plans.each_ref().map(|splits| splits.iter().flat_map(Split::files).count());
            files_left_out += all - some;
            let [expected, found] = plans.map(|splits| {
                let mut values: Vec<_> = rows_of(&table, &*read, read.read_splits(splits).unwrap())
                    .iter()
                    .map(|row| row[0].as_i64())
                    .collect();
                let rank = |value: &Option<i64>| {
                    (
                        value.is_some() == top.nulls_first,
                        value.map(|n| if top.is_descending { -n } else { n }),
                    )
                };
                values.sort_by_key(rank);
                let last = rank(&values[values.len().min(top.rows as usize) - 1]);
                values.retain(|value| rank(value) <= last);
                values
            });
            assert_eq!(found, expected, "{kind:?}, {top:?}");
        }
    }
    assert!(files_left_out > 100, "{files_left_out}");
}

#[test]
fn distinct_counts_are_close_and_outlive_commits_but_not_a_new_schema() {
    let table = TestTable::new("k INT, v STRING", &[]);
    table.write(
        (0..60_000).map(|k| json!([k, (k % 8 > 0).then(|| format!("v{}", k % 8))])).collect(),
    );
    assert_eq!(analyze(&*table.table, None).unwrap(), 2);
    table.write(json!([[0, null]]));
    let distinct = |table: &TestTable| {
        let facts =
            read_with(table, ReadSettings::default()).unwrap().facts(&splits_of(table)).unwrap();
        facts.columns.into_iter().map(|(_, _, distinct)| distinct).collect::<Vec<_>>()
    };
    assert!(
        matches!(distinct(&table)[..], [Some(58_000..=60_000), Some(7)]),
        "{:?}",
        distinct(&table)
    );
    let altered = table.altered(|schema| schema.fields[1].name = "w".into());
    assert_eq!(analyze(&*table.table, None).unwrap_err().code(), ErrorCode::Conflict);
    altered.write(json!([[0, null]]));
    assert_eq!(distinct(&altered), [None, None]);
}
