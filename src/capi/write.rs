//! Writers and their contexts.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::arrow_import::{import_batch, take_array};
use super::boundary::{Status, Text, destroy, guard, produce_handle, required};
use super::commit_messages::paimon_commit_messages;
use super::context::{assign, set_branch, set_option};
use super::table::{paimon_table, table_of};
use crate::table::{WriteContext, Writer};
use crate::write::WriterSlot;

/// The settings of writers, reusable. One thread at a time.
pub struct paimon_write_context(pub(super) WriteContext);

/// Turns Arrow batches into files. One thread at a time.
pub struct paimon_write {
    pub(super) writer: Writer,
    check_input: bool,
}

fn inner(context: Option<&mut paimon_write_context>) -> Option<&mut WriteContext> {
    context.map(|context| &mut context.0)
}

/// Makes a context. `commit_user` names the job, and should be the committer's too. NULL picks a
/// random name, which is enough for a job that never recovers.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_new(
    table: Option<&paimon_table>,
    commit_user: Text,
    out: Option<&mut *mut paimon_write_context>,
) -> Status {
    produce_handle(out, || {
        let mut context = WriteContext::new(table_of(table)?.clone());
        context.settings.commit_user = commit_user.optional("commit_user")?.map(str::to_owned);
        Ok(paimon_write_context(context))
    })
}

/// With false, you vouch for the offsets, UTF-8 and dictionary keys of every batch, and bad ones
/// are undefined behaviour. The default is true.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_validate_input(
    context: Option<&mut paimon_write_context>,
    validate: bool,
) -> Status {
    assign(inner(context), |settings| settings.trust_input = !validate)
}

/// Says that the files are for a commit that overwrites. The writer then treats the table as
/// empty: it may use a new number of buckets, and compacts nothing that is about to be replaced.
/// Never commit its messages without overwriting. The default is false.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_overwrite(
    context: Option<&mut paimon_write_context>,
    overwrite: bool,
) -> Status {
    assign(inner(context), |settings| settings.overwrite = overwrite)
}

/// Makes this writer number `index`, from 0, of `count` that share a job. It takes only the rows
/// that `paimon_table_route` gives to it, and fills only its own dynamic buckets. The default is
/// 0 of 1.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_slot(
    context: Option<&mut paimon_write_context>,
    index: i32,
    count: i32,
) -> Status {
    guard(|| {
        required(inner(context), "context")?.settings.slot = WriterSlot::new(index, count)?;
        Ok(())
    })
}

/// Sets an option that only tunes this write. Options are never merged again: `paimon_write_new`
/// refuses one that differs from the table's, or would change its layout, storage or snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_option(
    context: Option<&mut paimon_write_context>,
    key: Text,
    value: Text,
) -> Status {
    set_option(inner(context), key, value)
}

/// Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_write_new`
/// refuses any name but the table's. NULL or a blank name chooses nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_set_branch(
    context: Option<&mut paimon_write_context>,
    branch: Text,
) -> Status {
    set_branch(inner(context), branch)
}

/// Frees a context. What was made from it lives on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_context_destroy(context: Option<Box<paimon_write_context>>) {
    destroy(context);
}

/// Validates and copies the context. A table that the library cannot write is UNSUPPORTED.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_new(
    context: Option<&paimon_write_context>,
    out: Option<&mut *mut paimon_write>,
) -> Status {
    produce_handle(out, || {
        let context = &required(context, "context")?.0;
        Ok(paimon_write {
            writer: context.new_writer()?,
            check_input: !context.settings.trust_input,
        })
    })
}

/// Writes a struct array of the table's columns, matched by name, and routes its rows to their
/// partitions and buckets. `array` is moved. An optional int8 column `_VALUE_KIND` gives row
/// kinds: 0 is +I, 1 is -U, 2 is +U and 3 is -D.
///
/// A batch that does not fit the table is INVALID_ARGUMENT, and the writer stays usable. After
/// any other failure it only fails, so that half a batch is never committed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_batch(
    writer: Option<&mut paimon_write>,
    schema: Option<&FFI_ArrowSchema>,
    array: Option<&mut FFI_ArrowArray>,
) -> Status {
    guard(|| {
        let array = take_array(array)?;
        let handle = required(writer, "writer")?;
        handle.writer.write(&import_batch(schema, array, handle.check_input)?)
    })
}

/// Finishes the files of all rows so far and hands them over, for `paimon_commit_apply` with the
/// same identifier. Nothing is visible before that. The writer can go on.
///
/// A writer's first call also runs the compactions that are due, and so does one with
/// `PAIMON_BATCH_COMMIT`. Otherwise those run in the background if the table and the runtime allow,
/// and a later call hands them over. The failure of one fails the next call, which has then changed
/// nothing and can be repeated.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_prepare_commit(
    writer: Option<&mut paimon_write>,
    identifier: i64,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    produce_handle(out, || {
        let writer = &mut required(writer, "writer")?.writer;
        writer.prepare_commit(identifier).map(paimon_commit_messages)
    })
}

/// Frees a writer, stops its compactions, and deletes the files that it has not handed over. It
/// never commits.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_write_destroy(writer: Option<Box<paimon_write>>) {
    destroy(writer);
}
