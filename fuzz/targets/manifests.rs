//! A manifest list, a manifest and an index manifest, which are read, rewritten and planned.

use std::sync::{Arc, LazyLock};

use super::memory::{Memory, io_of};
use super::samples::{ROOT, choose_table, table_filter};
use super::{assert_reads_back, byte, each, splits, take_section};
use crate::error::{Error, Result};
use crate::format::avro::{Compression, ContainerReader, ContainerWriter};
use crate::meta::{
    DataFileMeta, FileKind, ManifestEntry, ManifestFileMeta, NewerFields, PartitionStatistics,
    Snapshot,
};
use crate::scan::{ScanSpec, TableScan};
use crate::store::Change;
use crate::store::FileStore;
use crate::types::{BinaryRow, Datum};

/// The three sections of an input. Each is a whole file, or else a count and Avro records.
pub(crate) const NAMES: [&str; 3] = ["list", "manifest", "index"];
const NO_MANIFESTS: &str = "empty";

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let table = choose_table(&mut input)?;
    let schemas = SCHEMAS.as_ref().map_err(Error::clone)?;
    let place = |name| format!("{ROOT}/manifest/{name}");
    let mut memory = Memory::default().with(&place(NO_MANIFESTS), &whole_file(&schemas[0], &[])?);
    for (name, schema) in NAMES.into_iter().zip(schemas) {
        memory = memory.with(&place(name), &whole_file(schema, take_section(&mut input))?);
    }
    let snapshot = Arc::new(Snapshot {
        id: Snapshot::FIRST_ID,
        base_manifest_list: NO_MANIFESTS.into(),
        delta_manifest_list: NAMES[0].into(),
        index_manifest: Some(NAMES[2].into()),
        ..Snapshot::default()
    });
    let store = table(memory.into_io()).with(Change::Pin(Some(snapshot.clone())));
    store.snapshots().put_if_absent(&snapshot)?;
    each([rewrite_list(&store, &snapshot), rewrite_index(&store, &snapshot), plan(&store)])
}

/// Those that we write with all fields, in the order of [`NAMES`].
pub(crate) static SCHEMAS: LazyLock<Result<Vec<String>>> = LazyLock::new(|| {
    let with_data_evolution = &mut &[3][..];
    let store = choose_table(with_data_evolution)?(io_of(&[]));
    let (manifests, file) = (store.manifests(), DataFileMeta::default().into());
    let partition = BinaryRow::from_values(store.partition_fields(), &[Datum::Null]);
    let entry = ManifestEntry { kind: FileKind::Add, partition, bucket: 0, total_buckets: 1, file };
    let manifest = manifests.write([&entry])?.remove(0);
    let extended = ManifestFileMeta { total_buckets: Some(1), ..manifest.clone() };
    let list = manifests.write_list(&[extended])?.0;
    let schema_in = |name: String| {
        let file = store.io().read(&store.paths().manifest(&name), None)?;
        Ok(super::text(ContainerReader::new(&file[..])?.schema_json())?.to_owned())
    };
    [list, manifest.file_name, manifests.write_index([], None)?]
        .into_iter()
        .map(schema_in)
        .collect()
});

fn whole_file(schema: &str, mut part: &[u8]) -> Result<Vec<u8>> {
    if ["Obj", "ORC", "PAR1"].iter().any(|magic| part.starts_with(magic.as_bytes())) {
        return Ok(part.to_vec());
    }
    let mut writer = ContainerWriter::new(Vec::new(), schema, Compression::NONE)?;
    writer.write_block(byte(&mut part).into(), part)?;
    Ok(writer.into_output())
}

fn rewrite_list(store: &FileStore, snapshot: &Snapshot) -> Result<()> {
    let manifests = store.manifests();
    let listed = manifests.data_manifests(snapshot)?;
    let (name, size) = manifests.rewrite_list(&listed, Some(snapshot))?;
    let uncached = store.with_io(store.io().uncached());
    assert_reads_back(uncached.manifests().read_list(&name, Some(size)), &listed);
    listed.first().map_or(Ok(()), |manifest| rewrite_entries(store, manifest))
}

fn rewrite_entries(store: &FileStore, manifest: &ManifestFileMeta) -> Result<()> {
    let (manifests, mut newer) = (store.manifests(), NewerFields::default());
    let mut entries = manifests.take_over(&*manifests.open(manifest)?, &mut newer)?;
    let rewritten = manifests.rewrite(&entries, &newer)?;
    let read = rewritten.iter().map(|manifest| manifests.read(manifest));
    let mut read = read.collect::<Result<Vec<_>>>().map(|parts| parts.concat());
    if !store.options().layout.data_evolution {
        for entry in entries.iter_mut().chain(read.iter_mut().flatten()) {
            Arc::make_mut(&mut entry.file).written_field_ids = None;
        }
    }
    assert_reads_back(read, &entries);
    PartitionStatistics::of_entries(store.paths().partition_names(), &entries).map(drop)
}

fn rewrite_index(store: &FileStore, snapshot: &Snapshot) -> Result<()> {
    let manifests = store.manifests();
    let entries = manifests.index_entries(snapshot)?;
    let name = manifests.write_index(entries.iter(), Some(snapshot))?;
    assert_reads_back(manifests.read_index(&name), &entries);
    Ok(())
}

pub(super) fn plan(store: &Arc<FileStore>) -> Result<()> {
    let limited = ScanSpec { limit: Some(3), ..ScanSpec::default() };
    let filtered = ScanSpec { filter: Some(table_filter(store)?), ..ScanSpec::default() };
    each([limited, filtered].map(|spec| {
        let plan = TableScan::new(store.clone(), spec)?.next_plan()?.unwrap_or_default();
        std::hint::black_box(plan.exact_row_count());
        each(plan.splits.iter().map(|split| splits::describe(store, split)))
    }))
}
