//! Commit messages, and their way from writers to a committer.

use super::boundary::{
    Status, Text, access, cleared, destroy, guard, items, produce_handle, required,
};
use super::options::option;
use super::owned::paimon_buffer;
use crate::commit::{Committable, message_bytes};
use crate::error::{Error, Result};
use crate::meta::CommitMessage;

/// The files that writers have finished, ready to be committed. One thread at a time.
pub struct paimon_commit_messages(pub(super) Committable);

impl paimon_commit_messages {
    pub(super) fn new(messages: Vec<CommitMessage>) -> Self {
        Self(messages.into())
    }

    /// Rows that were committed without their real-time offsets would be seen twice.
    fn bare(&self) -> Result<&[CommitMessage]> {
        if self.0.has_offset_ranges() {
            return Err(Error::invalid_argument(
                "only paimon_commit_messages_serialize_committable keeps real-time offsets",
            ));
        }
        Ok(&self.0.messages)
    }
}

/// Makes an empty list, to gather others in.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_new(
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    produce_handle(out, || Ok(paimon_commit_messages(Committable::default())))
}

/// The number of messages: one for each bucket that a writer changed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_message_count(
    messages: Option<&paimon_commit_messages>,
) -> usize {
    access(messages, |messages| messages.0.messages.len())
}

/// Copies the messages and properties of another list to this one. The later watermark counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_commit_messages_append(
    messages: *mut paimon_commit_messages,
    other: *const paimon_commit_messages,
) -> Status {
    guard(|| {
        if !other.is_null() && std::ptr::eq(messages, other) {
            return Err(Error::invalid_argument("a list of messages cannot be appended to itself"));
        }
        // SAFETY: each is NULL or a live handle, and they are not the same one.
        let (messages, other) = unsafe { (messages.as_mut(), other.as_ref()) };
        required(messages, "messages")?.0.append(&required(other, "other")?.0);
        Ok(())
    })
}

/// Sets the event time, in milliseconds since 1970, that the snapshot records. A table's watermark
/// never goes back.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_set_watermark(
    messages: Option<&mut paimon_commit_messages>,
    watermark: i64,
) -> Status {
    guard(|| required(messages, "messages").map(|all| all.0.watermark = Some(watermark)))
}

/// Sets a property that the snapshot records. Later snapshots do not inherit it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_set_property(
    messages: Option<&mut paimon_commit_messages>,
    key: Text,
    value: Text,
) -> Status {
    guard(|| {
        required(messages, "messages")?.0.properties.extend([option(key, value)?]);
        Ok(())
    })
}

/// The messages as Java's `CommitMessageSerializer.serializeList` writes them, without watermark
/// and properties. `version` is 10 to 14. The bytes do not hold it, so 0 stands for 14 in every
/// release: what you stored with 0 stays readable with 0.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_serialize_list(
    messages: Option<&paimon_commit_messages>,
    version: i32,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        let messages = required(messages, "messages")?.bare()?;
        message_bytes::encode_list(messages, version).map(paimon_buffer::new)
    })
}

/// Reads a list of messages of `version` 1 to 14, or 0 for 14. Damaged bytes are CORRUPT, and an
/// unknown version is UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_commit_messages_deserialize_list(
    data: *const u8,
    size: usize,
    version: i32,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { items(data, size, "data") }?;
        message_bytes::decode_list(bytes, version).map(paimon_commit_messages::new)
    })
}

/// One message, as Java's `CommitMessageSerializer.serialize` writes it. `version` is as for a list.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_serialize_one(
    messages: Option<&paimon_commit_messages>,
    index: usize,
    version: i32,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        let message = required(messages, "messages")?.bare()?.get(index);
        let missing = || Error::invalid_argument(format_args!("there is no message {index}"));
        message_bytes::encode(message.ok_or_else(missing)?, version).map(paimon_buffer::new)
    })
}

/// Reads one message, and gives a list of one. `version` is as for a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_commit_messages_deserialize_one(
    data: *const u8,
    size: usize,
    version: i32,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { items(data, size, "data") }?;
        Ok(paimon_commit_messages::new(vec![message_bytes::decode(bytes, version)?]))
    })
}

/// Java's `ManifestCommittable` of version 5: the identifier, watermark, properties and messages,
/// which is all that a checkpoint needs. `message_version` is 10 to 14, or 0 for 14. With 10 the
/// committable is of version 4, as in Java 1.3.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_serialize_committable(
    messages: Option<&paimon_commit_messages>,
    identifier: i64,
    message_version: i32,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        let committable = &required(messages, "messages")?.0;
        message_bytes::encode_committable(identifier, committable, message_version)
            .map(paimon_buffer::new)
    })
}

/// Reads a `ManifestCommittable` of `version` 1 to 5, or 0 for 5. `identifier` gets the commit's
/// identifier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_commit_messages_deserialize_committable(
    data: *const u8,
    size: usize,
    version: i32,
    identifier: Option<&mut i64>,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    let identifier = cleared(identifier);
    produce_handle(out, || {
        let identifier = required(identifier, "identifier")?;
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { items(data, size, "data") }?;
        let committable;
        (*identifier, committable) = message_bytes::decode_committable(bytes, version)?;
        Ok(paimon_commit_messages(committable))
    })
}

/// Frees the messages. Their files stay.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_destroy(messages: Option<Box<paimon_commit_messages>>) {
    destroy(messages);
}
