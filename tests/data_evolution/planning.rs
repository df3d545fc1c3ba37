//! Planning compaction, from metadata alone.

use super::super::support::synthetic::{Synthetic, file};
use super::*;
use crate::compact::{CompactSpec, plan};
use crate::error::ErrorCode::{Corrupt, InvalidArgument};
use crate::tests::support::with_options;

/// Tasks need two files, and a bin closes above 100 bytes.
fn synthetic(files: Vec<ManifestEntry>, options: &[(&str, &str)]) -> Synthetic {
    let limits = [
        ("target-file-size", "100"),
        ("source.split.open-file-cost", "10"),
        ("compaction.min.file-num", "2"),
    ];
    let table = Synthetic::unkeyed(&[&EVOLUTION[..], &limits, options].concat());
    table.append(files);
    table
}

/// A file of ten rows.
fn at(name: &str, first_row_id: i64, size: u64) -> ManifestEntry {
    let placed =
        file(name).with(|file| (file.first_row_id, file.file_size) = (Some(first_row_id), size));
    placed.in_bucket(0, -1)
}

fn planned(files: Vec<ManifestEntry>, options: &[(&str, &str)]) -> Result<String> {
    let tasks = plan(&synthetic(files, options).store, &CompactSpec::default())?;
    let names = |task: &CompactTask| {
        task.inputs[0].data.new_files.iter().map(|f| &*f.file_name).collect::<String>()
    };
    let mut tasks: Vec<String> = tasks.iter().map(names).collect();
    tasks.sort();
    Ok(tasks.join(" "))
}

#[test]
fn bins_follow_the_weights_of_neighbouring_groups() {
    let row = |sizes: &[u64]| -> Vec<_> {
        (0..)
            .zip(sizes)
            .map(|(n, size)| at(&"abcdefghijklm"[n..=n], n as i64 * 10, *size))
            .collect()
    };
    for (files, expected) in [
        (row(&[50, 50, 50, 50, 50]), "abc de"),
        (row(&[50, 51, 50, 50]), "ab cd"),
        (row(&[1; 13]), "abcdefghijk lm"),
        (row(&[20, 20, 101, 20]), "ab"),
        (vec![at("a", 0, 1), at("b", 10, 1), at("c", 21, 1), at("d", 31, 1)], "ab cd"),
        (vec![at("a", 0, 1), at("b", 10, 60), at("c", 10, 60), at("d", 20, 1)], "bc"),
        (vec![at("a", 0, 1), at("b", 10, 1).in_partition(1), at("c", 20, 1).in_partition(1)], "bc"),
        (vec![at("a", 0, 1), at("x.blob", 0, 500), at("b", 10, 1), at("y.blob", 10, 500)], "ab"),
        (vec![at("a", 0, 1), at("x.blob", 0, 500), at("b", 10, 1)], ""),
    ] {
        assert_eq!(planned(files, &[]).unwrap(), expected);
    }
    assert_eq!(planned(row(&[1, 1]), &[("compaction.min.file-num", "3")]).unwrap(), "");
}

#[test]
fn what_cannot_be_compacted_is_refused() {
    let pair = || vec![at("a", 0, 1), at("b", 10, 1)];
    assert_eq!(code(planned(vec![at("a", 0, 1), at("b", 5, 1)], &[])), Some(Corrupt));

    for option in [
        ("target-file-size", "0"),
        ("source.split.open-file-cost", "0"),
        ("compaction.min.file-num", "0"),
        ("data-evolution.compaction.rewrite-row-ids", "true"),
    ] {
        assert_eq!(code(planned(pair(), &[option])), Some(InvalidArgument), "{option:?}");
    }
    let store = &synthetic(pair(), &[]).store;
    let mut task = plan(store, &CompactSpec::default()).unwrap().remove(0);
    for option in [
        ("row-tracking.enabled", "false"),
        ("data-evolution.enabled", "false"),
        DELETIONS,
        ("bucket", "2"),
        ("blob-field", "v"),
        ("blob-descriptor-field", "v"),
        ("blob-view-field", "v"),
    ] {
        let overridden = with_options(store, &[option]);
        let run = overridden.and_then(|store| task.run(&store));
        assert_eq!(code(run), Some(InvalidArgument), "{option:?}");
    }
    for files in [vec![], vec![at("a", 0, 1), at("b", 11, 1)], vec![at("a", 0, 1), file("b")]] {
        task.inputs[0].data.new_files = files.into_iter().map(|entry| entry.file).collect();
        assert_eq!(code(task.run(store)), Some(InvalidArgument));
    }
}

#[test]
#[ignore = "measures the whole process, so `make test-rust` runs it alone"]
fn planning_a_million_files_stays_under_a_gibibyte() {
    let table = synthetic(Vec::new(), &[]);
    for commit in 0..20 {
        let name = |n: i64| format!("data-8f3c1a52-6b7e-4d09-9c41-{n:012}-0.parquet");
        table
            .append((commit * 50_000..).take(50_000).map(|n| at(&name(n), n * 10, 1).values(n, n)));
    }
    let tasks = plan(&table.store, &CompactSpec::default()).unwrap();
    let files: usize = tasks.iter().map(|task| task.inputs[0].data.new_files.len()).sum();
    assert!((100_000..100_100).contains(&files), "{files}");
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("peak memory:{peak}");
    assert!(peak.trim().trim_end_matches(" kB").parse::<u64>().unwrap() < 1 << 20);
}
