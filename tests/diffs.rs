//! A diff compares the rows of two states, whichever files they share.

use serde_json::{Value, json};

use super::support::table::TestTable;

#[test]
fn a_diff_has_the_rows_of_the_end_that_the_start_lacks() {
    let engines: [&[(&str, &str)]; 6] = [
        &[("merge-engine", "partial-update"), ("changelog-producer", "lookup")],
        &[],
        &[("sequence.field", "a")],
        &[("merge-engine", "partial-update")],
        &[("merge-engine", "aggregation"), ("fields.a.aggregate-function", "sum")],
        &[("deletion-vectors.enabled", "true")],
    ];
    let mut random = fastrand::Rng::with_seed(11);
    for engine in engines {
        let keyed = [("primary-key", "k"), ("bucket", "1")];
        let table = TestTable::new("k INT, a INT, b INT", &[&keyed, engine].concat());
        let mut states: Vec<(i64, Value)> = Vec::new();
        for _ in 0..6 {
            let mut row = |k: u8| json!([k, random.u8(..3), random.bool().then_some(1)]);
            let first = states.len() as u8 % 3 * 2;
            table.write((first..first + 3).map(&mut row).collect());
            states.push((table.store().snapshots().latest_id().unwrap().unwrap(), table.rows()));
        }
        for (place, (end, rows)) in states.iter().enumerate() {
            for (start, before) in &states[..place] {
                let mut expected = rows.as_array().unwrap().clone();
                expected.retain(|row| !before.as_array().unwrap().contains(row));
                let range = format!("{start},{end}");
                let diff =
                    [("incremental-between", &*range), ("incremental-between-scan-mode", "diff")];
                let mut found = table.with(&diff).rows().as_array().unwrap().clone();
                // Rows that were written again unchanged may be there too.
                assert!(
                    found.iter().all(|row| rows.as_array().unwrap().contains(row)),
                    "{engine:?} {range}"
                );
                found.retain(|row| expected.contains(row));
                assert_eq!(found, expected, "{engine:?} {range}");
            }
        }
    }
}

#[test]
fn a_row_that_only_a_deletion_vector_removed_is_in_the_audit_log() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("deletion-vectors.enabled", "true")];
    let table = TestTable::new("k INT, v INT", &options);
    let ids = [json!([[1, 1], [2, 2], [3, 3]]), json!([["-D", 2, 2]])].map(|rows| {
        table.write(rows);
        table.store().snapshots().latest_id().unwrap().unwrap().to_string()
    });
    let diff =
        [("incremental-between", &*ids.join(",")), ("incremental-between-scan-mode", "diff")];
    assert_eq!(table.system("audit_log").with(&diff).rows(), json!([["-D", 2, 2]]));
}
