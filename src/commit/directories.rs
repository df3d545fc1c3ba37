//! Commits to a format table: gives staged files their visible names, one by one.

use std::collections::HashSet;
use std::sync::Arc;

use super::overwrite::Partitions;
use super::{CommitMessage, PartitionSpec};
use crate::error::{Error, ErrorCode, Result};
use crate::io::path;
use crate::options::{STAGED_PREFIX, is_hidden};
use crate::scan::list_directories;
use crate::store::FileStore;

pub(crate) struct DirectoryCommit {
    store: Arc<FileStore>,
    /// `None` unless it overwrites.
    requested: Option<Partitions>,
    replaces_written: bool,
}

struct StagedFile {
    staged: String,
    visible: String,
}

impl DirectoryCommit {
    pub(crate) fn new(store: Arc<FileStore>, overwrite: Option<&PartitionSpec>) -> Result<Self> {
        let requested =
            overwrite.map(|spec| Partitions::matching(&store, std::slice::from_ref(spec)));
        // Unlike with other tables, a named partition wins over the dynamic mode, as in Java.
        let replaces_written = overwrite.is_some_and(PartitionSpec::is_empty)
            && store.options().commit.dynamic_overwrite
            && !store.partition_fields().is_empty();
        Ok(Self { requested: requested.transpose()?, replaces_written, store })
    }

    /// `resumes` passes over the files that an earlier attempt has published.
    pub(crate) fn publish(&self, messages: &[CommitMessage], resumes: bool) -> Result<()> {
        let files = self.staged_files(messages)?;
        let replaced = self.replaced_partitions(messages)?;
        let mut waiting = self.still_staged(&files, resumes)?;
        if waiting.is_empty() && !files.is_empty() {
            return Ok(());
        }
        let own: HashSet<&str> = files.iter().map(|file| &*file.visible).collect();
        let mut old = replaced.map_or(Ok(Vec::new()), |all| self.files_in(&all))?;
        old.retain(|path| !own.contains(&**path));

        // One file waits until the old ones have gone, so that nothing staged means all is done.
        let (last, io) = (waiting.pop(), self.store.io().uncancellable());
        let reveal = |file: &StagedFile| match io.rename(&file.staged, &file.visible) {
            Err(error) if error.code() == ErrorCode::AlreadyExists => io.remove(&file.staged),
            renamed => renamed,
        };
        let steps = io.env().map_io(waiting, reveal).and_then(|_| io.remove_all(&old));
        steps.and_then(|()| last.map_or(Ok(()), reveal)).map_err(|error| {
            Error::commit_unknown(format_args!("the commit may be partly visible: {error}"))
        })
    }

    pub(crate) fn discard(&self, messages: &[CommitMessage]) -> Result<()> {
        let staged = self.staged_files(messages)?.into_iter().map(|file| file.staged);
        self.store.io().remove_all(&staged.collect::<Vec<_>>())
    }

    /// Deletes the visible files of the matching partitions. Their directories stay.
    pub(crate) fn clear(&self, specs: &[PartitionSpec]) -> Result<()> {
        self.store.io().remove_all(&self.files_in(&Partitions::matching(&self.store, specs)?)?)
    }

    fn staged_files(&self, messages: &[CommitMessage]) -> Result<Vec<StagedFile>> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        let foreign = || Error::invalid_argument("the messages are not from this format table");
        for CommitMessage { partition, bucket, data, compact, .. } in messages {
            let width = self.store.partition_fields().len();
            if !compact.is_empty() || partition.view().len() != width {
                return Err(foreign());
            }
            let directory = self.store.paths().bucket_path(partition, *bucket)?;
            for file in data.new_files.iter().filter(|file| seen.insert(&file.file_name)) {
                let name = file.file_name.strip_prefix(STAGED_PREFIX);
                let name = name.filter(|name| !is_hidden(name) && !name.contains('/'));
                files.push(StagedFile {
                    visible: path::join(&directory, name.ok_or_else(foreign)?),
                    staged: path::join(&directory, &file.file_name),
                });
            }
        }
        Ok(files)
    }

    fn still_staged<'a>(
        &self,
        files: &'a [StagedFile],
        resumes: bool,
    ) -> Result<Vec<&'a StagedFile>> {
        let io = self.store.io();
        let staged = io.env().map_io(files, |file| match io.is_file(&file.staged)? {
            true => Ok(Some(file)),
            false if resumes && io.is_file(&file.visible)? => Ok(None),
            false => Err(Error::not_found(format_args!(
                "{} is gone; were the messages committed or aborted before?",
                path::printable(&file.staged)
            ))),
        })?;
        Ok(staged.into_iter().flatten().collect())
    }

    fn replaced_partitions(&self, messages: &[CommitMessage]) -> Result<Option<Partitions>> {
        let Some(requested) = &self.requested else { return Ok(None) };
        let written = messages.iter().filter(|message| !message.data.new_files.is_empty());
        let written: HashSet<_> = written.map(|message| message.partition.clone()).collect();
        if self.replaces_written {
            return Ok(Some(Partitions::Exactly(written)));
        }
        requested.check_covers(&self.store, &written)?;
        Ok(Some(requested.clone()))
    }

    fn files_in(&self, partitions: &Partitions) -> Result<Vec<String>> {
        let store = &*self.store;
        let listed = list_directories(store, None, &|row| partitions.contains(store, row))?;
        Ok(listed.into_iter().flat_map(|directory| directory.files).map(|(path, _)| path).collect())
    }
}
