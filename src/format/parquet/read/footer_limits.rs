//! Walks a footer before the parquet crate does, which allocates by its counts and recurses by its
//! nesting.

use super::thrift::{Input, Wire};
use crate::error::{Error, Result};

/// A list or map takes two groups, and each of a shredded VARIANT's 50 levels up to three.
const MAX_SCHEMA_DEPTH: usize = 224;

/// Gives the depth of the schema.
pub(super) fn checked_depth(footer: &[u8]) -> Result<usize> {
    let mut depth = 0;
    Input { rest: footer }.fields(|input, id, wire| {
        // The crate goes by a field's number alone, so a wrong type would part our ways.
        let is_right = match id {
            1 | 3 => wire.is_integer(),
            2 | 4 | 5 | 7 => wire.is_list(),
            6 => wire.is_binary(),
            _ => true,
        };
        match id {
            _ if !is_right => Err(mistyped()),
            2 => {
                depth = depth.max(depth_of_tree(&input.list(child_count)?)?);
                Ok(true)
            }
            // Skipping the row groups proves that they are as many as announced.
            _ => Ok(false),
        }
    })?;
    Ok(depth)
}

fn mistyped() -> Error {
    Error::corrupt("a field of the footer has the wrong type")
}

/// Of one element of the schema.
fn child_count(input: &mut Input<'_>) -> Result<usize> {
    let mut children = 0;
    input.fields(|input, id, wire: Wire| match id {
        4 if !wire.is_binary() => Err(mistyped()),
        1..=3 | 5..=9 if !wire.is_integer() => Err(mistyped()),
        5 => input.count().map(|count| children = count).map(|()| true),
        _ => Ok(false),
    })?;
    Ok(children)
}

/// Each element is followed by its children.
fn depth_of_tree(child_counts: &[usize]) -> Result<usize> {
    let (mut awaited, mut depth) = (Vec::<usize>::new(), 0);
    for &children in child_counts {
        if let Some(siblings) = awaited.last_mut() {
            *siblings -= 1;
        }
        if children >= child_counts.len() {
            return Err(Error::corrupt("a group has more fields than the whole schema"));
        } else if awaited.len() > MAX_SCHEMA_DEPTH {
            return Err(Error::unsupported(format_args!(
                "Parquet groups nested more than {MAX_SCHEMA_DEPTH} deep"
            )));
        }
        depth = depth.max(awaited.len());
        awaited.push(children);
        while awaited.pop_if(|left| *left == 0).is_some() {}
    }
    Ok(depth)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode::{Corrupt, Unsupported};

    #[test]
    fn impossible_counts_and_deep_schemas_are_refused() {
        let code = |footer: &[u8]| checked_depth(footer).err().map(|error| error.code());
        let nested = |groups: u8| {
            let list = [0x29, 0xfc, 0x80 | (groups + 1), (groups + 1) >> 7];
            [&list[..], &[0x55, 2, 0].repeat(groups.into()), &[0, 0]].concat()
        };
        assert_eq!((code(&nested(224)), code(&nested(225))), (None, Some(Unsupported)));
        let many_row_groups = [0x49, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07, 0];
        let many_children = [0x29, 0x1c, 0x55, 0xfe, 0xff, 0xff, 0xff, 0x0f, 0, 0];
        let list_as_number = [0x45, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07, 0];
        for footer in [&many_row_groups[..], &many_children, &list_as_number] {
            assert_eq!(code(footer), Some(Corrupt));
        }
    }
}
