//! Seeds that are taken from small tables.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};

use super::Seeds;
use crate::blob::{Descriptor, PackReferences};
use crate::commit::message_bytes::{encode, encode_committable, encode_list};
use crate::format::avro::{Compression, ContainerReader, ContainerWriter};
use crate::format::{Allowance, RowPick, RowRanges, create_writer, open_reader};
use crate::fuzz::SEPARATOR;
use crate::fuzz::blobs::BLOB_COLUMNS;
use crate::fuzz::manifests::{NAMES, SCHEMAS};
use crate::fuzz::messages::Form;
use crate::fuzz::samples::{TABLE_COLUMNS, TABLES, fields_of, has_key};
use crate::meta::{CommitMessage, ManifestFileMeta, Offsets, Tag};
use crate::options::FileEncoding;
use crate::scan::{
    BranchSplit, DiffSplit, FileSet, FormatSplit, PlainFile, ScanSpec, Split, TableScan,
};
use crate::store::FileStore;
use crate::table::TableIndex;
use crate::tests::damage::trial::compact;
use crate::tests::support::blobs::files_ending;
use crate::tests::support::table::TestTable;
use crate::tests::support::with_options;
use crate::types::Batch;

const PLAIN: [(&str, &str); 2] = [("partition", "p"), ("manifest.compression", "none")];

pub(super) fn add_all(seeds: &mut Seeds) {
    for (number, options) in TABLES.into_iter().enumerate() {
        let key = has_key(options).then_some(("primary-key", "k,p"));
        let table = TestTable::new(TABLE_COLUMNS, &[options, &PLAIN, key.as_slice()].concat());
        let messages = table.prepare(rows(0..4)).unwrap();
        add_messages(seeds, number, &messages);
        table.commit(&messages).unwrap();
        table.write(rows(1..3));
        add_manifests(seeds, number, &table);
        if table.store().options().layout.data_evolution {
            // No filter tests this column, so planning does not look for the index's file.
            TableIndex::new(table.table.clone(), "d", "btree", None).unwrap().build().unwrap();
        } else {
            add_splits(seeds, number, &table);
            compact(&table).unwrap();
        }
        add_manifests(seeds, number, &table);
        add_splits(seeds, number, &table);
        add_json(seeds, number, &table);
    }
    add_blobs(seeds);
    add_texts(seeds);
}

fn add_texts(seeds: &mut Seeds) {
    let shredded =
        r#"{"type":"ROW","fields":[{"name":"v","type":{"type":"ARRAY","element":"INT"}}]}"#;

    let stored = TestTable::new("v VARIANT", &[("variant.shreddingSchema", shredded)]);

    seeds.add("schemas", &[1], stored.table.schema().to_json().unwrap());
    let index = "bucket=1\npk-btree.index.columns=s\nfields.s.pk-btree.index.options={\"block-size\":\"4 kb\"}";
    seeds.add("schemas", &[2, 2], index);
    let copy = "data-00000001-abcd-8e12-9f00-0123456789ab-17_0badf00d.parquet";
    for name in [copy, "GMT+8:30", "PST"] {
        seeds.add("schemas", &[4], name);
    }
}

fn rows(keys: Range<i64>) -> Value {
    let row = |k: i64| match k {
        3 => json!([k, "b", null, null, null]),
        _ => json!([k, "a", "1.25", "2024-01-02 03:04:05", format!("s{k}")]),
    };
    keys.map(row).collect()
}

fn add_messages(seeds: &mut Seeds, table: usize, messages: &[CommitMessage]) {
    let mut add = |form: Form, version, bytes: Vec<u8>| {
        seeds.add("messages", &[table, form as usize, version], bytes);
    };
    add(Form::One, 10, encode(&messages[0], 10).unwrap());
    add(Form::One, 11, encode(&messages[0], 11).unwrap());
    add(Form::One, 14, encode(&messages[0], 14).unwrap());
    add(Form::List, 13, encode_list(messages, 13).unwrap());
    add(Form::Committable, 5, encode_committable(1, &messages.to_vec().into(), 0).unwrap());
}

/// All entries of the latest snapshot in one manifest, with its list and the index manifest.
fn add_manifests(seeds: &mut Seeds, number: usize, table: &TestTable) {
    let store = table.store();
    let snapshot = store.latest_snapshot().unwrap().unwrap();
    let listed = store.manifests().data_manifests(&snapshot).unwrap();
    let entries: Vec<_> =
        listed.iter().flat_map(|it| store.manifests().read(it).unwrap()).collect();
    let with_all_fields = with_options(store, &[("data-evolution.enabled", "true")]).unwrap();
    let manifests = with_all_fields.manifests();
    let manifest = manifests.write(&entries).unwrap().remove(0);
    let (file_name, total_buckets) = (NAMES[1].into(), Some(2));
    let renamed = ManifestFileMeta { file_name, file_size: 0, total_buckets, ..manifest.clone() };
    let index = manifests.index_entries(&snapshot).unwrap();
    let names = [
        manifests.write_list(&[renamed]).unwrap().0,
        manifest.file_name,
        manifests.write_index(index.iter(), None).unwrap(),
    ];
    let paths = names.map(|name| store.paths().manifest(&name));
    let parts = paths.each_ref().map(|path| records_of(&std::fs::read(path).unwrap()));
    seeds.add("manifests", &[number], parts.join(SEPARATOR));
    if let Some(format) = ["parquet", "orc"].get(number).filter(|_| cfg!(feature = "orc")) {
        let manifest = in_columns(store, &paths[1], entries.len(), format);
        seeds.add(
            "manifests",
            &[number],
            [&parts[0], &manifest, &parts[2]].map(Vec::as_slice).join(SEPARATOR),
        );
    }

    // One of the three as a whole file, whose writer knew a field that we do not.
    let (whole, mut parts) = (number % 3, parts);
    let newer = SCHEMAS.as_ref().unwrap()[whole].replace("_EXTRA_FILES", "_NEWER");
    let newer = newer.replace("_CARDINALITY", "_NEWER").replace(r#","default":null"#, "");
    let codec =
        Compression::named(["null", "null", "null", "snappy", "deflate"][number], 0).unwrap();
    let mut file = ContainerWriter::new(Vec::new(), &newer, codec).unwrap();
    file.write_block(parts[whole][0].into(), &parts[whole][1..]).unwrap();
    parts[whole] = file.into_output();
    seeds.add("manifests", &[number], parts.join(SEPARATOR));
}

/// The oldest fields of a manifest, in another format.
fn in_columns(store: &FileStore, path: &str, rows: usize, format: &str) -> Vec<u8> {
    let stats = "ROW<_MIN_VALUES BYTES, _MAX_VALUES BYTES, _NULL_COUNTS ARRAY<BIGINT>>";
    let fields = fields_of(&format!(
        "_VERSION INT, _KIND INT, _PARTITION BYTES, _BUCKET INT, _TOTAL_BUCKETS INT, _FILE ROW<\
         _FILE_NAME STRING, _FILE_SIZE BIGINT, _ROW_COUNT BIGINT, _MIN_KEY BYTES, _MAX_KEY BYTES, \
         _KEY_STATS {stats}, _VALUE_STATS {stats}, _MIN_SEQUENCE_NUMBER BIGINT, \
         _MAX_SEQUENCE_NUMBER BIGINT, _SCHEMA_ID BIGINT, _LEVEL INT, _EXTRA_FILES ARRAY<STRING>>"
    ))
    .unwrap();
    let (io, options) = (store.io(), &store.options().format);
    let avro = open_reader(io.open(path, None).unwrap(), "avro", options).unwrap();
    let allowance = Allowance::new(io.env()).unwrap();
    let mut cursor = avro.cursor(&fields, &RowRanges::all(rows as u64), &allowance).unwrap();
    let columns = cursor.read(RowPick::Span { start: 0, rows }).unwrap();
    let (copy, encoding) = (format!("{path}.copy"), FileEncoding { format, compression: "none" });
    let mut writer = create_writer(io, &copy, &fields, encoding, options).unwrap();
    writer.write(&Batch { columns, rows }).unwrap();
    writer.finish().unwrap();
    std::fs::read(copy).unwrap()
}

/// Their number, then their bytes.
fn records_of(file: &[u8]) -> Vec<u8> {
    let block = ContainerReader::new(file).unwrap().next_block().unwrap();
    block.map_or(vec![0], |block| [vec![block.records as u8], block.compressed].concat())
}

fn add_splits(seeds: &mut Seeds, number: usize, table: &TestTable) {
    let store = table.store();
    let row_ids = store.options().layout.data_evolution.then(|| [0..2, 4..5].into_iter().collect());
    let mut scan = TableScan::new(store.clone(), ScanSpec { row_ids, ..ScanSpec::default() });
    let split = scan.as_mut().unwrap().next_plan().unwrap().unwrap().splits.remove(0);
    let Split::Data(data) = &split else { panic!("{split:?} is no data split") };
    let (partition, files) = (data.partition.clone(), FileSet::clone(&data.data));
    let other = match number {
        0 => {
            let files = vec![PlainFile { path: "/é.csv".into(), size: 3 }];
            Split::Format(FormatSplit { partition, files }.into())
        }
        1 | 2 => {
            let (before, after) = (files.clone(), files);
            let (snapshot_id, bucket, total_buckets, is_streaming) = (1, 0, 1, false);
            let diff = DiffSplit {
                snapshot_id,
                partition,
                bucket,
                total_buckets,
                before,
                after,
                is_streaming,
            };
            Split::Diff(diff.into())
        }
        _ => Split::Branch(BranchSplit { split: split.clone(), is_fallback: true }.into()),
    };
    for (split, version, framed) in [(&split, 8, false), (&split, 9, true), (&other, 9, false)] {
        seeds.add("splits", &[number], split.serialize(version, framed).unwrap());
    }
}

fn add_json(seeds: &mut Seeds, number: usize, table: &TestTable) {
    let (schema, snapshot) = (table.store().schema(), table.store().latest_snapshot());
    seeds.add("schemas", &[1], serde_json::to_string(&**schema).unwrap());
    let options = "target-file-size=128 MB\nsnapshot.time-retained=1 h\nfile.format=avro";
    seeds.add("schemas", &[2, number], options);
    let tag = Tag {
        snapshot: snapshot.unwrap().unwrap(),
        create_time: (number > 0).then(Default::default),
        time_retained: (number > 1).then(Default::default),
    };
    seeds.add("sidecars", &[2], tag.to_json().unwrap());
    let bucket = (BTreeMap::from([("p".into(), "a".into())]), number as i32);
    seeds.add("sidecars", &[3], Offsets([(bucket, 7)].into()).to_json().unwrap());
}

fn add_blobs(seeds: &mut Seeds) {
    let options = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    let table = TestTable::new(&format!("{BLOB_COLUMNS}, k INT"), &options);
    let keys = ["é", "true", "-3", "2024-01-02", "1.5", "-1", "key"];
    let maps = keys.map(|key| json!([[key, "value"]]));
    let full: Value = [json!("payload"), json!(["a", null, ""])]
        .into_iter()
        .chain(maps)
        .chain([json!(1)])
        .collect();
    let nulls: Value = vec![Value::Null; keys.len() + 3].into();
    table.write(json!([full, nulls, full]));
    let store = table.store();
    let contents = files_ending(table.table.location(), ".blob");
    let snapshot = store.latest_snapshot().unwrap().unwrap();
    let manifest = store.manifests().data_manifests(&snapshot).unwrap().remove(0);
    for file in store.manifests().read(&manifest).unwrap().iter().map(|entry| &entry.file) {
        if let Some((_, content)) =
            contents.iter().find(|(path, _)| path.ends_with(&file.file_name))
        {
            let name = &file.write_cols.as_ref().unwrap()[0];
            let column = store.schema().fields.iter().position(|field| field.name == *name);
            seeds.add("blobs", &[0, column.unwrap()], content);
        }
    }
    for length in [-1, 0, 9] {
        seeds.add("blobs", &[1], Descriptor { uri: "/file", offset: 2, length }.to_bytes());
    }
    let packs = ["a.managed.blob", "é.managed.blob"].map(|name| ("/bucket-0".into(), name.into()));
    let sidecar = PackReferences(packs.into()).to_bytes().unwrap();
    seeds.add("sidecars", &[0], &sidecar[4..sidecar.len() - 4]);
    seeds.add("sidecars", &[1], sidecar);
}
