//! A path in HDFS, and reading and writing the file there.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use hdfs_native::file::{FileReader, FileWriter};
use hdfs_native::{Client, HdfsError, WriteOptions};

use super::cluster::{Cluster, classified, repeating, wait};
use crate::error::{Error, ErrorCode, Result};
use crate::io::{FileStatus, ReadableFile, WritableFile, path};
use crate::runtime::{Env, ProcessBound, Reservation, lock};

/// A file's first bytes wait in memory. So a small one can be sent again after a failure, and a
/// slow writer keeps no DataNode waiting.
const MOST_HELD_BYTES: usize = 4 << 20;
/// What the client copies at once.
const BYTES_PER_WRITE: usize = 256 << 10;
/// Before the umask of the settings.
const DIRECTORY_PERMISSION: u32 = 0o777;

pub(super) struct Node {
    pub(super) cluster: Arc<Cluster>,
    /// Absolute, without the scheme and authority.
    pub(super) path: String,
}

fn status(found: &hdfs_native::client::FileStatus) -> FileStatus {
    FileStatus {
        name: path::file_name(&found.path).into(),
        size: found.length as u64,
        is_dir: found.isdir,
        modified_millis: found.modification_time as i64,
    }
}

impl Node {
    /// Makes a request that is safe to repeat.
    fn request<T>(
        &self,
        env: &Env,
        send: impl AsyncFn(&Client, &str) -> Result<T, HdfsError>,
    ) -> Result<T> {
        let client = self.cluster.client(env)?;
        repeating(env, |_| wait(env, send(&client, &self.path)))
    }

    pub(super) fn stat(&self, env: &Env) -> Result<FileStatus> {
        Ok(status(&self.request(env, async |client, path| client.get_file_info(path).await)?))
    }

    pub(super) fn list(&self, env: &Env) -> Result<Vec<FileStatus>> {
        let listed =
            self.request(env, async |client, path| client.list_status(path, false).await)?;
        // A file lists itself.
        Ok(listed.iter().filter(|child| child.path != self.path).map(status).collect())
    }

    pub(super) fn make_dir(&self, env: &Env) -> Result<()> {
        self.request(env, async |client, path| {
            client.mkdirs(path, DIRECTORY_PERMISSION, true).await
        })
    }

    pub(super) fn remove(&self, env: &Env, recursive: bool) -> Result<()> {
        let was_there =
            self.request(env, async |client, path| client.delete(path, recursive).await)?;
        if was_there { Ok(()) } else { Err(Error::not_found("no such file or directory")) }
    }

    /// Once the scope has stopped, it is tried in the background.
    pub(super) fn discard(&self, env: &Env) -> Result<()> {
        let client = self.cluster.client(env)?;
        let path = self.path.clone();
        let removal = async move { client.delete(&path, false).await };
        env.network()?.wait_or_leave(env, removal)?.map(drop).map_err(classified)
    }

    pub(super) fn rename(&self, env: &Env, target: &Self, replaces: bool) -> Result<()> {
        let client = self.cluster.client(env)?;
        repeating(env, |is_repeat| {
            let outcome = wait(env, client.rename(&self.path, &target.path, replaces));
            // The NameNode looks for the source first, so a rename whose reply was lost shows thus.
            if is_repeat && outcome.as_ref().is_err_and(Error::is_not_found) {
                return target.stat(env).map(drop);
            }
            outcome
        })
    }

    /// The name is the caller's own, so what a failed try has left can be replaced.
    fn start(&self, env: &Env, is_repeat: bool) -> Result<FileWriter> {
        let client = self.cluster.client(env)?;
        wait(env, client.create(&self.path, WriteOptions::default().overwrite(is_repeat)))
    }

    /// Creates a whole file, or nothing.
    pub(super) fn write(&self, env: &Env, content: &[u8]) -> Result<()> {
        let written = repeating(env, |is_repeat| {
            let mut writer = self.start(env, is_repeat)?;
            append(env, &mut writer, content)?;
            wait(env, writer.close())
        });
        if written.as_ref().is_err_and(|error| !is_taken(error)) {
            drop(self.discard(env));
        }
        written
    }
}

/// Then the file is somebody else's, and must stay.
fn is_taken(error: &Error) -> bool {
    error.code() == ErrorCode::AlreadyExists
}

fn append(env: &Env, writer: &mut FileWriter, bytes: &[u8]) -> Result<()> {
    for part in bytes.chunks(BYTES_PER_WRITE) {
        wait(env, writer.write_bytes(Bytes::copy_from_slice(part)))?;
    }
    Ok(())
}

pub(super) struct Input {
    node: Node,
    size: u64,
    /// Knows where the blocks were, with tokens that expire. It is replaced after a failure.
    reader: Mutex<Arc<ProcessBound<FileReader>>>,
}

impl Input {
    pub(super) fn open(env: &Env, node: Node) -> Result<Self> {
        let reader = node.request(env, async |client, path| client.read(path).await)?;
        let size = reader.file_length() as u64;
        Ok(Self { node, size, reader: Arc::new(ProcessBound::new(reader)).into() })
    }
}

impl ReadableFile for Input {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        env.check()?;
        if offset.saturating_add(buffer.len() as u64) > self.size {
            return Err(Error::corrupt("the file ends before the bytes that are wanted"));
        }
        if buffer.is_empty() {
            return Ok(());
        }
        repeating(env, |is_repeat| {
            if is_repeat {
                let fresh = wait(env, self.node.cluster.client(env)?.read(&self.node.path))?;
                if fresh.file_length() as u64 != self.size {
                    return Err(Error::corrupt("the file was replaced while it was read"));
                }
                *lock(&self.reader) = Arc::new(ProcessBound::new(fresh));
            }
            let reader = lock(&self.reader).clone();
            wait(env, reader.read_range_buf(buffer, offset as usize))
        })
    }
}

enum Stage {
    /// Nothing is in HDFS yet.
    Holding(Vec<u8>, Vec<Reservation>),
    Sending(Box<FileWriter>),
    /// The file may lack bytes, and can only be discarded.
    Failed,
    /// There is nothing to discard.
    Closed,
}

pub(super) struct Output {
    node: Node,
    env: Env,
    stage: Stage,
}

impl Output {
    pub(super) fn new(env: &Env, node: Node) -> Self {
        Self { node, env: env.clone(), stage: Stage::Holding(Vec::new(), Vec::new()) }
    }
}

fn failed_before() -> Error {
    Error::invalid_state("an earlier write to the file has failed")
}

impl WritableFile for Output {
    fn write(&mut self, env: &Env, bytes: &[u8]) -> Result<()> {
        if let Stage::Holding(held, memory) = &mut self.stage {
            let needed = held.len() + bytes.len();
            let growth = needed.next_power_of_two().saturating_sub(held.capacity());
            if needed > held.capacity()
                && needed <= MOST_HELD_BYTES
                && let Some(more) = env.reserve_spare(growth)
            {
                memory.push(more);
                held.reserve_exact(needed.next_power_of_two() - held.len());
            }
            if needed <= held.capacity() {
                held.extend_from_slice(bytes);
                return Ok(());
            }
        }
        let mut writer = match std::mem::replace(&mut self.stage, Stage::Failed) {
            Stage::Holding(held, _memory) => {
                let started = repeating(env, |is_repeat| self.node.start(env, is_repeat));
                if started.as_ref().is_err_and(is_taken) {
                    self.stage = Stage::Closed;
                }
                let mut writer = started?;
                append(env, &mut writer, &held)?;
                Box::new(writer)
            }
            Stage::Sending(writer) => writer,
            ended => {
                self.stage = ended;
                return Err(failed_before());
            }
        };
        append(env, &mut writer, bytes)?;
        self.stage = Stage::Sending(writer);
        Ok(())
    }

    fn finish(mut self: Box<Self>, env: &Env) -> Result<()> {
        match &mut self.stage {
            Stage::Holding(held, _) => self.node.write(env, held)?,
            Stage::Sending(writer) => wait(env, writer.close())?,
            Stage::Failed | Stage::Closed => return Err(failed_before()),
        }
        self.stage = Stage::Closed;
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if matches!(self.stage, Stage::Sending(_) | Stage::Failed) {
            self.stage = Stage::Failed;
            drop(self.node.discard(&self.env));
        }
    }
}
