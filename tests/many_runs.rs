//! Buckets with more sorted runs than a merge opens at once.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::support::table::TestTable;
use crate::runtime::Metric;

#[test]
fn runs_above_the_threshold_merge_through_a_temporary_file() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("write-only", "true")];
    let sum = [("merge-engine", "aggregation"), ("fields.v.aggregate-function", "sum")];
    for is_sum in [false, true] {
        let table = TestTable::new(
            "k INT, v INT",
            &[&options[..], if is_sum { &sum[..] } else { &[] }].concat(),
        );
        let (mut model, mut random) = (BTreeMap::new(), fastrand::Rng::with_seed(5));
        for run in 1..=8 {
            let keys = (0..3000).filter(|_| random.u8(..100) < [1, 50][run % 2]);
            table.write(Value::from_iter(keys.map(|key| {
                let value = model.entry(key).or_insert(0);
                *value = if is_sum { *value + run } else { run };
                json!([key, run])
            })));
        }
        let expected = Value::from_iter(model.iter().map(|row| json!([row.0, row.1])));
        let spilled = || table.store().env().scope().metric(Metric::BytesSpilled);
        assert_eq!((table.rows(), spilled()), (expected.clone(), 0));
        assert_eq!(table.with(&[("sort-spill-threshold", "7")]).rows(), expected);
        assert!(spilled() > 0);
    }
}
