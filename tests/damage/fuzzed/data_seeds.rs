//! Seeds that are written from sample values, for each type.

use std::fs;

use arrow_array::ArrayRef;

use super::Seeds;
use crate::format::create_writer;
use crate::fuzz::SEPARATOR;
use crate::fuzz::data_files::FORMATS;
use crate::fuzz::indexes::{FORMS, Form};
use crate::fuzz::samples::{COLUMNS, ROWS, SCALARS};
use crate::index::{DeletionVector, FileIndex, FileIndexWriter, global};
use crate::io::FileIo;
use crate::options::{GlobalIndexKind, TableOptions};
use crate::tests::support::columns::random_column;
use crate::tests::support::local_io;
use crate::tests::support::table::options;
use crate::tests::support::vectors::unhex;
use crate::types::text::parse_value;
use crate::types::{Batch, BinaryRow, DataField, Datum, TypeKind, array_of};

struct Scratch {
    io: FileIo,
    directory: tempfile::TempDir,
}

impl Scratch {
    /// The content of the file that `write` makes at the path it is given, if it makes one.
    fn written(&self, write: impl FnOnce(&FileIo, &str)) -> Option<Vec<u8>> {
        let path = self.directory.path().join("file");
        write(&self.io, path.to_str().unwrap());
        fs::read(&path).inspect(|_| fs::remove_file(&path).unwrap()).ok()
    }
}

pub(super) fn add_all(seeds: &mut Seeds) {
    let scratch = &Scratch { io: local_io(), directory: tempfile::tempdir().unwrap() };
    let mut random = fastrand::Rng::with_seed(1);
    for (number, column) in COLUMNS.as_ref().unwrap().iter().enumerate() {
        let field = &column.fields[0];
        seeds.add("schemas", &[0], field.data_type.to_string());
        let Some((_, texts)) = SCALARS.get(number) else {
            let array = random_column(&field.data_type, ROWS, &mut random);
            add_data_files(seeds, scratch, number, field, &array);
            continue;
        };
        seeds.add("schemas", &[3, number], texts[1]);
        let mut values = vec![Datum::Null];
        values.extend(texts.map(|text| parse_value(text, field.kind()).unwrap()));
        // Binary values have no legacy name as a partition.
        if *field.kind() != TypeKind::BYTES {
            let row = BinaryRow::from_values(&vec![field.clone(); 4], &values);
            seeds.add("rows", &[4, number, number, number, number], row.serialized());
        }
        // One value has a single row, which indexes store in another way.
        let rows: Vec<_> =
            (0..ROWS).map(|row| values[if row == 5 { 3 } else { row % 3 }].clone()).collect();
        let array = array_of(field.kind(), &rows).unwrap();
        add_file_indexes(seeds, number, field, &array);
        add_global_indexes(seeds, scratch, number, field.kind(), &rows);
        add_data_files(seeds, scratch, number, field, &array);
    }
    seeds.add("indexes", &[place_of(Form::Hashes), 0], [7; 4 * ROWS]);
    seeds.add("schemas", &[0], "geography(OGC:CRS84, spherical) NOT NULL ARRAY");
    add_deletion_vectors(seeds, scratch);
    add_sketches(seeds);
}

fn place_of(form: Form) -> usize {
    FORMS.iter().position(|known| *known == form).unwrap()
}

fn add_file_indexes(seeds: &mut Seeds, number: usize, field: &DataField, array: &ArrayRef) {
    for (index, key, value) in [
        ("bloom-filter", "items", "8"),
        ("bitmap", "version", "1"),
        ("bitmap", "index-block-size", "30 b"),
        ("bsi", "columns", "c"),
        ("range-bitmap", "chunk-size", "16 b"),
    ] {
        let columns = format!("file-index.{index}.columns");
        let key = format!("file-index.{index}.c.{key}");
        let options = TableOptions::parse(options(&[(&columns, "c"), (&key, value)])).unwrap();
        // Each index takes only some types.
        let writer = FileIndexWriter::new(std::slice::from_ref(field), &options);
        let Ok(Some(mut writer)) = writer else { continue };
        writer.write(std::slice::from_ref(array)).unwrap();
        let file = writer.finish().unwrap();
        let start = FileIndex::embedded(file.clone().into()).sections().unwrap()[0].range.start;
        seeds.add("indexes", &[place_of(Form::Section(index)), number], &file[start as usize..]);
        if *field.kind() == TypeKind::Int {
            seeds.add("indexes", &[place_of(Form::Container), number], file);
        }
    }
}

fn add_global_indexes(
    seeds: &mut Seeds,
    scratch: &Scratch,
    number: usize,
    key_type: &TypeKind,
    rows: &[Datum<'_>],
) {
    let mut by_key = std::collections::BTreeMap::<_, Vec<u64>>::new();
    rows.iter().zip(0..).for_each(|(key, row)| by_key.entry(key.clone()).or_default().push(row));
    let codec = ["none", "lz4", "zstd"][number % 3];
    let options = TableOptions::parse(options(&[
        ("btree-index.block-size", "20 b"),
        ("btree-index.compression", codec),
        ("bitmap-index.dictionary-block-size", "20 b"),
        ("bitmap-index.compression", codec),
    ]));
    let options = options.unwrap().global_index;
    for kind in GlobalIndexKind::ALL.into_iter().filter(|_| global::is_indexable(key_type)) {
        let file = scratch.written(|io, path| {
            let (file, entries) = (io.create(path).unwrap(), by_key.clone().into_iter().map(Ok));
            let (_, summary) = global::write(kind, &options, file, key_type, entries).unwrap();
            seeds.add("indexes", &[place_of(Form::Summary), number], summary);
        });
        seeds.add("indexes", &[place_of(Form::Global(kind)), number], file.unwrap());
    }
}

fn add_data_files(
    seeds: &mut Seeds,
    scratch: &Scratch,
    number: usize,
    field: &DataField,
    array: &ArrayRef,
) {
    let variants = [("v1", "true"), ("v2", "false")];
    let parquet = variants.map(|variant| (0, variant));
    let others = (1..FORMATS.len()).map(|format| (format, variants[0]));
    for (format, (version, dictionary)) in parquet.into_iter().chain(others) {
        let is_compressed = number % 8 == 3 && format < 3;
        let options = TableOptions::parse(options(&[
            ("type", "format-table"),
            ("file.format", FORMATS[format]),
            ("file.compression", if is_compressed { "snappy" } else { "none" }),
            ("parquet.writer.version", version),
            ("parquet.enable.dictionary", dictionary),
            ("parquet.page.row.count.limit", "16"),
        ]));
        let (options, fields) = (options.unwrap().format, std::slice::from_ref(field));
        let file = scratch.written(|io, path| {
            // Each format takes only some types.
            let writer = create_writer(io, path, fields, options.data_file(0), &options);
            let Ok(mut writer) = writer else { return };
            writer.write(&Batch { columns: vec![array.clone()], rows: ROWS }).unwrap();
            writer.finish().unwrap();
        });
        file.into_iter().for_each(|file| seeds.add("data_files", &[format, number], file));
    }
}

fn add_deletion_vectors(seeds: &mut Seeds, scratch: &Scratch) {
    let (sparse, dense) = (vec![0, 3, 70_000], (0..9000).step_by(2).collect());
    let far = vec![1, 1 << 32, (2 << 32) + 5];
    let cases = [(sparse, false), (dense, false), ((5..70_000).collect(), true), (far, true)];
    for (positions, wide) in cases {
        let mut vector = DeletionVector::default();
        vector.extend::<Vec<u64>>(positions);
        let write = |io: &FileIo, path: &str| {
            DeletionVector::write_file(io, path, [("data", &vector)], wide).unwrap();
        };
        let file = scratch.written(write).unwrap();
        seeds.add("deletion_vectors", &[wide.into()], &file[5..file.len() - 4]);
        seeds.add("deletion_vectors", &[2 + usize::from(wide)], &file[1..]);
    }
}

fn add_sketches(seeds: &mut Seeds) {
    let functions = ["hll_sketch", "theta_sketch", "rbm32", "rbm64"];
    for line in include_str!("../../data/sketch_unions.txt").lines().skip(1) {
        let words: Vec<&str> = line.split(' ').collect();
        let function = functions.iter().position(|name| *name == words[0]).unwrap();
        seeds.add(
            "sketches",
            &[function],
            [1, 2].map(|at| unhex(&words[at].into())).join(SEPARATOR),
        );
    }
}
