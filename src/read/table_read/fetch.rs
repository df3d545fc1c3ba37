//! Reads rows by their addresses.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;

use super::TableRead;
use super::fields::check_addresses;
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::io::path;
use crate::read::ReadSpec;
use crate::runtime::Pace;
use crate::scan::{DataSplit, Split};
use crate::types::{
    Batch, BatchStream, DataField, Encodings, Place, gather, system_fields, usual_row_bytes,
};
use crate::version::File;

/// A file's place in the list of those that are asked for, and a position in it.
type Address = (usize, u64);
type Files = Vec<(Arc<DataSplit>, File)>;

impl TableRead {
    /// The rows of the splits' files that `addresses` names, in its order, whatever the filter says.
    pub(crate) fn fetch(&self, splits: &[Split], addresses: &RecordBatch) -> Result<BatchStream> {
        check_addresses(
            &self.store,
            &ReadSpec { fields: system_fields::address().into(), ..self.spec.clone() },
        )?;
        let (files, addresses) = resolve(splits, addresses)?;
        let (read, mut done) = (
            Self {
                spec: ReadSpec { encodings: Encodings::default(), ..self.spec.clone() },
                ..self.clone()
            },
            0,
        );
        let mut pace =
            Pace::new(self.store.env(), self.batch_rows(), usual_row_bytes(&self.spec.fields));
        let mut next = move || {
            while done < addresses.len() {
                let some = &addresses[done..addresses.len().min(done + pace.rows())];
                match read.rows_at(&files, some) {
                    Ok(batch) => {
                        done += batch.rows;
                        pace.observe(batch.byte_size() / batch.rows);
                        return Ok(Some(batch));
                    }
                    Err(error) => pace.shrink(some.len(), error)?,
                }
            }
            Ok(None)
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }

    fn rows_at(&self, files: &Files, addresses: &[Address]) -> Result<Batch> {
        let (env, mut wanted) = (self.store.env(), BTreeMap::<usize, Vec<u64>>::new());
        addresses
            .iter()
            .for_each(|(file, position)| wanted.entry(*file).or_default().push(*position));
        for positions in wanted.values_mut() {
            positions.sort_unstable();
            positions.dedup();
        }
        let found = env.map(&wanted, |(file, positions)| {
            let ((split, meta), positions) =
                (&files[*file], positions.iter().map(|at| *at..at + 1));
            let bucket =
                self.bucket_of(split).without_deletions().within(RowRanges::from_iter(positions));
            let rows =
                bucket.in_mode(bucket.mode().skipping_nothing()).rows(meta, &self.row_fields, None);
            let rows = self.unmerged_output()?.shape(Box::new(rows.map(|next| Ok(next?.1))));
            let (mut batches, mut memory) = (Vec::new(), env.reserve(0)?);
            for batch in self.completed(vec![(rows, split.snapshot_id)], 1).into_iter().flatten() {
                batches.push(batch?);
                // As much again for the result.
                memory.grow(batches.last().map_or(0, |batch| 2 * batch.memory_size()))?;
            }
            Ok((batches, memory))
        })?;
        let batches: Vec<&Batch> = found.iter().flat_map(|(batches, _)| batches).collect();
        let read = (0..)
            .zip(&batches)
            .flat_map(|(part, batch)| (0..batch.rows as u32).map(move |row| Place { part, row }));
        let asked =
            wanted.iter().flat_map(|(file, positions)| positions.iter().map(|at| (*file, *at)));
        let place_of: HashMap<Address, Place> = asked.zip(read).collect();
        let places = addresses
            .iter()
            .map(|address| place_of.get(address).copied())
            .collect::<Option<Vec<_>>>();
        let places = places.ok_or_else(|| Error::internal("a row was not fetched"))?;
        let column = |index: usize| {
            gather(&batches.iter().map(|batch| &*batch.columns[index]).collect::<Vec<_>>(), &places)
        };
        Ok(Batch {
            columns: (0..self.spec.fields.len()).map(column).collect::<Result<_>>()?,
            rows: places.len(),
        })
    }
}

fn resolve(splits: &[Split], addresses: &RecordBatch) -> Result<(Files, Vec<Address>)> {
    let [path_field, index_field] = system_fields::address();
    let (paths, indexes) = (
        column(addresses, &path_field, &Arrow::Utf8)?,
        column(addresses, &index_field, &Arrow::Int64)?,
    );
    let mut known = HashMap::new();
    for split in splits {
        let Split::Data(split) = split else {
            return Err(Error::unsupported(
                "fetching rows from other splits than those of a snapshot's files",
            ));
        };
        known.extend(
            split
                .data
                .files
                .iter()
                .map(|file| (file.path(&split.bucket_path), (split, file, None))),
        );
    }
    let mut files = Vec::new();
    let address = |(name, index): (&str, &i64)| {
        let printed = || path::printable(name);
        let (split, file, place) = known.get_mut(name).ok_or_else(|| {
            Error::invalid_argument(format_args!("the plan has no file {}", printed()))
        })?;
        let position = u64::try_from(*index).ok().filter(|position| *position < file.row_count);
        let position = position.ok_or_else(|| {
            Error::invalid_argument(format_args!("{} has no row {index}", printed()))
        })?;
        let place = *place.get_or_insert_with(|| {
            files.push((Arc::clone(split), File::clone(file)));
            files.len() - 1
        });
        Ok((place, position))
    };
    let pairs =
        paths.as_string::<i32>().iter().flatten().zip(indexes.as_primitive::<Int64Type>().values());
    let addresses = pairs.map(address).collect::<Result<_>>()?;
    Ok((files, addresses))
}

fn column(addresses: &RecordBatch, field: &DataField, plain: &Arrow) -> Result<ArrayRef> {
    let found = addresses.column_by_name(&field.name).and_then(|column| cast(column, plain).ok());
    found.filter(|column| column.null_count() == 0).ok_or_else(|| {
        Error::invalid_argument(format_args!(
            "addresses need a column '{}' of type {}",
            field.name, field.data_type
        ))
    })
}
