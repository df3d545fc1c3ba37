//! Starting a commit.

use super::Context;
use crate::commit::{CommitSpec, TableCommit};
use crate::error::Result;
use crate::store::FileStore;

pub(crate) type CommitContext = Context<CommitSettings>;

#[derive(Clone, Default)]
pub(crate) struct CommitSettings {
    pub(crate) commit_user: Option<String>,
}

impl CommitContext {
    pub(crate) fn new_commit(&self) -> Result<TableCommit> {
        let table = self.resolve("commit")?;
        let store = table.as_file_store("commit")?.store();
        let user = user_or_random(self.settings.commit_user.as_deref(), store);
        TableCommit::new(store.clone(), CommitSpec::new(user))
    }
}

pub(super) fn user_or_random(user: Option<&str>, store: &FileStore) -> String {
    match (user, store.options().raw.text("commit.user-prefix")) {
        (Some(user), _) => user.to_owned(),
        (None, Some(prefix)) => format!("{prefix}_{}", uuid::Uuid::new_v4()),
        (None, None) => uuid::Uuid::new_v4().to_string(),
    }
}
