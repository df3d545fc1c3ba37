//! Commit messages in any of their three forms, which are encoded again and committed.

use super::memory::io_of;
use super::samples::choose_table;
use super::{assert_reads_back, byte, choose, each, manifests};
use crate::commit::message_bytes::{
    decode, decode_committable, decode_list, encode_committable, encode_list,
};
use crate::commit::{CommitSpec, Committable, TableCommit};
use crate::error::Result;
use crate::io::PutMode;
use crate::meta::CommitMessage;
use crate::store::FileStore;

#[derive(Clone, Copy)]
pub(crate) enum Form {
    One,
    List,
    Committable,
}

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let store = choose_table(&mut input)?(io_of(&[]));
    let form = choose(&mut input, &[Form::One, Form::List, Form::Committable]);
    let version = (byte(&mut input) % 16).into();
    let committable: Committable = match form {
        Form::One => vec![decode(input, version)?].into(),
        Form::List => decode_list(input, version)?.into(),
        Form::Committable => decode_committable(input, version)?.1,
    };
    let encoded = encode_committable(1, &committable, 0)?;
    assert_reads_back(decode_committable(&encoded, 0).map(|(_, read)| read), &committable);
    if let Ok(oldest) = encode_list(&committable.messages, 11) {
        let count = decode_list(&oldest, 11).map(|messages| messages.len());
        assert_reads_back(count, &committable.messages.len());
    }
    store.schemas().put_if_absent(store.schema())?;
    committable.messages.iter().try_for_each(|message| make_files(&store, message))?;
    let mut commit = TableCommit::new(store.clone(), CommitSpec::new("user"))?;
    commit.commit(1, &committable)?;
    let planned = manifests::plan(&store);
    // The second commit meets the files of the first.
    drop(each([commit.commit(2, &committable).map(drop)]));
    planned
}

/// A commit checks that they exist.
fn make_files(store: &FileStore, message: &CommitMessage) -> Result<()> {
    let CommitMessage { partition, bucket, data, compact, .. } = message;
    let directory = store.paths().bucket_path(partition, *bucket)?;
    let mut paths = Vec::new();
    for increment in [data, compact] {
        paths.extend(increment.written_files().flat_map(|file| file.all_paths(&directory)));
        for index in &increment.new_index_files {
            paths.push(store.paths().index_file(partition, *bucket, index)?);
        }
    }
    paths.iter().try_for_each(|path| store.io().put(path, "", PutMode::Replace))
}
