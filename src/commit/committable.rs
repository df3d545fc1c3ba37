//! What one call commits.

use std::collections::BTreeMap;

use crate::meta::CommitMessage;

/// All that one commit is given, apart from its identifier.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Committable {
    pub(crate) messages: Vec<CommitMessage>,
    pub(crate) watermark: Option<i64>,
    pub(crate) properties: BTreeMap<String, String>,
}

impl Committable {
    pub(crate) fn append(&mut self, other: &Self) {
        self.messages.extend_from_slice(&other.messages);
        self.watermark = self.watermark.max(other.watermark);
        self.properties.extend(other.properties.clone());
    }
}

impl From<Vec<CommitMessage>> for Committable {
    fn from(messages: Vec<CommitMessage>) -> Self {
        Self { messages, ..Self::default() }
    }
}
