//! A blob file or a descriptor, followed to the payloads.

use std::sync::LazyLock;

use arrow_array::ArrayRef;

use super::memory::{PATH, io_of};
use super::samples::fields_of;
use super::{assert_reads_back, choose, each, flag};
use crate::blob::{
    BlobColumn, BlobFile, BlobRange, Descriptor, DescriptorColumn, PackReferences, PayloadFetcher,
    is_view,
};
use crate::error::{Error, Result};
use crate::io::FileIo;
use crate::options::{RawOptions, TableOptions};
use crate::types::{Batch, DataField, Datum, array_of};

pub(crate) const BLOB_COLUMNS: &str = "a BLOB, b ARRAY<BLOB>, c MAP<STRING, BLOB>, \
    d MAP<BOOLEAN, BLOB>, e MAP<SMALLINT, BLOB>, f MAP<DATE, BLOB>, g MAP<DECIMAL(5, 2), BLOB>, \
    h MAP<DECIMAL(30, 3), BLOB>, i MAP<BYTES, BLOB>";

static TABLE: LazyLock<Result<(Vec<DataField>, TableOptions)>> =
    LazyLock::new(|| Ok((fields_of(BLOB_COLUMNS)?, TableOptions::parse(RawOptions::default())?)));

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let (fields, options) = TABLE.as_ref().map_err(Error::clone)?;
    let is_descriptor = flag(&mut input);
    let field = if is_descriptor { &fields[0] } else { choose(&mut input, fields) };
    let io = io_of(input);
    let column =
        if is_descriptor { of_descriptor(&io, field, input) } else { of_file(&io, field) }?;
    column.to_data().validate_full()?;
    let rows = column.len();
    PackReferences::default().add_rows(&BlobColumn::new(&column)?, 0..rows);
    let fetcher = PayloadFetcher::new(std::slice::from_ref(field), &options.blob)?;
    let fetcher = fetcher.ok_or_else(|| Error::internal("there is no BLOB to fetch"))?;
    let batches = Box::new(std::iter::once(Ok(Batch { columns: vec![column], rows })));
    let fetched = fetcher.fetch_stream(&io, fetcher.divide(&io, batches));
    each(fetched.map(|batch| Ok(batch?.columns[0].to_data().validate_full()?)))
}

/// The descriptor is also the only file that it can point to.
fn of_descriptor(io: &FileIo, field: &DataField, bytes: &[u8]) -> Result<ArrayRef> {
    std::hint::black_box((is_view(bytes), Descriptor::is_announced_by(bytes)));
    let descriptor = Descriptor::parse(bytes)?;
    assert_reads_back(Descriptor::parse(&descriptor.to_bytes()), &descriptor);
    if let Ok(payload) = BlobRange::open(io, descriptor) {
        each([0, 3, u64::MAX].map(|offset| payload.read_at(offset, &mut [0; 8]).map(drop)))?;
    }
    array_of(field.kind(), &[Datum::bytes(bytes), Datum::Null, Datum::bytes(bytes)])
}

fn of_file(io: &FileIo, field: &DataField) -> Result<ArrayRef> {
    let file = BlobFile::open(io.open(PATH, None)?)?;
    let mut column = DescriptorColumn::new(field.kind());
    for row in 0..file.rows() as usize {
        match file.defers_to_older_file(row) {
            true => column.push_null(),
            false => column.push(&file, row)?,
        }
    }
    column.finish()
}
