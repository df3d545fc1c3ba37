//! Offsets, and how commits and branches keep them.

use serde_json::json;

use super::{KEYED, Live, TestTable, offset, prepare, rows, table};
use crate::commit::message_bytes::{decode_committable, encode_committable};
use crate::error::ErrorCode::{Conflict, InvalidArgument, InvalidState, Unsupported};
use crate::maintain::{remove_orphans, tags};
use crate::meta::Offsets;
use crate::store::realtime::RealtimeContext;
use crate::table::CommitContext;
use crate::tests::support::now_millis;

fn offsets_file(table: &TestTable) -> String {
    let latest = table.store().snapshots().latest().unwrap().unwrap();
    Offsets::file_of(&latest).unwrap().to_owned()
}

#[test]
fn rows_show_once_before_and_after_their_commit() {
    for options in [&[][..], &[KEYED], &[KEYED, ("realtime.spill-enabled", "true")]] {
        let (table, all) = (table(options), rows("a", &[1, 2, 3]));
        let live = Live::new(&table);
        let mut writer = live.writer();
        live.write(&mut writer, &[10, 12], rows("a", &[1, 2])).unwrap();
        writer.seal().unwrap();
        live.write(&mut writer, &[15], rows("a", &[3])).unwrap();
        assert_eq!(
            (live.select(None), table.rows(), offset(&table, "a")),
            (all.clone(), json!([]), None)
        );
        let prepared = prepare(&mut writer);
        let range = &prepared.offset_ranges().unwrap()[0];
        assert_eq!((range.start, range.end, live.select(None)), (10, 16, all.clone()));

        let (_, shipped) =
            decode_committable(&encode_committable(1, &prepared, 0).unwrap(), 0).unwrap();
        assert_eq!(live.commit(&shipped).unwrap(), Some(1));
        assert_eq!((live.select(None), table.rows()), (all.clone(), all.clone()));
        live.context.refresh(Some(1)).unwrap();
        assert_eq!(
            (live.select(None), offset(&table, "a"), offset(&table, "b")),
            (all.clone(), Some(16), None)
        );
        assert_eq!(
            std::fs::read_to_string(offsets_file(&table)).unwrap(),
            r#"{"version":1,"offsets":[{"partition":{"p":"a"},"bucket":0,"offset":16}]}"#
        );
        assert_eq!(table.store().snapshots().get(1).unwrap().properties.unwrap().len(), 1);

        assert_eq!(live.commit(&prepared).unwrap(), None);
        assert_eq!(
            live.write(&mut writer, &[15], rows("a", &[4])).unwrap_err().code(),
            InvalidArgument
        );
        assert_eq!(live.select(None), all);
    }
}

#[test]
fn a_replay_from_the_stored_offset_loses_and_doubles_nothing() {
    let table = table(&[]);
    let lost = Live::new(&table);
    let mut writer = lost.writer();
    lost.write(&mut writer, &[0, 1], rows("a", &[0, 1])).unwrap();
    lost.commit(&prepare(&mut writer)).unwrap();
    lost.write(&mut writer, &[2, 3], rows("a", &[2, 3])).unwrap();
    let overlapping = prepare(&mut writer);
    lost.write(&mut writer, &[4], rows("a", &[4])).unwrap();
    assert!(
        lost.commit(&prepare(&mut writer)).unwrap_err().to_string().contains("leave a range out")
    );

    let live = Live::new(&table);
    let mut writer = live.writer();
    assert_eq!(offset(&table, "a"), Some(2));
    assert_eq!(live.write(&mut writer, &[1], rows("a", &[1])).unwrap_err().code(), InvalidArgument);
    live.write(&mut writer, &[2], rows("a", &[2])).unwrap();
    live.commit(&prepare(&mut writer)).unwrap();
    assert_eq!(lost.commit(&overlapping).unwrap_err().code(), Conflict);
    // The other context's segment of offsets 2 and 3 is now half covered.
    assert_eq!(lost.select(None), rows("a", &[0, 1, 2, 3, 4]));
    live.write(&mut writer, &[3, 4], rows("a", &[3, 4])).unwrap();
    live.commit(&prepare(&mut writer)).unwrap();
    assert_eq!(table.rows(), rows("a", &[0, 1, 2, 3, 4]));
}

#[test]
fn order_and_retries_are_checked_where_no_offset_is_stored() {
    let table = table(&[]);
    let live = Live::new(&table);
    let mut writer = live.writer();
    let [first, second, third] = [1, 2, 3].map(|key| {
        live.write(&mut writer, &[key], rows("a", &[key])).unwrap();
        prepare(&mut writer)
    });
    // Otherwise `first` would then pass for a retry, and its row would be lost.
    assert_eq!(live.commit(&second).unwrap_err().code(), Conflict);
    live.commit(&first).unwrap();

    CommitContext::new(table.table.clone()).new_commit().unwrap().truncate().unwrap();
    assert_eq!(live.commit(&first).unwrap(), None);
    assert_eq!(live.commit(&third).unwrap_err().code(), Conflict);
    let mut both = third;
    both.append(&second);
    live.commit(&both).unwrap();
    assert_eq!((table.rows(), offset(&table, "a")), (rows("a", &[2, 3]), Some(4)));

    // Without the history nothing speaks against a range.
    live.write(&mut writer, &[4], rows("a", &[4])).unwrap();
    let fourth = prepare(&mut writer);
    CommitContext::new(table.table.clone()).new_commit().unwrap().truncate().unwrap();
    table.expire_to("1");
    live.commit(&fourth).unwrap();
    assert_eq!((table.rows(), offset(&table, "a")), (rows("a", &[4]), Some(5)));
}

#[test]
fn a_refused_batch_changes_nothing_and_ignored_rows_count() {
    let table = table(&[KEYED, ("ignore-delete", "true")]);
    let live = Live::new(&table);
    let mut writer = live.writer();
    let mixed = json!([["a", 1, 0, 0], ["b", 1, 0, 0], ["b", 2, 0, 0]]);
    for offsets in [[1, 5, 5], [1, 5, 4], [-1, 1, 2], [1, 2, i64::MAX]] {
        assert_eq!(
            live.write(&mut writer, &offsets, mixed.clone()).unwrap_err().code(),
            InvalidArgument
        );
    }
    assert_eq!(writer.write(&table.batch(&mixed)).unwrap_err().code(), InvalidArgument);
    assert_eq!(live.select(None), json!([]));
    live.write(&mut writer, &[7], json!([["-D", "a", 1, 0, 0]])).unwrap();
    live.commit(&prepare(&mut writer)).unwrap();
    assert_eq!(offset(&table, "a"), Some(8));

    live.write(&mut writer, &[8], rows("a", &[1])).unwrap();
    let mut second = live.writer();
    assert_eq!(live.write(&mut second, &[9], rows("a", &[2])).unwrap_err().code(), InvalidState);
    drop(writer);
    live.write(&mut second, &[8], rows("a", &[2])).unwrap();
    assert_eq!(live.select(None), rows("a", &[2]));
}

#[test]
fn other_commits_carry_offsets_or_clear_them_and_no_row_comes_back() {
    let table = table(&[]);
    let live = Live::new(&table);
    let mut writer = live.writer();
    let spread = json!([["a", 1, 0, 0], ["b", 1, 0, 0], ["c", 1, 0, 0]]);
    live.write(&mut writer, &[1, 2, 3], spread).unwrap();
    live.commit(&prepare(&mut writer)).unwrap();
    let stored = || ["a", "b", "c"].map(|partition| offset(&table, partition));
    table.write(rows("c", &[2]));
    assert_eq!(stored(), [Some(2), Some(3), Some(4)]);

    let mut context = CommitContext::new(table.table.clone());
    context.new_commit().unwrap().drop_partitions(&[[("p".into(), "a".into())].into()]).unwrap();
    context.settings.overwrite = Some(Default::default());
    let replacement = table.prepare(rows("b", &[9])).unwrap().into();
    context.new_commit().unwrap().apply(i64::MAX, &replacement).unwrap();
    assert_eq!(stored(), [None, None, Some(4)]);
    assert_eq!(live.select(None), json!([["b", 9, 0, 0], ["c", 1, 0, 0], ["c", 2, 0, 0]]));
    context.new_commit().unwrap().truncate().unwrap();
    assert_eq!(stored(), [None; 3]);
    table.expire_to("1");
    let left = table.store().io().list(&format!("{}/metadata", table.table.location())).unwrap();
    assert!(left.iter().all(|file| !file.name.ends_with(".offsets")));
}

#[test]
fn each_branch_has_its_own_offsets_and_files() {
    let main = table(&[]);
    let commit = |table: &TestTable, at: i64| {
        let live = Live::new(table);
        let mut writer = live.writer();
        live.write(&mut writer, &[at], rows("a", &[at])).unwrap();
        live.commit(&prepare(&mut writer)).unwrap();
    };
    commit(&main, 15);
    let dev = main.fork("dev");
    assert!(offsets_file(&dev).contains("/branch/branch-dev/metadata/"));
    commit(&dev, 20);
    assert_eq!((offset(&main, "a"), offset(&dev, "a")), (Some(16), Some(21)));
    let stranger = Live { table: dev, ..Live::new(&main) };
    assert_eq!(stranger.contexts(None).0.new_scan().err().unwrap().code(), InvalidArgument);

    main.branches().rename("dev", "qa").unwrap();
    assert!(std::fs::exists(offsets_file(&main.on("qa"))).unwrap());
    main.branches().fast_forward("qa").unwrap();
    main.branches().delete("qa").unwrap();
    tags::delete(main.store(), "dev").unwrap();
    remove_orphans(main.store(), Some(now_millis()), false).unwrap();
    assert!(std::fs::exists(offsets_file(&main)).unwrap());
    assert_eq!((offset(&main, "a"), main.rows()), (Some(21), rows("a", &[15, 20])));
}

#[test]
fn unsuitable_tables_are_refused_by_name() {
    for option in [
        ("merge-engine", "aggregation"),
        ("sequence.field", "a"),
        ("changelog-producer", "input"),
        ("realtime.deduplicate-key-fields", "k"),
    ] {
        let error = RealtimeContext::new(table(&[KEYED, option]).store()).unwrap_err();
        assert!(error.code() == Unsupported && error.to_string().contains(option.0), "{error}");
    }
    for (options, named) in
        [(&[][..], "realtime.enabled"), (&[("realtime.enabled", "true")], "bucket")]
    {
        let error = RealtimeContext::new(TestTable::new("k INT", options).store()).unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
    }
}
