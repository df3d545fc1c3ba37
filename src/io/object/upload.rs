//! Writes an object: a small one in one request, a large one in parts that go up side by side.

use std::collections::VecDeque;

use bytes::Bytes;
use object_store::MultipartId;
use object_store::multipart::PartId;

use super::request::Object;
use crate::error::{Result, ResultExt};
use crate::io::WritableFile;
use crate::runtime::{Env, LogLevel, Metric, Reservation, Task};

const PARTS_IN_FLIGHT: usize = 4;
/// An upload has at most 10,000 parts, so their size doubles after each so many.
const PARTS_OF_ONE_SIZE: usize = 1000;

/// Dropping it unfinished aborts the upload.
pub(super) struct Upload {
    object: Object,
    env: Env,
    /// For the parts, which stop when the upload is dropped.
    parts_env: Env,
    part_bytes: usize,
    buffer: Vec<u8>,
    /// For the buffer.
    memory: Reservation,
    size: u64,
    /// Set while there is something to abort.
    id: Option<MultipartId>,
    in_flight: VecDeque<(Task<PartId>, Option<Reservation>)>,
    uploaded: Vec<PartId>,
    /// The request that makes the object has been sent and has not succeeded.
    may_exist: bool,
}

impl Upload {
    pub(super) fn new(env: &Env, object: Object) -> Result<Self> {
        Ok(Self {
            part_bytes: object.config(env)?.part_bytes,
            object,
            env: env.clone(),
            parts_env: env.with_scope(env.scope().child().into()),
            buffer: Vec::new(),
            memory: env.reserve(0)?,
            size: 0,
            id: None,
            in_flight: VecDeque::new(),
            uploaded: Vec::new(),
            may_exist: false,
        })
    }

    /// Without memory to spare, it waits for the part.
    fn send_part(&mut self, env: &Env) -> Result<()> {
        let object = self.object.clone();
        let begin = || {
            object.request(env, async |bucket| {
                Ok(bucket.writer.create_multipart(&object.key).await?)
            })
        };
        let id = self.id.clone().map_or_else(begin, Ok)?;
        self.id = Some(id.clone());
        self.wait_until(PARTS_IN_FLIGHT - 1)?;
        let content = Bytes::from(std::mem::take(&mut self.buffer));
        let memory = (env.io_threads() > 0).then(|| env.reserve_spare(content.len())).flatten();
        let (index, parts_env) =
            (self.uploaded.len() + self.in_flight.len(), self.parts_env.clone());
        if index % PARTS_OF_ONE_SIZE == PARTS_OF_ONE_SIZE - 1 {
            self.part_bytes *= 2;
        }
        env.count(Metric::WriteRequests, 1);
        let task = env.spawn_io(move || {
            object.request(&parts_env, async |bucket| {
                Ok(bucket.client.put_part(&object.key, &id, index, content.clone().into()).await?)
            })
        });
        let allowed = if memory.is_some() { PARTS_IN_FLIGHT } else { 0 };
        self.in_flight.push_back((task, memory));
        self.wait_until(allowed)?;
        self.memory.resize(0)
    }

    fn wait_until(&mut self, in_flight: usize) -> Result<()> {
        while self.in_flight.len() > in_flight
            && let Some((task, _memory)) = self.in_flight.pop_front()
        {
            self.uploaded.push(task.join()?);
        }
        Ok(())
    }

    fn complete(&self, env: &Env, id: &MultipartId) -> Result<()> {
        let object = &self.object;
        let completed = object.request(env, async |bucket| {
            bucket.client.complete_multipart(&object.key, id, self.uploaded.clone()).await?;
            Ok(())
        });
        // If the reply to an earlier try was lost, the store no longer knows the upload.
        completed.or_else(|error| match error.is_not_found() {
            true if object.head(env).optional()?.is_some_and(|made| made.size == self.size) => {
                Ok(())
            }
            _ => Err(error),
        })
    }
}

impl WritableFile for Upload {
    fn write(&mut self, env: &Env, mut bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        while !bytes.is_empty() {
            if self.buffer.len() >= self.part_bytes {
                self.send_part(env)?;
            }
            let (fitting, rest) =
                bytes.split_at(bytes.len().min(self.part_bytes - self.buffer.len()));
            let needed = self.buffer.len() + fitting.len();
            if needed > self.buffer.capacity() {
                let capacity = needed.max(self.part_bytes.min(2 * self.buffer.capacity()));
                self.memory.resize(capacity).context(|| "a part of an upload")?;
                self.buffer.reserve_exact(capacity - self.buffer.len());
            }
            self.buffer.extend_from_slice(fitting);
            bytes = rest;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, env: &Env) -> Result<()> {
        if let Some(id) = self.id.clone() {
            self.send_part(env)?;
            self.wait_until(0)?;
            self.may_exist = true;
            self.complete(env, &id)?;
        } else {
            self.may_exist = true;
            let content = std::mem::take(&mut self.buffer).into();
            self.object.put(env, &content)?;
        }
        (self.id, self.may_exist) = (None, false);
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.parts_env.scope().cancel();
        self.in_flight.clear();
        let (object, env) = (&self.object, &self.env);
        let aborted = self.id.take().map(|id| {
            object.clean_up(env, |bucket| {
                let (key, id) = (object.key.clone(), id.clone());
                async move { Ok(bucket.client.abort_multipart(&key, &id).await?) }
            })
        });
        let removed = self.may_exist.then(|| object.discard(env));
        for error in aborted.into_iter().chain(removed).filter_map(|done| done.optional().err()) {
            env.log(
                LogLevel::Warn,
                "io",
                format_args!("{}: left an upload behind: {error}", object.key),
            );
        }
    }
}
