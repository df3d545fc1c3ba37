//! From a table's options to the rule of each column.

use super::sequence_groups::Group;
use crate::error::{Error, Result};
use crate::merge::aggregate::{Aggregator, LAST_NON_NULL_VALUE};
use crate::options::{MergeOptions, SequenceGroup, TableOptions};
use crate::types::DataField;

const REMOVE_ON_DELETE: &str = "partial-update.remove-record-on-delete";
const REMOVE_ON_GROUP: &str = "partial-update.remove-record-on-sequence-group";

pub(super) enum Column {
    Key,
    /// In no sequence group: the last value that is not null wins.
    Free,
    /// An ordering column of the sequence group with this index.
    Ordering(usize),
    Member(usize, Aggregator),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnRetraction {
    Fail,
    Ignore,
    RemoveRowIfDelete,
    AskSequenceGroups,
}

/// The ids of the columns that merging the wanted ones has to read as well.
pub(in crate::merge) fn dependencies(
    fields: &[DataField],
    wanted_ids: &[i32],
    options: &TableOptions,
) -> Vec<i32> {
    let is_wanted = |name: &String| {
        fields.iter().any(|field| field.name == *name && wanted_ids.contains(&field.id))
    };
    // A group that can remove rows decides which rows there are, whatever the projection.
    let needed = options.merge.sequence_groups.iter().filter(|group| {
        group.ordering.iter().chain(&group.members).any(is_wanted)
            || removes_rows(group, &options.merge)
    });
    let names: Vec<&String> = needed.flat_map(|group| &group.ordering).collect();
    fields.iter().filter(|field| names.contains(&&field.name)).map(|field| field.id).collect()
}

/// Checks what a projection cannot: that the groups name columns of the table.
pub(in crate::merge) fn validate(fields: &[DataField], options: &MergeOptions) -> Result<()> {
    let groups = options.sequence_groups.iter();
    let mut names = groups.flat_map(|group| group.ordering.iter().chain(&group.members));
    match names.find(|name| fields.iter().all(|field| field.name != **name)) {
        Some(name) => Err(column_error(name, "is in a sequence group but not in the table")),
        None => Ok(()),
    }
}

pub(super) fn on_retraction(options: &TableOptions) -> Result<OnRetraction> {
    let merge = &options.merge;
    let orders_a_group =
        |name: &&String| merge.sequence_groups.iter().any(|group| group.ordering.contains(name));
    if let Some(name) = merge.removing_sequence_fields.iter().find(|name| !orders_a_group(name)) {
        let problem = format!("is named by '{REMOVE_ON_GROUP}' but orders no sequence group");
        return Err(column_error(name, &problem));
    }
    let has_groups = !merge.sequence_groups.is_empty();
    match (options.layout.ignore_delete, merge.partial_update_removes_on_delete) {
        (true, true) => Err(MergeOptions::conflict("ignore-delete", REMOVE_ON_DELETE)),
        (true, false) if !merge.removing_sequence_fields.is_empty() => {
            Err(MergeOptions::conflict("ignore-delete", REMOVE_ON_GROUP))
        }
        (true, false) => Ok(OnRetraction::Ignore),
        (false, true) if has_groups => {
            Err(MergeOptions::conflict("fields.<column>.sequence-group", REMOVE_ON_DELETE))
        }
        (false, true) => Ok(OnRetraction::RemoveRowIfDelete),
        (false, false) if has_groups => Ok(OnRetraction::AskSequenceGroups),
        (false, false) => Ok(OnRetraction::Fail),
    }
}

/// Leaves out the groups whose ordering columns are not among the fields.
pub(super) fn bind(
    fields: &[DataField],
    key_ids: &[i32],
    options: &MergeOptions,
) -> Result<(Vec<Group>, Vec<Column>)> {
    let position = |name: &String| fields.iter().position(|field| field.name == *name);
    let (mut named, mut groups) = (Vec::new(), Vec::new());
    for group in &options.sequence_groups {
        if let Some(ordering) = group.ordering.iter().map(position).collect() {
            groups.push(Group { ordering, deletes_remove_row: removes_rows(group, options) });
            named.push(group);
        }
    }
    let column =
        |field: &DataField| bind_column(field, key_ids.contains(&field.id), &named, options);
    Ok((groups, fields.iter().map(column).collect::<Result<_>>()?))
}

fn bind_column(
    field: &DataField,
    is_key: bool,
    groups: &[&SequenceGroup],
    options: &MergeOptions,
) -> Result<Column> {
    let name = &field.name;
    let groups_listing = |list: fn(&SequenceGroup) -> &Vec<String>| -> Vec<usize> {
        (0..groups.len()).filter(|index| list(groups[*index]).contains(name)).collect()
    };
    let ordered = groups_listing(|group| &group.ordering);
    let joined = groups_listing(|group| &group.members);
    let settings = options.of_field(name);
    match (&ordered[..], &joined[..]) {
        ([], []) if is_key => Ok(Column::Key),
        _ if is_key => Err(column_error(name, "is in the primary key and in a sequence group")),
        (_, [_, _, ..]) => Err(column_error(name, "is in more than one sequence group")),
        // What Java does with these depends on the order of a hash map.
        ([_, _, ..], _) => Err(Error::unsupported(format_args!(
            "column '{name}' orders more than one sequence group"
        ))),
        ([group], _) => Ok(Column::Ordering(*group)),
        ([], [group]) if settings.function.is_some() => {
            Ok(Column::Member(*group, Aggregator::new(field, settings)?))
        }
        ([], [group]) => Ok(Column::Member(*group, Aggregator::newest_of_group())),
        ([], []) => match settings.function {
            Some(function) if !function.eq_ignore_ascii_case(LAST_NON_NULL_VALUE) => {
                Err(column_error(name, &format!("needs a sequence group to use '{function}'")))
            }
            _ => Ok(Column::Free),
        },
    }
}

fn removes_rows(group: &SequenceGroup, options: &MergeOptions) -> bool {
    group.ordering.iter().any(|name| options.removing_sequence_fields.contains(name))
}

fn column_error(name: &str, problem: &str) -> Error {
    Error::invalid_argument(format_args!("column '{name}' {problem}"))
}
