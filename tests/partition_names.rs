//! Partition directories against the names that Java gives them.

use serde_json::Value;

use super::support::vectors::{cases, items, unhex};
use crate::error::ErrorCode;
use crate::meta::PartitionNames;
use crate::options::{RawOptions, TableOptions};
use crate::types::{BinaryRow, DataField};

fn check(case: &Value) {
    let field = |(name, kind): (&Value, &Value)| {
        DataField::new(0, name.as_str().unwrap(), kind.as_str().unwrap().parse().unwrap())
    };
    let fields: Vec<_> =
        items(&case["names"]).iter().zip(items(&case["types"])).map(field).collect();
    let stored = [&(fields.len() as u32).to_be_bytes()[..], &unhex(&case["hex"])].concat();
    let partition = BinaryRow::from_serialized(stored.into()).unwrap();
    for (legacy, key) in [("true", "legacy"), ("false", "non_legacy")] {
        let mut raw: RawOptions = serde_json::from_value(case["options"].clone()).unwrap();
        raw.insert("partition.legacy-name".into(), legacy.into());
        let names =
            PartitionNames::new(fields.clone(), &TableOptions::parse(raw).unwrap().metadata);
        match (names.directory(&partition), case[key].as_str()) {
            (directory, Some(expected)) => assert_eq!(directory.unwrap(), expected, "{case}"),
            (unstable, None) => assert_eq!(unstable.unwrap_err().code(), ErrorCode::Unsupported),
        }
    }
}

/// The time zone belongs to the process, so each zone gets a process of its own.
fn check_in_zone(zone: &str, vectors: &str, test_name: &str) {
    if std::env::var("TZ").as_deref() == Ok(zone) {
        return cases(vectors).iter().for_each(check);
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.env("TZ", zone).arg(test_name).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

#[test]
fn names_in_utc() {
    check_in_zone("UTC0", "partition-names.json", "partition_names::names_in_utc");
}

#[test]
fn names_in_shanghai() {
    let vectors = "partition-names-asia-shanghai.json";
    check_in_zone("CST-8", vectors, "partition_names::names_in_shanghai");
}
