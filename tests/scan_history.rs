//! Time travel, incremental scans and streams, by the files that they plan.

use super::support::synthetic::{Options, Synthetic, file, names, plan_of};
use crate::error::{ErrorCode, Result};
use crate::io::{PutMode, path};
use crate::meta::{CommitKind, Position, Tag};
use crate::scan::{ScanSpec, Split, TableScan};

/// 1 adds a, 2 adds b, 3 compacts them to ab, 4 adds c, 5 overwrites all with d. Watermarks are
/// ten times the id, from 2 on. Each append also has a changelog file.
fn history(options: Options<'_>) -> Synthetic {
    let table = Synthetic::keyed(options);
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| file(name).keys(1, 9));
    let ab = file("ab").keys(1, 9).level(5);
    let commits = [
        (CommitKind::Append, vec![a.clone()]),
        (CommitKind::Append, vec![b.clone()]),
        (CommitKind::Compact, vec![a.deleted(), b.deleted(), ab.clone()]),
        (CommitKind::Append, vec![c.clone()]),
        (CommitKind::Overwrite, vec![ab.deleted(), c.deleted(), d]),
    ];
    for (kind, entries) in commits {
        table.commit(kind, entries, |snapshot| {
            snapshot.watermark = (snapshot.id > 1).then_some(snapshot.id * 10);
            let changelog = || table.list_of([file(&format!("log{}", snapshot.id)).keys(1, 9)]);
            snapshot.changelog_manifest_list = (kind == CommitKind::Append).then(changelog);
        });
    }
    table
}

fn tag(table: &Synthetic, name: &str, id: i64) {
    let snapshot = table.store.snapshots().get(id).unwrap();
    let json = Tag { snapshot, create_time: None, time_retained: None }.to_json().unwrap();
    table.store.io().put(&table.store.tags().path(name).unwrap(), json, PutMode::IfAbsent).unwrap();
}

fn expire(table: &Synthetic, id: i64) {
    table.store.io().remove(&table.store.snapshots().path(id)).unwrap();
}

fn batch(table: &Synthetic, options: Options<'_>) -> Result<String, ErrorCode> {
    let plan = table.load(options).and_then(|store| plan_of(&store, None, None));
    plan.map(|plan| names(&plan)).map_err(|error| error.code())
}

fn stream(table: &Synthetic, options: Options<'_>) -> TableScan {
    let spec = ScanSpec { streaming: true, ..ScanSpec::default() };
    TableScan::new(table.load(options).unwrap(), spec).unwrap()
}

/// The plans until the stream idles or ends.
fn drain(scan: &mut TableScan) -> String {
    let mut plans = Vec::new();
    loop {
        match scan.next_plan().unwrap() {
            Some(plan) if plan.snapshot_id.is_some() => plans.push(names(&plan)),
            Some(_) => return plans.join(", "),
            None => return plans.join(", ") + ".",
        }
    }
}

#[test]
fn time_travel_finds_the_snapshot_or_says_why_not() {
    let table = history(&[]);
    tag(&table, "first", 1);
    tag(&table, "4", 2);
    expire(&table, 1);
    let cases = [
        (("scan.snapshot-id", "4"), Ok("ab c")),
        (("scan.snapshot-id", "1"), Err(ErrorCode::SnapshotExpired)),
        (("scan.snapshot-id", "6"), Err(ErrorCode::NotFound)),
        (("scan.tag-name", "first"), Ok("a")),
        (("scan.tag-name", "none"), Err(ErrorCode::NotFound)),
        (("scan.tag-name", "../snapshot/x"), Err(ErrorCode::InvalidArgument)),
        (("scan.timestamp-millis", "3000"), Ok("ab")),
        (("scan.timestamp-millis", "2999"), Ok("a b")),
        (("scan.timestamp-millis", "1999"), Err(ErrorCode::SnapshotExpired)),
        (("scan.timestamp", "2001-01-01"), Ok("d")),
        (("scan.watermark", "19"), Err(ErrorCode::SnapshotExpired)),
        (("scan.watermark", "20"), Ok("a b")),
        (("scan.watermark", "21"), Ok("ab")),
        (("scan.watermark", "51"), Err(ErrorCode::NotFound)),
        (("scan.version", "4"), Ok("a b")),
        (("scan.version", "3"), Ok("ab")),
        (("scan.version", "watermark-40"), Ok("ab c")),
        (("scan.mode", "compacted-full"), Ok("ab")),
        (("scan.creation-time-millis", "2500"), Ok("ab")),
    ];
    for (option, expected) in cases {
        assert_eq!(batch(&table, &[option]), expected.map(String::from), "{option:?}");
    }
}

#[test]
fn a_position_is_resolved_once() {
    let table = history(&[]);
    let store = table.load(&[("scan.timestamp-millis", "99000")]).unwrap();
    table.append([file("later").keys(1, 9)]);
    assert_eq!(names(&plan_of(&store, None, None).unwrap()), "d");

    let list = table.store.snapshots().get(5).unwrap().delta_manifest_list;
    let store = table.load(&[("scan.snapshot-id", "5")]).unwrap();
    store.io().remove(&store.paths().manifest(&list)).unwrap();
    assert_eq!(plan_of(&store, None, None).unwrap_err().code(), ErrorCode::NotFound);
    expire(&table, 5);
    assert_eq!(plan_of(&store, None, None).unwrap_err().code(), ErrorCode::SnapshotExpired);
}

#[test]
fn a_wrong_hint_never_hides_the_latest_snapshot() {
    let table = history(&[]);
    let snapshots = table.store.snapshots();
    for hint in ["2", "77", "", "4\u{0}x", "-1", "9223372036854775807"] {
        let file = path::join(snapshots.directory(), "LATEST");
        table.store.io().put(&file, hint, PutMode::Hint).unwrap();
        assert_eq!(snapshots.latest().unwrap().unwrap().id, 5, "{hint}");
        assert_eq!(snapshots.latest_id().unwrap(), Some(5), "{hint}");
    }
}

#[test]
fn files_can_be_chosen_by_their_creation_time() {
    const DAY: i64 = 86_400_000;
    let table = Synthetic::unkeyed(&[]);
    table.append(
        [("old", 1), ("new", 5)]
            .map(|(name, day)| file(name).with(|file| file.creation_time = Some(day * DAY))),
    );
    for key in ["scan.file-creation-time-millis", "scan.creation-time-millis"] {
        assert_eq!(batch(&table, &[(key, &(3 * DAY).to_string())]).unwrap(), "new");
    }
}

#[test]
fn incremental_scans_in_each_mode() {
    let table = history(&[]);
    for (name, id) in [("2024-01-01", 1), ("2024-01-03", 3), ("2024-01-04", 4), ("manual", 2)] {
        tag(&table, name, id);
    }
    let (between, times) = ("incremental-between", "incremental-between-timestamp");
    let cases = [
        (between, "0,5", "auto", Ok("a b c")),
        (between, "1,4", "changelog", Ok("log2 log4")),
        (between, "1,2", "diff", Ok("a a b")),
        (between, "2,4", "diff", Ok("a b ab c")),
        (between, "2,2", "delta", Ok("")),
        (between, "4,2", "delta", Err(ErrorCode::InvalidArgument)),
        (between, "4,6", "delta", Err(ErrorCode::NotFound)),
        (between, "manual,5", "delta", Err(ErrorCode::NotFound)),
        (between, "manual,2024-01-03", "delta", Ok("a b ab")),
        (times, "0,2500", "delta", Ok("a b")),
        (times, "1000,4000", "delta", Ok("b c")),
        (times, "0,3000", "diff", Ok("ab")),
        (times, "3000,4000", "diff", Ok("ab ab c")),
        (times, "6000,7000", "delta", Ok("")),
        ("incremental-to-auto-tag", "2024-01-04", "auto", Ok("ab ab c")),
        ("incremental-to-auto-tag", "2024-01-01", "auto", Ok("")),
        ("incremental-to-auto-tag", "manual", "auto", Err(ErrorCode::InvalidArgument)),
    ];
    for (key, range, mode, expected) in cases {
        let options = [(key, range), ("incremental-between-scan-mode", mode)];
        assert_eq!(batch(&table, &options), expected.map(String::from), "{options:?}");
    }
    let as_ids = [(between, "manual,2024-01-04"), ("incremental-between-tag-to-snapshot", "true")];
    assert_eq!(batch(&table, &as_ids).unwrap(), "c");
    expire(&table, 1);
    assert_eq!(batch(&table, &[(between, "0,2")]), Err(ErrorCode::SnapshotExpired));
    table.append([file("e").keys(1, 9).in_bucket(1, 2)]);
    assert_eq!(batch(&table, &[("scan.mode", "latest-delta")]).unwrap(), "e");
    let rescaled = [(between, "5,6"), ("incremental-between-scan-mode", "diff")];
    assert_eq!(batch(&table, &rescaled), Err(ErrorCode::Unsupported));
}

#[test]
fn streams_start_where_their_mode_says() {
    let table = history(&[]);
    let from = |id| ("scan.snapshot-id", id);
    let full = ("scan.mode", "from-snapshot-full");
    let cases: [(Options<'_>, _); 13] = [
        (&[], "d"),
        (&[("scan.mode", "latest")], ""),
        (&[("scan.mode", "compacted-full")], "ab, c"),
        (&[from("2")], "b, c"),
        (&[from("2"), full], "a b, c"),
        (&[("scan.timestamp-millis", "2000")], "b, c"),
        (&[("scan.timestamp-millis", "5")], "a, b, c"),
        (&[("scan.creation-time-millis", "2001")], "c"),
        (&[from("1"), ("changelog-producer", "input")], "log1, log2, log4"),
        (&[from("4"), full, ("changelog-producer", "lookup")], "ab"),
        (&[from("4"), ("streaming-read-overwrite", "true")], "c, ab c d"),
        (&[from("1"), ("scan.bounded.watermark", "35")], "a, b."),
        (&[from("1"), ("streaming.read.snapshot.delay", "99999 d")], ""),
    ];
    for (options, expected) in cases {
        assert_eq!(drain(&mut stream(&table, options)), expected, "{options:?}");
    }
    let mut overwrite = stream(&table, &[from("5"), ("streaming-read-overwrite", "true")]);
    let Split::Diff(split) = &overwrite.next_plan().unwrap().unwrap().splits[0] else { panic!() };
    assert_eq!(
        (split.before.files.len(), split.after.files.len(), split.is_streaming),
        (2, 1, true)
    );
}

#[test]
fn a_stream_over_an_empty_table_misses_nothing() {
    for mode in ["latest", "latest-full"] {
        let table = Synthetic::unkeyed(&[]);
        let mut scan = stream(&table, &[("scan.mode", mode)]);
        assert_eq!(drain(&mut scan), "");
        table.append([file("a")]);
        assert_eq!(drain(&mut scan), "a");
        table.append([file("b")]);
        assert_eq!(drain(&mut scan), "b");
    }
}

#[test]
fn a_consumer_resumes_after_its_last_completed_checkpoint() {
    let table = history(&[]);
    let options = [("consumer-id", "c1"), ("scan.snapshot-id", "1")];
    let mut scan = stream(&table, &options);
    assert_eq!(scan.checkpoint().unwrap(), None);
    scan.next_plan().unwrap();
    let checkpoint = scan.checkpoint().unwrap();
    assert_eq!((checkpoint, &*drain(&mut scan)), (Some(2), "b, c"));
    assert_eq!(drain(&mut stream(&table, &options)), "a, b, c");
    scan.notify_checkpoint_complete(checkpoint).unwrap();
    assert_eq!(table.store.consumers().all().unwrap(), [("c1".to_owned(), 2)]);
    assert_eq!(drain(&mut stream(&table, &options)), "b, c");
    let ignoring = [options[0], options[1], ("consumer.ignore-progress", "true")];
    assert_eq!(drain(&mut stream(&table, &ignoring)), "a, b, c");
    scan.restore(Some(3)).unwrap();
    assert_eq!(drain(&mut scan), "c");
}

#[test]
fn a_position_that_has_expired_or_lies_beyond_the_table_is_an_error() {
    let table = history(&[]);
    let first = table.store.snapshots().get(1).unwrap();
    expire(&table, 1);
    let mut scan = stream(&table, &[]);
    for (position, code) in [(1, ErrorCode::SnapshotExpired), (7, ErrorCode::NotFound)] {
        scan.restore(Some(position)).unwrap();
        for _ in 0..2 {
            assert_eq!(scan.next_plan().unwrap_err().code(), code);
        }
    }
    table.store.changelogs().put_if_absent(&first).unwrap();
    let mut scan =
        stream(&table, &[("changelog-producer", "input"), ("changelog.time-retained", "9 d")]);
    scan.restore(Some(1)).unwrap();
    assert_eq!(drain(&mut scan), "log1, log2, log4");
}

#[test]
fn a_start_that_has_expired_is_an_error_unless_the_earliest_will_do() {
    let table = history(&[]);
    table.store.consumers().reset("c", Position::at(1)).unwrap();
    expire(&table, 1);
    let earliest = [("scan.expired-start", "Earliest")];
    let first = ("scan.snapshot-id", "1");
    let streams: [(Options<'_>, _); 4] = [
        (&[first], "b, c"),
        (&[first, ("scan.mode", "from-snapshot-full")], "a b, c"),
        (&[("scan.timestamp-millis", "1999")], "b, c"),
        (&[("consumer-id", "c")], "b, c"),
    ];
    for (options, rest) in streams {
        let error = stream(&table, options).next_plan().unwrap_err();
        assert_eq!(error.code(), ErrorCode::SnapshotExpired, "{options:?}");
        assert_eq!(drain(&mut stream(&table, &[options, &earliest].concat())), rest);
    }
    assert_eq!(drain(&mut stream(&table, &[("scan.timestamp-millis", "2000")])), "b, c");
    let (between, times) = ("incremental-between", "incremental-between-timestamp");
    for (key, range, mode, rest) in [
        (between, "0,4", "delta", "b c"),
        (between, "1,3", "diff", "a b ab"),
        (times, "0,4000", "delta", "b c"),
        (times, "0,1500", "delta", ""),
        (times, "1500,3000", "diff", "a b ab"),
    ] {
        let options = [(key, range), ("incremental-between-scan-mode", mode)];
        assert_eq!(batch(&table, &options), Err(ErrorCode::SnapshotExpired), "{options:?}");
        assert_eq!(batch(&table, &[&options[..], &earliest].concat()).unwrap(), rest);
    }
    assert_eq!(batch(&table, &[(between, "1,4")]).unwrap(), "b c");
}

#[test]
fn a_stream_fails_at_a_hole() {
    let table = history(&[]);
    expire(&table, 2);
    table.store.snapshots().write_latest_hint(5).unwrap();
    let mut scan = stream(&table, &[("scan.snapshot-id", "1")]);
    assert_eq!(names(&scan.next_plan().unwrap().unwrap()), "a");
    for _ in 0..2 {
        assert_eq!(scan.next_plan().unwrap_err().code(), ErrorCode::NotFound);
    }
}

#[test]
fn a_stream_notices_that_another_writer_has_reused_an_id() {
    let table = Synthetic::unkeyed(&[]);
    table.append([file("a")]);
    table.append([file("b")]);
    let mut scan = stream(&table, &[]);
    assert_eq!(drain(&mut scan), "a b");
    expire(&table, 2);
    table.append([file("other")]);
    table.append([file("c")]);
    assert_eq!(scan.next_plan().unwrap_err().code(), ErrorCode::InvalidState);
}

#[test]
fn a_watermark_finds_its_snapshot_whichever_others_lack_one() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..8 {
        let table = Synthetic::unkeyed(&[]);
        let marks: Vec<_> = (1..=9).map(|id| random.bool().then_some(id / 2 * 2)).collect();
        for mark in &marks {
            table.commit(CommitKind::Append, [], |snapshot| snapshot.watermark = *mark);
        }
        for wanted in 0..10 {
            let store = table.load(&[("scan.watermark", &wanted.to_string())]);
            let found = store.map(|store| store.pinned_snapshot().unwrap().id as usize - 1);
            assert_eq!(found.ok(), marks.iter().position(|mark| *mark >= Some(wanted)));
        }
    }
}
