//! The small files beside a table's data: `.blobref` lists, snapshots, tags and real-time offsets.

use super::memory::Memory;
use super::samples::{ROOT, choose_table};
use super::{assert_reads_back, choose};
use crate::blob::PackReferences;
use crate::error::Result;
use crate::io::PutMode;
use crate::meta::{Offsets, Snapshot, Tag};

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let forms: [super::Target; 4] = [unchecked_packs, packs, tag, offsets];
    choose(&mut input, &forms)(input)
}

fn unchecked_packs(body: &[u8]) -> Result<()> {
    packs(&[b"PBLR", body, &crc32fast::hash(body).to_be_bytes()].concat())
}

fn packs(file: &[u8]) -> Result<()> {
    let packs = PackReferences::parse(file)?;
    assert_reads_back(PackReferences::parse(&packs.to_bytes()?), &packs);
    Ok(())
}

/// A snapshot is a tag without its two times.
fn tag(json: &[u8]) -> Result<()> {
    let Tag { snapshot, .. } = &Tag::from_json(json)?;
    let rewritten = Snapshot::from_json(snapshot.to_json()?.as_bytes());
    assert_reads_back(rewritten.map(|read| read.id), &snapshot.id);
    Tag::from_json(Tag::from_json(json)?.to_json()?.as_bytes())?;
    snapshot.max_sequence_number().map(drop)
}

fn offsets(json: &[u8]) -> Result<()> {
    let file = format!("{ROOT}/metadata/a.offsets");
    let store = choose_table(&mut &[][..])?(Memory::default().with(&file, json).into_io());
    let read = |file: String| {
        let properties = Some([(Offsets::PROPERTY.into(), file)].into());
        Offsets::read(store.io(), store.paths(), &Snapshot { properties, ..Snapshot::default() })
    };
    let offsets = read(file)?;
    assert_reads_back(read(offsets.write(store.io(), ROOT, PutMode::Fresh)?), &offsets);
    Ok(())
}
