//! File indexes, global indexes and hash indexes, each searched with every kind of filter.

use std::hint::black_box;

use bytes::Bytes;

use super::memory::{Memory, PATH, file_of, io_of};
use super::samples::{Column, ROWS, choose_column};
use super::{choose, each, searches, text};
use crate::error::Result;
use crate::index::{FileIndex, global, read_hash_index};
use crate::meta::JavaWriter;
use crate::options::GlobalIndexKind;
use crate::predicate::{Leaf, Test};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Container,
    /// The content of one file index of this name.
    Section(&'static str),
    Global(GlobalIndexKind),
    Summary,
    Hashes,
    VectorIndex,
    TextIndex,
    TextQuery,
}

pub(crate) const FORMS: [Form; 12] = [
    Form::Container,
    Form::Section("bloom-filter"),
    Form::Section("bitmap"),
    Form::Section("bsi"),
    Form::Section("range-bitmap"),
    Form::Global(GlobalIndexKind::BTree),
    Form::Global(GlobalIndexKind::Bitmap),
    Form::Summary,
    Form::Hashes,
    Form::VectorIndex,
    Form::TextIndex,
    Form::TextQuery,
];

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let (form, column) = (choose(&mut input, &FORMS), choose_column(&mut input)?);
    let mut leaves = Vec::new();
    column.filters.iter().for_each(|filter| filter.for_each_leaf(&mut |leaf| leaves.push(leaf)));
    let leaves = leaves.into_iter().filter(|leaf| global::is_indexable(&leaf.kind));
    match *form {
        Form::Container => {
            let embedded = Bytes::copy_from_slice(input);
            FileIndex::embedded(embedded.clone()).sections()?;
            select(column, || FileIndex::embedded(embedded.clone()))
        }
        Form::Section(name) => {
            let file = file_of(&container(name, input)?)?;
            select(column, || FileIndex::open(file.clone()))
        }
        Form::Global(kind) => search(kind, input, leaves),
        Form::Summary => each(leaves.map(|leaf| global::may_match(input, leaf).map(drop))),
        Form::VectorIndex => searches::vector_index(input),
        Form::TextIndex => searches::text_index(input),
        Form::TextQuery => searches::text_query(text(input)?),
        Form::Hashes => read_hash_index(&io_of(input), PATH, ROWS as u64).map(drop),
    }
}

fn select(column: &Column, open: impl Fn() -> FileIndex) -> Result<()> {
    each(column.filters.iter().map(|filter| {
        let rows = open().select(filter, &column.fields, ROWS as u64)?;
        assert!(rows.iter().flatten().all(|row| row < ROWS as u32));
        Ok(())
    }))
}

fn container(index: &str, content: &[u8]) -> Result<Vec<u8>> {
    let (mut head, head_length) = (JavaWriter::default(), 41 + index.len() as i32);
    head.long(1_493_475_289_347_502);
    [1, head_length, 1].into_iter().for_each(|number| head.int(number));
    head.utf("c")?;
    head.int(1);
    head.utf(index)?;
    [head_length, content.len() as i32, 0].into_iter().for_each(|number| head.int(number));
    Ok([&head.into_bytes(), content].concat())
}

fn search<'a>(
    kind: GlobalIndexKind,
    content: &[u8],
    leaves: impl Iterator<Item = &'a Leaf>,
) -> Result<()> {
    let mut repairing = Memory::default().with(PATH, content);
    repairing.repairs_blocks = true;
    let (plain, repaired) = (file_of(content)?, repairing.into_io().open(PATH, None)?);
    each(leaves.map(|leaf| {
        let has_checksums = kind == GlobalIndexKind::BTree || leaf.test != Test::Null;
        let rows = global::search(kind, if has_checksums { &repaired } else { &plain }, leaf)?;
        black_box((rows.len(), rows.max(), rows.iter().take(100).count()));
        Ok(())
    }))
}
