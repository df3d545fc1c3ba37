//! Reading on past data files that are lost or corrupt, where the options ask for that.

use crate::error::{ErrorCode, Result};
use crate::options::SkippedFiles;
use crate::runtime::{Env, LogLevel};
use crate::types::BatchStream;

impl SkippedFiles {
    /// `None` if the outcome of opening a file says that it is to be skipped.
    pub(super) fn unless_skipped<T>(self, env: &Env, opened: Result<T>) -> Result<Option<T>> {
        let Err(error) = opened else { return opened.map(Some) };
        let what = match error.code() {
            ErrorCode::NotFound if self.lost => "a lost file",
            ErrorCode::Corrupt if self.corrupt => "what is unread of a corrupt file",
            _ => return Err(error),
        };
        env.log(LogLevel::Warn, "read", format_args!("skipping {what}: {error}"));
        Ok(None)
    }

    /// Ends the batches of an open file where it turns out to be corrupt.
    pub(super) fn until_damage<T: 'static>(
        self,
        env: &Env,
        batches: impl Iterator<Item = Result<T>> + Send + 'static,
    ) -> BatchStream<T> {
        if !self.corrupt {
            return Box::new(batches);
        }
        let (skipped, env) = (Self { lost: false, ..self }, env.clone());
        Box::new(
            batches.map_while(move |next| skipped.unless_skipped(&env, next).transpose()).fuse(),
        )
    }
}
