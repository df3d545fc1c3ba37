use std::sync::Arc;

use arrow_array::Int32Array;
use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};

use super::candidates::all_rows;
use super::*;
use crate::error::ErrorCode;
use crate::options::TableOptions;
use crate::predicate::{Filter, Literal, Operator};
use crate::tests::support::random_filters::{self, Model};
use crate::types::{DataType, array_of};

const KINDS: [(&str, &[(&str, &str)]); 7] = [
    (BLOOM_FILTER, &[("items", "50"), ("fpp", "0.001")]),
    (BITMAP, &[]),
    (BITMAP, &[("version", "1")]),
    (BITMAP, &[("index-block-size", "40 b")]),
    (BIT_SLICES, &[]),
    (RANGE_BITMAP, &[]),
    (RANGE_BITMAP, &[("chunk-size", "16 b")]),
];

fn fields(sql: &str) -> [DataField; 1] {
    [DataField::new(0, "c", sql.parse::<DataType>().unwrap())]
}

fn writer(
    fields: &[DataField],
    index: &str,
    name: &str,
    settings: &[(&str, &str)],
) -> Result<FileIndexWriter> {
    let settings =
        settings.iter().map(|(key, value)| (format!("file-index.{index}.c.{key}"), *value));
    let raw = settings.chain([(format!("file-index.{index}.columns"), name)]).collect();
    FileIndexWriter::new(fields, &TableOptions::parse(raw).unwrap()).map(Option::unwrap)
}

#[test]
fn every_index_keeps_the_matching_rows_and_exact_ones_no_others() {
    let mut random = fastrand::Rng::with_seed(4);
    for (index, settings) in KINDS {
        let mut narrowed = 0;
        for samples in random_filters::samples() {
            let fields = [DataField::new(0, "c", samples.kind.clone().nullable())];
            if KeyType::new(index, &samples.kind).is_none() {
                let refusal = writer(&fields, index, "c", settings).err().unwrap();
                assert!(refusal.to_string().contains("cannot hold"), "{refusal}");
                continue;
            }
            for rows in [1, 1, 3, 6, 40] {
                let values = samples.draw(&mut random, rows);
                let mut writer = writer(&fields, index, "c", settings).unwrap();
                for part in values.chunks(7) {
                    writer.write(&[array_of(&samples.kind, part).unwrap()]).unwrap();
                }
                let bytes = Bytes::from(writer.finish().unwrap());
                for _ in 0..25 {
                    let model = random_filters::model(&mut random, &[("c", &samples)], 2);
                    let predicate = model.filter().bind(&fields, true).unwrap();
                    let truths = values.chunks(1).map(|row| model.truth(row) == Some(true));
                    let expected: RoaringBitmap =
                        (0..).zip(truths).filter_map(|(row, holds)| holds.then_some(row)).collect();
                    let found =
                        FileIndex::embedded(bytes.clone()).select(&predicate, &fields, rows as u64);
                    let found = found.unwrap().unwrap_or_else(|| all_rows(rows as u32));
                    assert!(found.is_superset(&expected), "{index} {model:?} {values:?}");
                    let coarse = samples.kind.is_text()
                        || samples.kind == crate::types::TypeKind::Timestamp(9);
                    if index != BLOOM_FILTER && !coarse {
                        assert_eq!(found, expected, "{index} {model:?} {values:?}");
                    }
                    let plain = matches!(model, Model::Leaf { .. }) && !predicate.is_never();
                    narrowed += usize::from(plain && found.len() < rows as u64);
                }
            }
        }
        assert!(narrowed > 50, "{index}: {narrowed}");
    }
}

#[test]
fn damaged_indexes_are_corrupt_or_harmless() {
    let fields = fields("INT");
    let values = Int32Array::from_iter((0..40).map(|row| (row % 7 > 0).then_some(row % 9 - 3)));
    let filter = Filter::leaf(Operator::In, vec!["c".into()], vec![Literal::Int(2)]).unwrap();
    let predicate = filter.bind(&fields, true).unwrap();
    for (index, settings) in KINDS {
        let mut writer = writer(&fields, index, "c", settings).unwrap();
        writer.write(&[Arc::new(values.clone())]).unwrap();
        let bytes = writer.finish().unwrap();
        let select = |bytes: &[u8]| {
            FileIndex::embedded(bytes.to_vec().into()).select(&predicate, &fields, 40)
        };
        for position in 0..bytes.len() {
            assert_eq!(select(&bytes[..position]).unwrap_err().code(), ErrorCode::Corrupt);
            for flip in [0x01, 0x7f, 0xff] {
                let mut damaged = bytes.clone();
                damaged[position] ^= flip;
                if let Err(error) = select(&damaged) {
                    assert_eq!(error.code(), ErrorCode::Corrupt, "{index} at {position}: {error}");
                }
            }
        }
    }
}

#[test]
fn a_key_of_a_map_is_indexed_like_a_column() {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for entries in [&[("a", 1), ("k", 2)][..], &[("a", 2)], &[("k", 3)]] {
        for (key, value) in entries {
            maps.keys().append_value(key);
            maps.values().append_value(*value);
        }
        maps.append(true).unwrap();
    }
    let mut writer =
        writer(&fields("MAP<STRING, INT>"), BITMAP, "c[k]", &[("version", "1")]).unwrap();
    writer.write(&[Arc::new(maps.finish())]).unwrap();
    let key = [DataField { name: "c[k]".into(), ..fields("INT")[0].clone() }];
    let filter = Filter::leaf(Operator::Equal, vec!["c[k]".into()], vec![Literal::Int(2)]).unwrap();
    let index = FileIndex::embedded(writer.finish().unwrap().into());
    let found = index.select(&filter.bind(&key, true).unwrap(), &key, 3).unwrap();
    assert_eq!(found, Some(RoaringBitmap::from([0])));
}

#[test]
fn bad_index_options_are_refused_by_name() {
    let refusal =
        |index, name, settings| writer(&fields("INT"), index, name, settings).err().unwrap();
    let unknown = refusal("trigram", "c", &[]);
    assert_eq!(unknown.code(), ErrorCode::Unsupported);
    for (error, expected) in [
        (unknown, "'trigram'"),
        (refusal(BITMAP, "c, gone", &[]), "'gone'"),
        (refusal(BITMAP, "c[k]", &[]), "not a map"),
        (refusal(BITMAP, "other", &[("version", "1")]), "does not list 'c'"),
        (refusal(BITMAP, "c", &[("version", "3")]), "file-index.bitmap.c.version"),
        (refusal(BLOOM_FILTER, "c", &[("fpp", "0")]), "file-index.bloom-filter.c.fpp"),
        (refusal(BLOOM_FILTER, "c", &[("items", "2000000000")]), "2^31 bits"),
    ] {
        assert!(error.to_string().contains(expected), "{error}");
    }
}
