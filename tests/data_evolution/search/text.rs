//! Full-text search against Apache's own reader, over one index of all rows.

use std::collections::HashMap;

use paimon_ftindex_core::io::{PosWriter, SliceReader};
use paimon_ftindex_core::{FullTextIndexConfig, FullTextIndexReader, FullTextIndexWriter};
use serde_json::json;

use super::*;
use crate::error::ErrorCode::{InvalidArgument, Unsupported};

const WORDS: &str =
    "the Lakes lake format formats Café stream streaming of table tables vector 数据湖 湖仓一体";
const QUERIES: [&str; 11] = [
    r#"{"match":{"query":"lake"}}"#,
    r#"{"match":{"query":"CAFE streams 数据","boost":2.5}}"#,
    r#"{"match":{"terms":"lake table","operator":"And"}}"#,
    r#"{"match":{"query":"the"}}"#,
    r#"{"match":{"query":"vectro formt","fuzziness":"auto","prefixLength":2}}"#,
    r#"{"match":{"query":"lkae stream","fuzziness":1}}"#,
    r#"{"match_phrase":{"query":"lake format"}}"#,
    r#"{"match_phrase":{"query":"stream of tables","slop":1}}"#,
    r#"{"multi_match":{"query":"vector 湖仓一体","columns":["text"],"boosts":[3]}}"#,
    r#"{"boolean":{"must":[{"match":{"query":"lake"}}],"should":[{"match":{"query":"vector"}}],
        "queries":[["MustNot",{"match":{"query":"café"}}]]}}"#,
    r#"{"boost":{"positive":{"match":{"query":"table"}},"negative":{"match":{"query":"lake"}},"negative_boost":0.3}}"#,
];

fn matching(query: &str, limit: usize) -> Asked {
    Asked { column: "s", query: Query::text(query), limit, filter: None }
}

fn keys(found: Result<Found>) -> Vec<i32> {
    found.unwrap()[0].iter().map(|row| row.0).collect()
}

#[test]
fn scores_are_those_of_one_index_however_the_rows_are_divided() {
    let (words, mut random) = (Vec::from_iter(WORDS.split(' ')), fastrand::Rng::with_seed(3));
    let mut text = |k: usize| {
        let chosen = (0..random.usize(1..9)).map(|_| words[random.usize(..words.len())]);
        Some(Vec::from_iter(chosen).join(" ")).filter(|_| !k.is_multiple_of(13))
    };
    let texts = Vec::from_iter((0..120).map(&mut text));
    let settings: [&[(&str, &str)]; 4] = [
        &[],
        &[("tokenizer", "jieba")],
        &[
            ("tokenizer", "whitespace"),
            ("language", "FR"),
            ("stop-words", "vector;of"),
            ("ascii-folding", "false"),
        ],
        &[
            ("tokenizer", "ngram"),
            ("ngram.min-gram", "4"),
            ("ngram.max-gram", "4"),
            ("stem", "false"),
        ],
    ];
    for setting in settings {
        let native =
            HashMap::from_iter(setting.iter().map(|(k, v)| (k.to_string(), v.to_string())));
        let mut writer =
            FullTextIndexWriter::new(FullTextIndexConfig::from_options(&native).unwrap()).unwrap();
        for (k, text) in (0..).zip(&texts) {
            text.iter().for_each(|text| writer.add_document(k, text).unwrap());
        }
        let mut file = PosWriter::new(Vec::new());
        writer.write(&mut file).unwrap();
        let apache = FullTextIndexReader::open(SliceReader::new(file.into_inner())).unwrap();

        let own =
            Vec::from_iter(setting.iter().map(|(key, value)| (format!("full-text.{key}"), *value)));
        let own = Vec::from_iter(own.iter().map(|(key, value)| (&**key, *value)));
        let table = evolving("k INT, s STRING", &[("global-index.row-count-per-shard", "50")]);
        let write = |rows: std::ops::Range<usize>| {
            table.write(rows.map(|k| json!([k, texts[k]])).collect())
        };
        write(0..70);
        table.with(&own).index_by_tasks("s", "full-text", false);
        // The later files, and the rows without one, follow the first.
        write(70..100);
        table.index("s", "full-text").unwrap();
        write(100..120);
        let mut matches = 0;
        for query in QUERIES {
            let theirs = apache.search(query, 999).unwrap();
            let mut expected =
                Vec::from_iter(theirs.row_ids.iter().map(|k| *k as i32).zip(theirs.scores));
            let mut found = table.search(&matching(query, 999)).unwrap().remove(0);
            let best = table.search(&matching(query, 4)).unwrap().remove(0);
            assert_eq!(best, found[..found.len().min(4)]);
            let filtered = table.search(&Asked { filter: Some(k_below(30)), ..matching(query, 3) });
            assert_eq!(
                filtered.unwrap()[0],
                Vec::from_iter(found.iter().filter(|row| row.0 < 30).take(3).copied())
            );
            expected.sort_by_key(|row| row.0);
            found.sort_by_key(|row| row.0);
            assert_close(&found, &expected, &format!("{setting:?} {query}"));
            matches += found.len();
        }
        assert!(matches > 150, "{setting:?}");
    }
}

#[test]
fn changes_show_at_once() {
    for as_pypaimon in [false, true] {
        let table = evolving("k INT, s STRING", &[DELETIONS, IGNORING]);
        let lakes = || keys(table.search(&matching("Lakes", 9)));
        table.write(json!([[0, "lake"], [1, "lake"], [2, "sea"], [3, null]]));
        assert_eq!(lakes(), [0, 1]);
        table.index_by_tasks("s", "full-text", as_pypaimon);
        table.write(json!([[4, "lake"]]));
        assert_eq!(lakes(), [0, 1, 4]);
        table.commit(&table.prepare_delete(&[1]).unwrap()).unwrap();
        assert_eq!(lakes(), [0, 4]);
        table.update("s", json!([[0, "sea"], [3, "lake"]]));
        assert_eq!(lakes(), [3, 4]);
        table.compact_fully();
        assert_eq!(lakes(), [3, 4]);
        table.index("s", "full-text").unwrap().unwrap();
        assert_eq!(
            keys(
                table.with(&[("full-text-index.search-mode", "fast")]).search(&matching("lake", 9))
            ),
            [3, 4]
        );
    }
}

#[test]
fn bad_queries_options_and_files_are_named() {
    let table = evolving("k INT, s STRING", &[]);
    let nested = (0..40).fold(QUERIES[0].to_owned(), |inner, _| {
        format!(r#"{{"boost":{{"positive":{inner},"negative":{}}}}}"#, QUERIES[0])
    });
    for is_empty in [true, false] {
        for (query, words) in [
            (r#"{"match":"#, "EOF"),
            (r#"{"like":{}}"#, "unknown variant `like`"),
            (r#"{"match":{"query":"a","operater":"And"}}"#, "unknown field `operater`"),
            (r#"{"match":{"query":"a","column":"k"}}"#, "column 'k'"),
            (r#"{"match":{"query":"a","fuzziness":3}}"#, "fuzziness"),
            (r#"{"boolean":{"must_not":[{"match":{"query":"a"}}]}}"#, "needs a clause"),
            (&nested, "over 4096"),
        ] {
            assert_refused(table.search(&matching(query, 1)), InvalidArgument, words);
        }
        if is_empty {
            table.write((0..900).map(|k| json!([k, format!("lake{} house{k}", k % 7)])).collect());
        }
    }
    assert_refused(
        table.search(&Asked { column: "k", ..matching("a", 1) }),
        InvalidArgument,
        "needs text",
    );
    assert_refused(table.index("k", "full-text"), Unsupported, "full-text global index");
    assert_refused(
        table.with(&[("full-text.language", "klingon")]).index("s", "full-text"),
        InvalidArgument,
        "klingon",
    );
    table.with(&[("full-text.with-position", "false")]).index("s", "full-text").unwrap();
    assert_refused(table.search(&matching(QUERIES[6], 1)), InvalidArgument, "with-position");
    table.check_notices_damage(&matching("lake3", 5));
}
