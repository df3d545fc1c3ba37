//! A file that others wrote, read as the table's rows. Its values go through a writer's own checks,
//! so what a writer would refuse is not adopted either.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, new_null_array};

use crate::commit::{PartitionSpec, partition_named};
use crate::error::{Error, Result, ResultExt};
use crate::format::{DataFile, open_reader};
use crate::io::path;
use crate::merge::comparable_rows;
use crate::read::foreign_rows;
use crate::store::FileStore;
use crate::types::text::format_value;
use crate::types::{
    Batch, BatchStream, BinaryRow, DataField, DataType, Datum, Place, TypeKind, array_of, datum_at,
    gather,
};
use crate::write::convert;

const MAGIC: [(&[u8], &str); 2] = [(b"PAR1", "parquet"), (b"ORC", "orc")];

/// Each of its columns is one of the table's, in a type that every reader can take for that.
pub(super) struct ForeignFile {
    store: Arc<FileStore>,
    name: String,
    pub(super) format: &'static str,
    data: Box<dyn DataFile>,
    /// With the types that they are stored in.
    fields: Vec<DataField>,
}

impl ForeignFile {
    /// Timestamps are read with no more than so many digits, unless the table keeps more.
    pub(super) fn open(store: &Arc<FileStore>, location: &str, most_digits: u8) -> Result<Self> {
        let input = store.io().open(location, None)?;
        let start = input.read(0..input.size().min(4))?;
        let (_, format) =
            MAGIC.into_iter().find(|(magic, _)| start.starts_with(magic)).ok_or_else(|| {
                Error::invalid_argument(
                    "only Parquet and ORC files can be adopted, and this is neither",
                )
            })?;
        let data = open_reader(input, format, &store.options().format)?;
        let mut fields: Vec<DataField> = Vec::new();
        for name in data.column_names() {
            let field = store.schema().field(name).ok_or_else(|| {
                Error::invalid_argument(format_args!("the table has no column '{name}'"))
            })?;
            if fields.iter().any(|earlier| earlier.id == field.id) {
                return Err(Error::invalid_argument(format_args!("it has two columns '{name}'")));
            }
            let mut kind = data.stored_type(field).context(|| format!("column '{name}'"))?;
            limit_digits(&mut kind, field.kind(), most_digits);
            fields.push(DataField { data_type: kind.nullable(), ..field.clone() });
        }
        Ok(Self { store: store.clone(), name: path::printable(location), format, data, fields })
    }

    /// Its first row gives the values that are not `named`. `None` if it has no row.
    pub(super) fn partition(self, named: &PartitionSpec) -> Result<Option<BinaryRow>> {
        let Self { store, name, data, mut fields, .. } = self;
        if data.row_count() == Some(0) {
            return Ok(None);
        }
        let keys = &store.schema().partition_keys;
        let is_stored = |name: &String| fields.iter().any(|field| field.name == *name);
        if let Some(lost) = named.keys().find(|name| !keys.contains(name) && !is_stored(name)) {
            return Err(Error::invalid_argument(format_args!(
                "only its directory has the value of '{lost}', which is not among the partition columns {keys:?}"
            )));
        }
        if let Some(unknown) = keys.iter().find(|key| !named.contains_key(*key) && !is_stored(key))
        {
            return Err(Error::invalid_argument(format_args!(
                "neither the file nor its directory has a value for partition column '{unknown}'"
            )));
        }
        let mut spec = named.clone();
        spec.retain(|name, _| keys.contains(name));
        fields.retain(|field| keys.contains(&field.name) && !spec.contains_key(&field.name));
        let wanted = (!fields.is_empty()).then(|| foreign_rows(&store, &name, data, &fields));
        let first = wanted.transpose()?.into_iter().flatten().next().transpose()?;
        for (field, column) in fields.iter().zip(first.iter().flat_map(|batch| &batch.columns)) {
            let text = match datum_at(column, 0)? {
                Datum::Null => store.options().metadata.default_partition_name.clone(),
                value => format_value(&value, field.kind())?,
            };
            spec.insert(field.name.clone(), text);
        }
        partition_named(&store, &spec).map(Some)
    }

    /// With all of the table's columns. Fails at a value that the table cannot hold.
    pub(super) fn rows(self, partition: &BinaryRow) -> Result<BatchStream> {
        let Self { store, name, data, fields, .. } = self;
        let keys = store.partition_fields();
        let values = keys.iter().zip(partition.values(keys)?);
        let constants = values.map(|(key, value)| Ok((key.id, array_of(key.kind(), &[value])?)));
        let constants: Vec<(i32, ArrayRef)> = constants.collect::<Result<_>>()?;
        let batches = foreign_rows(&store, &name, data, &fields)?;
        Ok(Box::new(batches.map(move |batch| {
            let Batch { columns, rows } = batch?;
            let column = |field: &DataField| {
                let stored = fields.iter().position(|it| it.id == field.id).map(|at| &columns[at]);
                let constant = constants.iter().find(|(id, _)| *id == field.id).map(|(_, it)| it);
                checked(field, stored, constant, rows)
                    .context(|| format!("column '{}'", field.name))
            };
            let columns = store.schema().fields.iter().map(column).collect::<Result<_>>()?;
            Ok(Batch { columns, rows })
        })))
    }
}

/// `constant` has the one value of a partition column.
fn checked(
    field: &DataField,
    stored: Option<&ArrayRef>,
    constant: Option<&ArrayRef>,
    rows: usize,
) -> Result<ArrayRef> {
    let column = match (stored, constant) {
        (Some(stored), _) => convert(stored, field.kind())?,
        (None, Some(value)) => gather(&[value.as_ref()], &vec![Place::default(); rows])?,
        (None, None) => new_null_array(&field.data_type.to_arrow(), rows),
    };
    if let Some(value) = constant.filter(|_| stored.is_some()) {
        let expected = comparable_rows(std::slice::from_ref(value))?;
        if comparable_rows(std::slice::from_ref(&column))?.iter().any(|row| row != expected.row(0))
        {
            return Err(Error::invalid_argument(
                "a row belongs to another partition than its file",
            ));
        }
    }
    if column.null_count() > 0 && !field.data_type.nullable {
        return Err(Error::invalid_argument("it is NOT NULL, but a row has no value"));
    }
    Ok(column)
}

/// The two types have one shape.
fn limit_digits(stored: &mut TypeKind, wanted: &TypeKind, most: u8) {
    use TypeKind::{Array, Map, Row, Timestamp, TimestampLtz};
    let parts: Vec<&mut DataType> = match (stored, wanted) {
        (Timestamp(digits) | TimestampLtz(digits), Timestamp(kept) | TimestampLtz(kept)) => {
            *digits = most.max(*kept).min(*digits);
            Vec::new()
        }
        (Array(element), _) => vec![element],
        (Map(key, value), _) => vec![key, value],
        (Row(fields), _) => fields.iter_mut().map(|field| &mut field.data_type).collect(),
        _ => Vec::new(),
    };
    for (part, wanted) in parts.into_iter().zip(wanted.children()) {
        limit_digits(&mut part.kind, &wanted.kind, most);
    }
}
