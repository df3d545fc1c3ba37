//! Gives a decoder the stack it needs, and makes its errors name the file.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::Allowance;
use super::{Coded, DataFile, RowCursor, RowPick, RowRanges, Zone};
use crate::error::{ErrorCode, Result, catch_panic};
use crate::predicate::Predicate;
use crate::runtime::with_stack_for;
use crate::types::{DataField, Encodings, Part, TypeKind};

/// Errors name the file. A panic is INTERNAL: it is our mistake, however damaged the file.
pub(super) fn decoding<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work)
        .map_err(|error| if error.to_string().contains(name) { error } else { error.context(name) })
}

/// For a call into a dependency's decoder, some of which report damage by panicking.
pub(super) fn foreign<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(|| Ok(work())).map_err(|panic| panic.with_code(ErrorCode::Corrupt))?
}

/// Every call is [`decoding`].
pub(super) struct GuardedFile {
    pub(super) name: Arc<str>,
    pub(super) inner: Box<dyn DataFile>,
}

struct GuardedCursor {
    name: Arc<str>,
    inner: Box<dyn RowCursor>,
    depth: usize,
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the format's own")]
impl DataFile for GuardedFile {
    fn column_names(&self) -> Vec<&str> {
        self.inner.column_names()
    }

    fn has_column(&self, name: &str) -> bool {
        self.inner.has_column(name)
    }

    fn row_count(&self) -> Option<u64> {
        self.inner.row_count()
    }

    fn note(&self, key: &str) -> Option<&[u8]> {
        self.inner.note(key)
    }

    fn stored_type(&self, field: &DataField) -> Result<TypeKind> {
        self.inner.stored_type(field)
    }

    fn reads_alone(&self, part: &Part) -> bool {
        self.inner.reads_alone(part)
    }

    fn depth_of(&self, field: &DataField) -> usize {
        self.inner.depth_of(field)
    }

    fn group_ends(&self) -> Vec<u64> {
        self.inner.group_ends()
    }

    fn is_columnar(&self) -> bool {
        self.inner.is_columnar()
    }

    fn prune(
        &self,
        fields: &[DataField],
        filter: &Predicate,
        rows: RowRanges,
    ) -> Result<RowRanges> {
        decoding(&self.name, || self.inner.prune(fields, filter, rows))
    }

    fn zones(&self, field: &DataField) -> Result<Vec<Zone>> {
        decoding(&self.name, || self.inner.zones(field))
    }

    fn cursor(
        &self,
        fields: &[DataField],
        rows: &RowRanges,
        allowance: &Allowance,
    ) -> Result<Box<dyn RowCursor>> {
        let depth = fields.iter().map(|field| self.inner.depth_of(field)).max().unwrap_or(0);
        let open = || with_stack_for(depth, || self.inner.cursor(fields, rows, allowance));
        let inner = decoding(&self.name, open)?;
        Ok(Box::new(GuardedCursor { name: self.name.clone(), inner, depth }))
    }
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the format's own")]
impl RowCursor for GuardedCursor {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        decoding(&self.name, || with_stack_for(self.depth, || self.inner.read(pick)))
    }

    fn allow(&mut self, encodings: Encodings) {
        self.inner.allow(encodings);
    }

    fn load(&mut self, row: u64) -> Result<()> {
        decoding(&self.name, || with_stack_for(self.depth, || self.inner.load(row)))
    }

    fn read_coded(&mut self, rows: Range<u64>) -> Result<Option<Coded>> {
        decoding(&self.name, || self.inner.read_coded(rows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Panicking;

    impl RowCursor for Panicking {
        fn read(&mut self, _: RowPick<'_>) -> Result<Vec<ArrayRef>> {
            panic!("out of bounds")
        }
    }

    #[test]
    fn a_panic_is_internal_and_names_the_file() {
        for depth in [0, 100] {
            let mut cursor =
                GuardedCursor { name: "a.orc".into(), inner: Box::new(Panicking), depth };
            let error = cursor.read(RowPick::Span { start: 0, rows: 1 }).unwrap_err();
            assert_eq!(error.code(), ErrorCode::Internal);
            assert_eq!(error.to_string(), "a.orc: panic: out of bounds");
        }
    }
}
