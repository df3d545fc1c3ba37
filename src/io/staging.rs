//! Small new files, held back so that they are made durable together.

use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::{FileIo, path};
use crate::error::Result;
use crate::runtime::lock;

const MAX_WAITING_BYTES: usize = 8 << 20;

pub(crate) struct Staging {
    io: FileIo,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: Vec<(String, Bytes)>,
    waiting_bytes: usize,
    sent: Vec<String>,
}

impl Staging {
    pub(crate) fn new(io: FileIo) -> Arc<Self> {
        Arc::new(Self { io, state: Mutex::default() })
    }

    pub(super) fn add(&self, path: &str, content: Bytes) -> Result<()> {
        let mut state = lock(&self.state);
        state.waiting_bytes += content.len();
        state.waiting.push((path.to_owned(), content));
        let is_full = state.waiting_bytes > MAX_WAITING_BYTES;
        drop(state);
        if is_full { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&self) -> Result<()> {
        let mut state = lock(&self.state);
        let files = std::mem::take(&mut state.waiting);
        state.waiting_bytes = 0;
        state.sent.extend(files.iter().map(|(path, _)| path.clone()));
        drop(state);
        let mut directories = files.chunk_by(|a, b| path::parent(&a.0) == path::parent(&b.0));
        directories.try_for_each(|files| self.io.put_fresh(files))
    }

    /// Removes the files that may have been stored.
    pub(crate) fn discard(&self) {
        let state = std::mem::take(&mut *lock(&self.state));
        state.sent.iter().for_each(|path| self.io.remove_quietly(path));
    }
}
