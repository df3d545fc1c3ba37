//! What scans see of rows in memory.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{KEYED, Live, offset, prepare, rows, table};
use crate::error::ErrorCode::{InvalidArgument, InvalidState, Unsupported};
use crate::predicate::{ColumnPath, Filter, Literal, Operator};
use crate::scan::ReadView;
use crate::table::{CompactContext, ReadContext};

fn equal(column: &str, value: Literal) -> Filter {
    Filter::leaf(Operator::Equal, vec![column.into()], vec![value]).unwrap()
}

#[test]
fn a_filter_on_an_old_value_finds_no_stale_row() {
    let live = Live::new(&table(&[KEYED]));
    let mut writer = live.writer();
    live.write(&mut writer, &[0, 1, 2], rows("a", &[1, 2, 3])).unwrap();
    live.commit(&prepare(&mut writer)).unwrap();
    let changes = json!([["+U", "a", 1, 7, 0], ["-D", "a", 2, 0, 0], ["+I", "b", 1, 0, 0]]);
    live.write(&mut writer, &[3, 4, 5], changes).unwrap();
    let old = live.select(Some(equal("a", Literal::Int(0))));
    assert_eq!(old, json!([["a", 3, 0, 0], ["b", 1, 0, 0]]));
    assert_eq!(live.select(Some(equal("a", Literal::Int(7)))), json!([["a", 1, 7, 0]]));

    let (scan, _) = live.contexts(Some(equal("p", Literal::Bytes(b"b"[..].into()))));
    let plan = scan.new_scan().unwrap().next_plan().unwrap().unwrap();
    assert_eq!((plan.splits.len(), plan.exact_row_count(), plan.view.is_none()), (1, None, true));
}

/// An ordinary writer that commits each batch at once is the model.
#[test]
fn random_changes_read_as_they_would_if_they_were_committed() {
    let partial = ("merge-engine", "partial-update");
    let layouts = [
        &[][..],
        &[KEYED],
        &[KEYED, ("deletion-vectors.enabled", "true")],
        &[KEYED, partial, ("realtime.spill-enabled", "true")],
    ];
    for (seed, layout) in (0..).zip(layouts) {
        let options = [layout, &[("bucket", "2")]].concat();
        let (live, model) = (Live::new(&table(&options)), table(&options));
        let (mut rng, mut writer, mut waiting) =
            (fastrand::Rng::with_seed(seed), live.writer(), Vec::new());
        for step in 0..40 {
            match rng.u8(..10) {
                0 => writer.seal().unwrap(),
                1 | 2 => waiting.push(prepare(&mut writer)),
                3 | 4 => waiting.drain(..).for_each(|it| _ = live.commit(&it).unwrap()),
                5 => {
                    let mut compaction = CompactContext::new(live.table.table.clone());
                    compaction.settings.full = true;
                    compaction.apply(&|_| Ok(())).unwrap();
                }
                _ => {
                    let row = |_| {
                        let deletes = layout.contains(&KEYED)
                            && !layout.contains(&partial)
                            && rng.u8(..4) == 0;
                        let [a, b] = [(); 2].map(|()| rng.bool().then(|| rng.i32(0..3)));
                        json!([if deletes { "-D" } else { "+I" }, "a", rng.i32(0..6), a, b])
                    };
                    let batch: Value = (0..3).map(row).collect();
                    live.write(&mut writer, &[0, 1, 3].map(|at| step * 4 + at), batch.clone())
                        .unwrap();
                    model.write(batch);
                }
            }
            let tests =
                ["a", "b", "k"].map(|column| equal(column, Literal::Int(rng.i32(0..3).into())));
            for filter in
                [None, Filter::and(tests[rng.usize(..3)..].iter().take(2).cloned().collect()).ok()]
            {
                let expected = model.select(filter.clone()).unwrap();
                assert_eq!(live.select(filter), expected, "seed {seed}, step {step}");
            }
        }
    }
}

#[test]
fn concurrent_scans_see_each_earlier_row_exactly_once() {
    const BATCHES: i64 = 40;
    for layout in [&[][..], &[KEYED]] {
        let live = Live::new(&table(&[layout, &[("realtime.spill-enabled", "true")]].concat()));
        let (written, scans, is_over) =
            (AtomicI64::new(0), AtomicI64::new(0), AtomicBool::new(false));
        let (send, receive) = std::sync::mpsc::channel();
        std::thread::scope(|threads| {
            let scan = || {
                while !is_over.load(SeqCst) {
                    let (before, seen) = (written.load(SeqCst), live.select(None));
                    let count = seen.as_array().unwrap().len() as i64;
                    assert!(count >= before && count % 2 == 0, "{count} rows of {before}");
                    assert_eq!(seen, rows("a", &(0..count).collect::<Vec<_>>()));
                    scans.fetch_add(1, SeqCst);
                }
            };
            let scanners = [(); 3].map(|()| threads.spawn(scan));
            let (live, written, scans) = (&live, &written, &scans);
            let committer = threads.spawn(move || {
                for prepared in receive {
                    live.context.refresh(live.commit(&prepared).unwrap()).unwrap();
                }
            });
            let writer = threads.spawn(move || {
                let mut writer = live.writer();
                for batch in 0..BATCHES {
                    let keys = [2 * batch, 2 * batch + 1];
                    live.write(&mut writer, &keys, rows("a", &keys)).unwrap();
                    written.store(keys[1] + 1, SeqCst);
                    match batch % 4 {
                        1 => writer.seal().unwrap(),
                        3 => send.send(prepare(&mut writer)).unwrap(),
                        _ => {}
                    }
                    // Keeps pace with the scans, so that they fall between all steps.
                    while scans.load(SeqCst) < batch && !scanners.iter().any(|it| it.is_finished())
                    {
                        std::thread::yield_now();
                    }
                }
            });
            let outcomes = [writer.join(), committer.join()];
            is_over.store(true, SeqCst);
            assert!(outcomes.iter().all(Result::is_ok));
        });
        assert_eq!(offset(&live.table, "a"), Some(2 * BATCHES));
        assert_eq!(live.table.rows(), rows("a", &(0..2 * BATCHES).collect::<Vec<_>>()));
    }
}

#[test]
fn a_ticket_serves_one_read_with_its_context_while_it_lasts() {
    let table = table(&[KEYED]);
    let live = Live::new(&table);
    let mut writer = live.writer();
    live.write(&mut writer, &[0], rows("a", &[1])).unwrap();
    let split_of = |live: &Live| {
        live.contexts(None).0.new_scan().unwrap().next_plan().unwrap().unwrap().splits.remove(0)
    };
    let count = |read: &ReadContext, split| -> Result<usize, _> {
        let batches = read.new_read().unwrap().read_split(split).map_err(|error| error.code())?;
        Ok(batches.map(|batch| batch.unwrap().rows).sum())
    };
    let hasty = Live { table: table.with(&[("realtime.read-view-ttl", "0 ms")]), ..live.clone() };
    let (split, expired, read) = (split_of(&live), split_of(&hasty), live.contexts(None).1);
    assert_eq!(split.serialize(0, true).unwrap_err().code(), Unsupported);
    live.commit(&prepare(&mut writer)).unwrap();
    live.context.refresh(None).unwrap();
    assert_eq!(count(&ReadContext::new(table.table.clone()), &split), Err(InvalidArgument));
    assert_eq!(count(&Live::new(&table).contexts(None).1, &split), Err(InvalidArgument));
    assert_eq!([count(&read, &split), count(&read, &split)], [Ok(1), Err(InvalidState)]);
    assert_eq!(count(&read, &expired), Err(InvalidState));
}

#[test]
fn only_plain_batch_scans_of_the_latest_snapshot_take_a_context() {
    let table = table(&[KEYED]);
    table.write(rows("a", &[1]));
    let live = Live::new(&table);
    let mut scans = [(); 3].map(|()| live.contexts(None).0).to_vec();
    scans[0].settings.streaming = true;
    scans[1].settings.view = Some(ReadView::latest(table.store()).unwrap());
    scans[2].settings.top_level_only = true;
    scans.push(Live { table: table.with(&[("scan.snapshot-id", "1")]), ..live }.contexts(None).0);
    for scan in scans {
        let error = scan.new_scan().err().unwrap();
        assert!(
            error.code() == InvalidArgument && error.to_string().contains("real-time"),
            "{error}"
        );
    }
}

#[test]
fn a_path_is_tested_in_memory_and_in_files() {
    for layout in [&[][..], &[("primary-key", "k")]] {
        let usual = [("realtime.enabled", "true"), ("bucket", "1"), ("bucket-key", "k")];
        let options = [&usual, layout, &[("variant.inferShreddingSchema", "true")]].concat();
        let live = Live::new(&super::TestTable::new("k INT, v VARIANT", &options));
        let mut writer = live.writer();
        live.write(&mut writer, &[0, 1], json!([[0, {"a": 1}], [1, {"a": 2}]])).unwrap();
        live.commit(&prepare(&mut writer)).unwrap();
        live.write(&mut writer, &[2, 3], json!([[2, {"a": 1}], [3, {"a": 3}]])).unwrap();
        let path = ColumnPath::new("v", "$.a", Some("INT"), Default::default()).unwrap();
        let filter = Filter::path_leaf(Operator::Equal, path, vec![Literal::Int(1)]).ok();
        assert_eq!(live.select(filter), json!([[0, {"a": 1}], [2, {"a": 1}]]));
    }
}
