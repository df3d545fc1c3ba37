//! The decoder against files from the parquet crate's writer, in every encoding.

use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, RecordBatch, UInt32Array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::error::{ErrorCode, Result};
use crate::format::{DataFile, RowPick, RowRanges, open_reader};
use crate::io::PutMode;
use crate::options::TableOptions;
use crate::tests::support::allowance;
use crate::tests::support::local_io;
use crate::types::{DataField, DataType, Datum, TypeKind, array_of, arrow_schema};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

const ROWS: usize = 700;

fn random_column(kind: &TypeKind, random: &mut fastrand::Rng) -> ArrayRef {
    if let (TypeKind::Array(element), Arrow::List(item)) = (kind, kind.to_arrow()) {
        let offsets = OffsetBuffer::from_lengths((0..ROWS).map(|row| row % 2 * 2));
        return Arc::new(ListArray::new(item, offsets, random_column(&element.kind, random), None));
    }
    let (nulls, distinct) = ([0, 10, 95][random.usize(..3)], [3, 200, u64::MAX][random.usize(..3)]);
    let values = (0..ROWS).map(|_| {
        let bits = random.u64(..distinct).wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64;
        match kind {
            _ if random.u8(..100) < nulls => Datum::Null,
            TypeKind::Boolean => Datum::Bool(bits < 0),
            TypeKind::SmallInt => Datum::Int(bits >> 48),
            TypeKind::Int => Datum::Int(bits >> 32),
            TypeKind::BigInt => Datum::Int(bits),
            TypeKind::Double => Datum::Float(bits as f64),
            TypeKind::Decimal { .. } => Datum::Decimal((bits >> 20).into()),
            _ => Datum::Bytes("é0".repeat(bits as usize % 23).into_bytes().into()),
        }
    });
    array_of(kind, &values.collect::<Vec<_>>()).unwrap()
}

fn encode(
    field: &DataField,
    column: &ArrayRef,
    encoding: Option<Encoding>,
    random: &mut fastrand::Rng,
) -> Vec<u8> {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::GZIP(Default::default()),
        Compression::ZSTD(Default::default()),
    ];
    let versions = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0];
    let mut properties = WriterProperties::builder()
        .set_writer_version(versions[random.usize(..2)])
        .set_compression(codecs[random.usize(..codecs.len())])
        .set_write_batch_size(random.usize(1..100))
        .set_data_page_row_count_limit(random.usize(1..200))
        .set_dictionary_page_size_limit(500)
        .set_max_row_group_row_count(Some(random.usize(100..ROWS)));
    if let Some(encoding) = encoding {
        properties = properties.set_dictionary_enabled(false).set_encoding(encoding);
    }
    let schema = arrow_schema(std::slice::from_ref(field));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build())).unwrap();
    writer.write(&RecordBatch::try_new(schema, vec![Arc::clone(column)]).unwrap()).unwrap();
    writer.into_inner().unwrap()
}

fn open(content: Vec<u8>) -> Result<Box<dyn DataFile>> {
    let (directory, io) = (tempfile::tempdir().unwrap(), local_io());
    let path = format!("{}/data.parquet", directory.path().display());
    io.put(&path, content, PutMode::Hint).unwrap();
    let options = TableOptions::parse(Default::default()).unwrap();
    open_reader(io.open(&path, None).unwrap(), "parquet", &options.format)
}

fn field(sql: &str) -> DataField {
    DataField::new(0, "c", sql.parse::<DataType>().unwrap())
}

#[test]
fn any_picks_from_any_encoding_give_the_written_values() {
    use Encoding::{
        BYTE_STREAM_SPLIT, DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY,
    };
    let cases: [(&str, &[Encoding]); 10] = [
        ("BOOLEAN", &[Encoding::RLE]),
        ("SMALLINT", &[DELTA_BINARY_PACKED]),
        ("INT", &[DELTA_BINARY_PACKED, BYTE_STREAM_SPLIT]),
        ("BIGINT", &[DELTA_BINARY_PACKED]),
        ("DOUBLE", &[BYTE_STREAM_SPLIT]),
        ("DECIMAL(15, 2)", &[]),
        ("DECIMAL(30, 2)", &[DELTA_BYTE_ARRAY, BYTE_STREAM_SPLIT]),
        ("STRING", &[DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY]),
        ("ARRAY<STRING>", &[DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY]),
        ("ARRAY<DECIMAL(30, 2)>", &[DELTA_BYTE_ARRAY]),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (sql, encodings) in cases {
        let all =
            [None, Some(Encoding::PLAIN)].into_iter().chain(encodings.iter().copied().map(Some));
        for encoding in all.flat_map(|encoding| [encoding; 8]) {
            let field = field(sql);
            let column = random_column(field.kind(), &mut random);
            let file = open(encode(&field, &column, encoding, &mut random)).unwrap();
            let first = if random.bool() { 0 } else { random.usize(..ROWS) };
            let wanted = std::iter::once(first as u64..ROWS as u64).collect();
            let mut cursor = file.cursor(&[field], &wanted, &allowance()).unwrap();
            let mut start = first;
            while start < ROWS {
                let (rows, share) = (random.usize(..=(ROWS - start).min(250)), random.u8(..150));
                let offsets: Vec<u32> =
                    (0..rows as u32).filter(|_| random.u8(..100) < share).collect();
                let pick = match share {
                    100.. => RowPick::Span { start: start as u64, rows },
                    _ => RowPick::Offsets { base: start as u64, offsets: &offsets },
                };
                let expected =
                    take(&column.slice(start, rows), &UInt32Array::from(offsets.clone()), None);
                assert_eq!(cursor.read(pick).unwrap(), [expected.unwrap()], "{sql} {encoding:?}");
                start += rows;
            }
        }
    }
}

#[test]
fn a_cut_file_is_corrupt_and_named() {
    let (field, mut random) = (field("STRING"), fastrand::Rng::with_seed(2));
    let content = encode(&field, &random_column(field.kind(), &mut random), None, &mut random);
    for length in [0, 7, content.len() / 2, content.len() - 1] {
        let error = open(content[..length].to_vec()).err().unwrap();
        assert_eq!(error.code(), ErrorCode::Corrupt);
        assert!(error.to_string().contains("data.parquet"), "{error}");
    }
}

#[test]
fn flipped_bytes_give_an_error_or_a_valid_array() {
    let mut random = fastrand::Rng::with_seed(3);
    for sql in ["STRING", "BIGINT", "BOOLEAN", "ARRAY<STRING>"].repeat(60) {
        let field = field(sql);
        let mut content =
            encode(&field, &random_column(field.kind(), &mut random), None, &mut random);
        let at = random.usize(..content.len() / 2);
        content[at] ^= 1 << random.u8(..8);
        let read = open(content).and_then(|file| {
            let mut cursor = file.cursor(&[field], &RowRanges::all(ROWS as u64), &allowance())?;
            cursor.read(RowPick::Span { start: 0, rows: ROWS })
        });
        match read {
            Ok(columns) => columns[0].to_data().validate_full().unwrap(),
            Err(error) => assert_ne!(error.code(), ErrorCode::Internal, "{error}"),
        }
    }
}

#[test]
fn a_repeated_field_without_a_list_around_it_is_an_array() {
    let schema = parse_message_type("message m { repeated int32 c; }").unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let values = column.typed::<parquet::data_type::Int32Type>();
    values.write_batch(&[7, 8], Some(&[1, 1, 0]), Some(&[0, 1, 0])).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let file = open(writer.into_inner().unwrap()).unwrap();

    let read = |sql| {
        file.cursor(&[field(sql)], &RowRanges::all(2), &allowance())?
            .read(RowPick::Span { start: 0, rows: 2 })
    };
    let lists = read("ARRAY<BIGINT>").unwrap().remove(0);
    let shown = [0, 1].map(|row| arrow_cast::display::array_value_to_string(&lists, row).unwrap());
    assert_eq!(shown, ["[7, 8]", "[]"]);
    assert_eq!(read("INT").unwrap_err().code(), ErrorCode::Corrupt);
}

#[test]
fn a_private_field_in_a_chunk_is_passed_over() {
    // One required INT32 column `c` and no rows. The chunk's metadata ends in field 15, a list.
    let schema = b"\x15\x02\x19\x2c\x48\x01m\x15\x02\0\x15\x02\x25\0\x18\x01c\0\x16\0";
    let chunk =
        b"\x26\0\x1c\x15\x02\x19\x15\0\x25\0\x16\0\x16\0\x16\0\x26\x08\x69\x1c\x55\x02\0\0\0";
    let footer = [&schema[..], b"\x19\x1c\x19\x1c", chunk, b"\x16\0\x16\0\0\0"].concat();
    let file = open([b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat());
    assert_eq!(file.unwrap().column_names(), ["c"]);
}
