//! A deletion vector, which is applied and written in both forms.

use super::memory::{PATH, io_of};
use super::{assert_reads_back, choose, each};
use crate::error::Result;
use crate::index::DeletionVector;
use crate::io::FileIo;
use crate::meta::DeletionFile;

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    // The recorded length of a 64-bit vector counts its size and checksum.
    let (is_framed, counted) = *choose(&mut input, &[(false, 0), (false, 8), (true, 0), (true, 8)]);
    let (size, checksum) = (input.len() as u32, crc32fast::hash(input));
    let file = match is_framed {
        true => input.to_vec(),
        false => [&size.to_be_bytes(), input, &checksum.to_be_bytes()].concat(),
    };
    let (io, length) = (io_of(&file), (file.len() as u64 + counted).saturating_sub(8));
    let place = DeletionFile { path: PATH.into(), offset: 0, length, cardinality: None };
    let mut vector = DeletionVector::read(&io, &place)?;
    for start in [0, vector.min().unwrap_or(1), vector.max().unwrap_or(2)] {
        let rows = start.saturating_sub(5)..start.saturating_add(70);
        let deleted = rows.clone().filter(|row| vector.contains(*row)).count();
        let mask = vector.survivors(rows);
        assert_eq!(mask.map_or(0, |mask| mask.len() - mask.count_set_bits()), deleted);
    }
    let wide = rewrite(&io, &vector, true);
    vector.remove_range(100_000..);
    vector.insert(7);
    each([wide, rewrite(&io, &vector, false)])
}

fn rewrite(io: &FileIo, vector: &DeletionVector, wide: bool) -> Result<()> {
    let file = DeletionVector::write_file(io, PATH, [("data", vector)], wide)?;
    for meta in file.deletion_vectors.iter().flatten() {
        let (offset, length) = (meta.offset, meta.length);
        let place = DeletionFile { path: PATH.into(), offset, length, cardinality: None };
        // Comparing runs with bitmaps would visit each of billions of positions.
        let read = DeletionVector::read(io, &place).map(|read| (read.len(), read.max()));
        assert_reads_back(read, &(vector.len(), vector.max()));
    }
    Ok(())
}
