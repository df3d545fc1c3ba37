//! What we write is read by the parquet crate, whose decoders share nothing with ours.

use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Encoding;
use parquet::file::metadata::PageIndexPolicy;

use super::*;

fn parquet_crate(file: &File) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Required);
    ParquetRecordBatchReaderBuilder::try_new_with_options(file.content(), options).unwrap()
}

fn assert_read_alike(batches: &[arrow_array::RecordBatch], fields: &[DataField], written: &Batch) {
    for (index, field) in fields.iter().enumerate() {
        let pieces: Vec<_> = batches.iter().map(|batch| batch.column(index).as_ref()).collect();
        assert!(
            shown(&concat(&pieces).unwrap()) == shown(&written.columns[index]),
            "{}",
            field.name
        );
    }
}

#[test]
fn the_parquet_crate_reads_our_pages() {
    let mut fields = all_types("parquet");
    fields.retain(|field| *field.kind() != TypeKind::Variant);
    let batch = random_batch(&fields, 2000, &mut Rng::with_seed(8));
    let settings = [
        ("parquet.page.row.count.limit", "333"),
        ("parquet.writer.version", "v2"),
        ("parquet.dictionary.page.size", "700"),
        ("parquet.page.size", "900"),
    ];
    for skipped in 0..settings.len() {
        let options: Vec<_> =
            settings.iter().copied().filter(|option| *option != settings[skipped]).collect();
        let file = File::new("parquet", &options);
        file.write(&fields, &batch, skipped == 0).unwrap();
        let batches: Vec<_> = parquet_crate(&file).build().unwrap().map(Result::unwrap).collect();
        assert_read_alike(&batches, &fields, &batch);
    }
}

#[test]
fn the_parquet_schema_has_javas_types_and_ids() {
    let fields = fields(
        "a DECIMAL(1, 0) NOT NULL, b DECIMAL(19, 2), c TIMESTAMP(7), d MAP<INT, ARRAY<TINYINT>>, e VARIANT",
    );
    let file = File::new("parquet", &[]);
    file.write(&fields, &random_batch(&fields, 1, &mut Rng::with_seed(9)), false).unwrap();
    let mut printed = Vec::new();
    parquet::schema::printer::print_schema(
        &mut printed,
        parquet_crate(&file).parquet_schema().root_schema(),
    );
    let expected = "message paimon_schema {
        REQUIRED INT32 a [0] (DECIMAL(1,0));
        OPTIONAL FIXED_LEN_BYTE_ARRAY (9) b [1] (DECIMAL(19,2));
        OPTIONAL INT96 c [2];
        OPTIONAL group d [3] (MAP) { REPEATED group key_value {
            REQUIRED INT32 key [536867838];
            OPTIONAL group value [536873984] (LIST) { REPEATED group list {
                OPTIONAL INT32 element [536873985] (INTEGER(8,true));
            } }
        } }
        OPTIONAL group e [4] { REQUIRED BYTE_ARRAY value [0]; REQUIRED BYTE_ARRAY metadata [1]; }
    }";
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(&String::from_utf8(printed).unwrap()), words(expected));
}

#[test]
fn parquet_has_dictionaries_only_where_they_pay_and_bloom_filters_on_request() {
    let fields = fields("unique BIGINT, few BIGINT");
    let few: Vec<_> = (0..9000).map(|row| Datum::Int(row % 700)).collect();
    let columns = vec![integers(0..9000), array_of(&TypeKind::BigInt, &few).unwrap()];
    let file = File::new("parquet", &[("parquet.bloom.filter.enabled#few", "true")]);
    file.write(&fields, &Batch { columns, rows: 9000 }, false).unwrap();
    let reader = parquet_crate(&file);
    let chunks = reader.metadata().row_group(0).columns().iter();
    let dictionaries =
        chunks.map(|chunk| chunk.encodings_mask().is_set(Encoding::PLAIN_DICTIONARY));
    assert_eq!(dictionaries.collect::<Vec<_>>(), [false, true]);
    assert!(reader.get_row_group_column_bloom_filter(0, 0).unwrap().is_none());
    let filter = reader.get_row_group_column_bloom_filter(0, 1).unwrap().unwrap();
    assert!((0..700i64).all(|value| filter.check(&value)));
    assert!((700..1700i64).filter(|value| filter.check(value)).count() < 50);
}
