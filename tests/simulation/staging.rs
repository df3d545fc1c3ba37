//! Writes rows and edits into files, for a later commit.

use std::sync::Arc;

use arrow_array::RecordBatch;
use serde_json::{Value, json};

use super::model::{Change, Effect};
use super::operation::{Action, Prepared};
use super::readers::as_row;
use crate::commit::BATCH_IDENTIFIER;
use crate::error::{Error, Result};
use crate::meta::SnapshotMark;
use crate::predicate::Filter;
use crate::table::{Table, WriteContext};
use crate::tests::support::edits::find;
use crate::tests::support::table::batch_of;
use crate::types::TypeKind;
use crate::write::TableWrite;

/// Every job goes by this name.
pub(super) const USER: &str = "shared";

pub(super) fn new_writer(table: &Arc<dyn Table>, overwrites: bool) -> Result<TableWrite> {
    let mut context = WriteContext::new(table.clone());
    (context.settings.commit_user, context.settings.overwrite) = (Some(USER.into()), overwrites);
    context.new_write()
}

pub(super) fn stage(
    table: &Arc<dyn Table>,
    serial: i64,
    changes: &[Change],
    overwrites: bool,
) -> Result<Prepared> {
    let store = table.as_file_store("test")?.store();
    let (before, mut writer) = (store.snapshots().latest()?, new_writer(table, overwrites)?);
    let effect = Effect::Commit {
        identifier: serial,
        changes: write(&mut writer, table, changes)?,
        overwrites,
    };
    let prepared = Prepared::new(
        serial,
        BATCH_IDENTIFIER,
        effect,
        writer.prepare_commit(BATCH_IDENTIFIER)?.into(),
    );
    let basis = (before == store.snapshots().latest()?).then(|| SnapshotMark::of(before.as_ref()));
    Ok(Prepared { basis, ..prepared })
}

/// `None` if it finds no row.
pub(super) fn stage_edit(
    table: &Arc<dyn Table>,
    serial: i64,
    filter: Filter,
    action: &Action,
) -> Result<Option<Prepared>> {
    let store = table.as_file_store("test")?.store();
    let before = store.snapshots().latest()?;
    let found = find(table, filter.clone())?;
    // A host must plan again if a rollback may have given the id to another snapshot.
    let keeps_its_id = || {
        Ok::<_, Error>(
            before.as_ref().is_some_and(|it| it.id == found.snapshot_id)
                && store.snapshots().try_get(found.snapshot_id)? == before,
        )
    };
    let (mut new, mut inserts) = (None, Vec::new());
    let messages = match action {
        _ if found.rows.is_empty() => return Ok(None),
        Action::Delete => found.delete()?,
        Action::DeleteByFilter => WriteContext::new(table.clone()).prepare_delete(
            found.snapshot_id,
            Some(&filter),
            None,
        )?,
        Action::Update(place, value, changes) => {
            let rows = new.insert(found.rows.clone());
            rows.iter_mut().for_each(|row| row[place] = json!(value));
            let mut edit = found.edit()?;
            edit.update(
                &found.addresses,
                &found.values(&[&table.schema().fields[*place].name], rows),
            )?;
            let batch;
            (inserts, batch) = as_batch(table, changes);
            edit.insert(&batch)?;
            edit.prepare_commit()?
        }
    };
    if !keeps_its_id()? {
        return Ok(None);
    }
    let outcome = |(place, old)| {
        (as_row(old), new.as_ref().map(|new: &Vec<Value>| as_row(&new[place as usize])))
    };
    let effect = Effect::Edit {
        identifier: serial,
        rows: (0_u32..).zip(&found.rows).map(outcome).collect(),
        inserts,
    };
    let prepared = Prepared::new(serial, BATCH_IDENTIFIER, effect, messages.into());
    Ok(Some(Prepared { basis: Some(SnapshotMark::of(before.as_ref())), ..prepared }))
}

/// Returns what it wrote.
pub(super) fn write(
    writer: &mut TableWrite,
    table: &Arc<dyn Table>,
    changes: &[Change],
) -> Result<Vec<Change>> {
    let (changes, batch) = as_batch(table, changes);
    writer.write(&batch).map(|()| changes)
}

/// Where `v` has become a BIGINT, it gets values that need one.
fn as_batch(table: &Arc<dyn Table>, changes: &[Change]) -> (Vec<Change>, RecordBatch) {
    let (fields, mut changes) = (&table.schema().fields, changes.to_vec());
    if *fields[2].kind() == TypeKind::BigInt {
        changes
            .iter_mut()
            .flat_map(|change| &mut change.row[2])
            .for_each(|value| *value += 1 << 40);
    }
    let row = |change: &Change| {
        let values = (0..fields.len()).map(|place| json!(change.row.get(place)));
        [json!(if change.deletes { "-D" } else { "+I" })]
            .into_iter()
            .chain(values)
            .collect::<Value>()
    };
    let batch = batch_of(fields, &changes.iter().map(row).collect());
    (changes, batch)
}
