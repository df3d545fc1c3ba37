//! Parquet, ORC and Avro files on their own.

mod other_readers;

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_select::concat::concat;
use arrow_select::take::take;
use bytes::Bytes;
use fastrand::Rng;

use super::support;
use super::support::columns::random_column;
use super::support::faults::{Fault, FaultyFileSystem};
use crate::error::{ErrorCode, Result};
use crate::format::{self, DataFile, RowPick, RowRanges, WrittenFile};
use crate::io::{FileIo, PutMode};
use crate::options::TableOptions;
use crate::predicate::{Filter, Literal, Operator};
use crate::runtime::Metric;
use crate::tests::support::allowance;
use crate::types::{Batch, DataField, DataType, Datum, TypeKind, array_of, datum_at};

const FORMATS: &[&str] =
    if cfg!(feature = "orc") { &["parquet", "avro", "orc"] } else { &["parquet", "avro"] };
const COMMON_TYPES: &str = "a BOOLEAN, b TINYINT, c SMALLINT NOT NULL, d INT, e BIGINT NOT NULL, \
    f FLOAT, g DOUBLE, h DECIMAL(1, 0), i DECIMAL(18, 4), j DECIMAL(19, 2), k DECIMAL(38, 10), \
    l CHAR(3), m VARCHAR(9), n STRING, o BYTES, p DATE, q TIME(3), r TIMESTAMP(3), s TIMESTAMP(6), \
    t TIMESTAMP(6) WITH LOCAL TIME ZONE, u ARRAY<ARRAY<INT NOT NULL>>, v MAP<STRING, DOUBLE>, \
    w MULTISET<INT>, x ROW<y ARRAY<ROW<z BOOLEAN>> NOT NULL, yy MAP<DATE, ROW<zz STRING>>>";

fn all_types(format: &str) -> Vec<DataField> {
    fields(&match format {
        "parquet" => {
            format!("{COMMON_TYPES}, ns TIMESTAMP(9), doc VARIANT, vec VECTOR<FLOAT, 3>, bl BLOB")
        }
        "orc" => format!("{COMMON_TYPES}, ns TIMESTAMP(9), bl BLOB"),
        _ => format!("{COMMON_TYPES}, vec VECTOR<FLOAT, 3>, bl BLOB"),
    })
}

fn fields(list: &str) -> Vec<DataField> {
    let row: DataType = format!("ROW<{list}>").parse().unwrap();
    let TypeKind::Row(fields) = row.kind else { panic!("{list} is no row") };
    fields.into_iter().zip(0..).map(|(field, id)| DataField { id, ..field }).collect()
}

fn random_batch(fields: &[DataField], rows: usize, random: &mut Rng) -> Batch {
    let columns = fields.iter().map(|field| random_column(&field.data_type, rows, random));
    Batch { columns: columns.collect(), rows }
}

fn integers(values: Range<i64>) -> ArrayRef {
    std::sync::Arc::new(arrow_array::Int64Array::from_iter_values(values))
}

struct File {
    _directory: tempfile::TempDir,
    io: FileIo,
    path: String,
    format: &'static str,
    options: TableOptions,
}

impl File {
    fn new(format: &'static str, options: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = format!("{}/data.{format}", directory.path().display());
        let options = options.iter().copied().chain([("file.format", format)]).collect();
        let options = TableOptions::parse(options).unwrap();
        Self { _directory: directory, io: support::local_io(), path, format, options }
    }

    /// In pieces of random length, and now and then with a flush if `flushes`.
    fn write(&self, fields: &[DataField], batch: &Batch, flushes: bool) -> Result<WrittenFile> {
        let (options, mut random) = (&self.options.format, Rng::with_seed(batch.rows as u64));
        let mut writer =
            format::create_writer(&self.io, &self.path, fields, options.data_file(0), options)?;
        let mut start = 0;
        while start < batch.rows {
            let rows = random.usize(0..=batch.rows.div_ceil(4)).min(batch.rows - start);
            writer.write(&batch.slice(start, rows))?;
            start += rows;
            if flushes && random.u8(..4) == 0 {
                writer.flush()?;
                assert_eq!(writer.buffered_bytes(), 0, "{}", self.format);
            }
        }
        writer.finish()
    }

    fn open(&self) -> Result<Box<dyn DataFile>> {
        format::open_reader(self.io.open(&self.path, None)?, self.format, &self.options.format)
    }

    fn read(&self, fields: &[DataField], rows: usize) -> Result<Vec<ArrayRef>> {
        let mut cursor = self.open()?.cursor(fields, &RowRanges::all(rows as u64), &allowance())?;
        cursor.read(RowPick::Span { start: 0, rows })
    }

    fn content(&self) -> Bytes {
        self.io.read(&self.path, None).unwrap()
    }

    fn bytes_read(&self) -> u64 {
        self.io.env().scope().metric(Metric::BytesRead)
    }
}

/// As text, which is blind to what lies under nulls and to the names of nested fields' types.
fn shown(array: &dyn Array) -> Vec<String> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_null("null"));
    let formatter = formatter.unwrap();
    (0..array.len()).map(|row| formatter.value(row).to_string()).collect()
}

fn assert_same(actual: &ArrayRef, expected: &ArrayRef, subject: &str) {
    assert_eq!(actual.data_type(), expected.data_type(), "{subject}");
    actual.to_data().validate_full().unwrap();
    assert!(actual == expected || shown(actual) == shown(expected), "{subject} differs");
}

#[test]
fn every_type_comes_back_with_exact_summaries_under_every_codec() {
    let mut random = Rng::with_seed(1);
    for format in FORMATS {
        let codecs: &[&str] = match *format {
            "parquet" => &["zstd", "none", "snappy", "gzip", "LZ4"],
            "orc" => &["zstd", "none", "snappy", "zlib", "lz4", "lzo"],
            _ => &["zstd", "null", "snappy", "deflate", "bzip2", "xz"],
        };
        for (codec, rows) in codecs.iter().zip([1500, 1, 0, 17, 200, 300]) {
            let (fields, file) =
                (all_types(format), File::new(format, &[("file.compression", codec)]));
            let batch = random_batch(&fields, rows, &mut random);
            let written = file.write(&fields, &batch, true).unwrap();
            assert_eq!(written.size, file.content().len() as u64);
            let read = file.read(&fields, rows).unwrap();
            for (index, (field, column)) in fields.iter().zip(&batch.columns).enumerate() {
                let subject = format!("{format} {codec} {}", field.name);
                assert_same(&read[index], column, &subject);
                let is_ordered = !field.kind().is_nested() && *field.kind() != TypeKind::Blob;
                let present = (0..rows).filter(|row| is_ordered && column.is_valid(*row));
                let values: Vec<_> = present.map(|row| datum_at(column, row).unwrap()).collect();
                let summary = &written.columns[index];
                assert_eq!(&summary.min, values.iter().min().unwrap_or(&Datum::Null), "{subject}");
                assert_eq!(&summary.max, values.iter().max().unwrap_or(&Datum::Null), "{subject}");
                assert_eq!(summary.null_count, column.null_count() as u64, "{subject}");
            }
        }
    }
}

#[test]
fn any_ranges_of_rows_can_be_picked() {
    let mut random = Rng::with_seed(2);
    let fields =
        fields("a BOOLEAN, b STRING, c ARRAY<ROW<d TINYINT, e DECIMAL(9, 1)>>, f TIMESTAMP(3)");
    let batch = random_batch(&fields, 42_000, &mut random);
    for (format, codec) in FORMATS.iter().flat_map(|format| [(format, "zstd"), (format, "none")]) {
        let file = File::new(format, &[("file.compression", codec)]);
        file.write(&fields, &batch, false).unwrap();
        for ranges in
            [vec![3..9, 20_000..20_001, 41_990..42_000], vec![10_007..10_100, 29_999..30_001]]
        {
            let rows: RowRanges = ranges.iter().cloned().collect();
            let offsets: Vec<u32> = ranges.into_iter().flatten().map(|row| row as u32).collect();
            let mut cursor = file.open().unwrap().cursor(&fields, &rows, &allowance()).unwrap();
            let read = cursor.read(RowPick::Offsets { base: 0, offsets: &offsets }).unwrap();
            for (actual, column) in read.iter().zip(&batch.columns) {
                let expected = take(column, &UInt32Array::from(offsets.clone()), None).unwrap();
                assert_same(actual, &expected, &format!("{format} {codec}"));
            }
        }
    }
}

#[test]
fn nested_fields_can_be_left_out_and_missing_ones_are_null() {
    let stored = fields("a ROW<b INT, c STRING>");
    let batch = random_batch(&stored, 500, &mut Rng::with_seed(3));
    let row = batch.columns[0].as_struct();
    let hidden = arrow_select::nullif::nullif(row.column(1), &crate::types::null_rows(row));
    for format in FORMATS {
        let file = File::new(format, &[]);
        file.write(&stored, &batch, false).unwrap();
        let read = file.read(&fields("gone INT, a ROW<c STRING, added DATE>"), 500).unwrap();
        assert_eq!(read[0].null_count(), 500);
        assert_eq!(read[1].nulls(), row.nulls());
        assert_same(read[1].as_struct().column(0), hidden.as_ref().unwrap(), format);
        assert_eq!(read[1].as_struct().column(1).null_count(), 500);
    }
}

#[test]
fn statistics_skip_most_of_a_columnar_file() {
    let fields = fields("id BIGINT, noise BIGINT");
    let mut random = Rng::with_seed(4);
    let noise = arrow_array::Int64Array::from_iter_values((0..300_000).map(|_| random.i64(..)));
    let batch =
        Batch { columns: vec![integers(0..300_000), std::sync::Arc::new(noise)], rows: 300_000 };
    let filter = Filter::leaf(Operator::Equal, vec!["id".into()], vec![Literal::Int(123_456)]);
    let filter = filter.unwrap().bind(&fields, true).unwrap();
    for format in FORMATS.iter().filter(|format| **format != "avro") {
        let file = File::new(format, &[("file.block-size", "2 mb")]);
        let size = file.write(&fields, &batch, false).unwrap().size;
        let reader = file.open().unwrap();
        let rows = reader.prune(&fields, &filter, RowRanges::all(300_000)).unwrap();
        let kept: u64 = rows.ranges().iter().map(|range| range.end - range.start).sum();
        assert!(kept <= 20_000, "{format} keeps {rows:?}");
        let pick = RowPick::Span { start: 123_456, rows: 1 };
        let read = reader.cursor(&fields, &rows, &allowance()).unwrap().read(pick).unwrap();
        assert_eq!(read, batch.slice(123_456, 1).columns);
        assert!(file.bytes_read() < size / 3, "{format}: {} of {size}", file.bytes_read());
    }
}

#[test]
fn pruning_never_drops_a_matching_row() {
    let mut random = Rng::with_seed(5);
    for format in FORMATS.iter().filter(|format| **format != "avro") {
        let options = [("file.block-size", "3 kb"), ("parquet.columnindex.truncate.length", "3")];
        let (mut fields, file) = (all_types(format), File::new(format, &options));
        fields.retain(|field| !field.kind().is_nested() && *field.kind() != TypeKind::Blob);
        let batch = random_batch(&fields, 600, &mut random);
        file.write(&fields, &batch, true).unwrap();
        let reader = file.open().unwrap();
        for (field, column) in fields.iter().zip(&batch.columns) {
            for row in (0..12).map(|_| random.usize(..600)) {
                let (operator, literals) = match column.is_null(row) {
                    true => (Operator::IsNull, vec![]),
                    false => (Operator::Equal, Literal::from_array(&column.slice(row, 1)).unwrap()),
                };
                let filter = Filter::leaf(operator, vec![field.name.clone()], literals).unwrap();
                let filter = filter.bind(&fields, true).unwrap();
                let kept = reader.prune(&fields, &filter, RowRanges::all(600)).unwrap();
                assert!(kept.overlaps(row as u64..row as u64 + 1), "{format} {}", field.name);
            }
        }
    }
}

#[test]
fn damage_gives_an_error_that_names_the_file_or_else_valid_arrays() {
    let mut random = Rng::with_seed(6);
    for format in FORMATS.iter().filter(|format| **format != "parquet") {
        let (fields, file) =
            (all_types(format), File::new(format, &[("file.compression", "none")]));
        file.write(&fields, &random_batch(&fields, 40, &mut random), false).unwrap();
        let content = file.content();
        for round in 0..600 {
            let mut damaged = content.to_vec();
            let (position, is_cut) = (random.usize(..damaged.len()), round % 6 == 0);
            damaged[position] = random.u8(..);
            damaged.truncate(if is_cut { position } else { usize::MAX });
            file.io.put(&file.path, damaged, PutMode::Hint).unwrap();
            match file.read(&fields, 40) {
                Ok(_) if is_cut => panic!("{format} cut at {position} was read"),
                Ok(read) => read.iter().for_each(|array| array.to_data().validate_full().unwrap()),
                Err(error) => {
                    let expected = [ErrorCode::Corrupt, ErrorCode::Unsupported];
                    assert!(expected.contains(&error.code()), "{format}: {error}");
                    assert!(error.to_string().contains(&file.path), "{error}");
                }
            }
        }
    }
}

#[test]
fn a_null_under_not_null_is_refused_and_leaves_no_file() {
    let batch = random_batch(&fields("a ARRAY<INT>"), 900, &mut Rng::with_seed(7));
    for format in FORMATS {
        let file = File::new(format, &[]);
        let error = file.write(&fields("a ARRAY<INT NOT NULL>"), &batch, false).err().unwrap();
        assert_eq!(error.code(), ErrorCode::InvalidArgument);
        assert!(error.to_string().contains("column 'a'"), "{error}");
        assert!(!file.io.exists(&file.path).unwrap());
    }
}

#[test]
fn what_a_format_cannot_store_is_refused_by_name() {
    let refusals = [
        ("avro", "a TIMESTAMP(9)", ("x", ""), "column 'a'"),
        ("avro", "a ARRAY<VARIANT>", ("x", ""), "file.format=parquet"),
        ("parquet", "a INT", ("file.compression", "brotli"), "brotli"),
        (
            "parquet",
            "a INT",
            ("parquet.encryption.footer.key", "k"),
            "parquet.encryption.footer.key",
        ),
        ("lance", "a INT", ("x", ""), "lance"),
        #[cfg(feature = "orc")]
        ("orc", "a VARIANT", ("x", ""), "column 'a': Paimon's ORC files cannot hold VARIANT"),
    ];
    for (format, columns, option, mention) in refusals {
        let options = File::new(format, &[option]).options.format;
        let error =
            format::check_writable(&fields(columns), options.data_file(0), &options).unwrap_err();
        assert_eq!(error.code(), ErrorCode::Unsupported);
        assert!(error.to_string().contains(mention), "{error}");
    }
}

#[test]
fn a_key_column_shares_pages_only_with_the_same_rows() {
    let (fields, rows) = (fields("_KEY_a BIGINT, _KEY_b BIGINT, a BIGINT, b BIGINT"), 60_000);
    let (a, b) = (integers(0..60_000), integers(1..60_001));
    let columns = vec![a.clone(), a.clone(), a, b];
    let file = File::new("parquet", &[("file.block-size", "300 kb")]);
    let written = file.write(&fields, &Batch { columns: columns.clone(), rows }, false).unwrap();
    assert_eq!(file.read(&fields, rows).unwrap(), columns);
    assert_eq!(written.columns[0].max, Datum::Int(59_999));
}

#[test]
fn a_storage_error_keeps_its_code() {
    let fields = fields("a STRING");
    let batch = random_batch(&fields, 300, &mut Rng::with_seed(11));
    for format in FORMATS {
        let (mut file, faults) = (File::new(format, &[]), FaultyFileSystem::default());
        file.io = faults.io();
        for call in 0.. {
            faults.fail_nth(call, Fault::Refuse, false);
            let outcome = file.write(&fields, &batch, true);
            if !faults.heal() {
                assert!(call > 2 && outcome.is_ok());
                break;
            }
            assert_eq!(outcome.err().map(|error| error.code()), Some(ErrorCode::Io), "{format}");
        }
    }
}
