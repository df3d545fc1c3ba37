//! The files, splits and tasks of the sample tables.

use super::Seeds;
use crate::compact::{CompactTask, Purpose, Work};
use crate::fuzz::SEPARATOR;
use crate::fuzz::stored::{self, SAMPLES, Sample};
use crate::fuzz::tables::{USES, adoption, read_through_cache};
use crate::index::global::{Query, index_type};
use crate::options::SortStrategy;
use crate::scan::{DataSplit, KeyRange, Part, Split};
use crate::table::{CompactContext, ScanSettings, SearchSettings};
use crate::tests::damage::{confined, run_case};
use crate::types::Datum;

pub(super) fn add_all(seeds: &mut Seeds) {
    seeds.add("tables", &[1], read_through_cache(|file| std::fs::read(file)).unwrap());
    for (number, chosen) in USES.iter().enumerate() {
        let files = chosen.sample.files().unwrap();
        let paths = chosen.paths(&files);
        assert!(!paths.is_empty(), "use {number} has no file");
        for (place, path) in paths.iter().enumerate() {
            seeds.add("tables", &[0, number, place], &files[path]);
        }
    }
    for sample in SAMPLES {
        for (number, split) in splits_of(sample).iter().enumerate() {
            let bytes = split.serialize(0, false).unwrap();
            seeds.add("jobs", &[sample as usize, 0, number % 2], with_json_apart(&bytes, b"[{\""));
        }
        for task in tasks_of(sample) {
            for bytes in [1, 2].into_iter().flat_map(|version| task.serialize(version)) {
                let without_checksum = with_json_apart(&bytes[..bytes.len() - 4], b"{\"");
                seeds.add("jobs", &[sample as usize, 1, 0], without_checksum);
            }
        }
    }
}

/// JSON with this start becomes a section in place of its length.
fn with_json_apart(bytes: &[u8], start: &[u8]) -> Vec<u8> {
    let apart = |at: usize| {
        let (head, length) = bytes[..at].split_last_chunk()?;
        let (json, tail) = bytes[at..].split_at_checked(u32::from_be_bytes(*length) as usize)?;
        Some([head, json, tail].join(SEPARATOR))
    };
    memchr::memmem::find(bytes, start).and_then(apart).unwrap_or_else(|| bytes.to_vec())
}

fn splits_of(sample: Sample) -> Vec<Split> {
    let table = stored::open(sample.files().unwrap()).unwrap();
    let plan = |settings| stored::plan(&table, settings).unwrap();
    let mut splits = plan(ScanSettings::default());
    let Split::Data(whole) = splits[0].clone() else { panic!("{splits:?} has no data") };
    let piece = |part, of: DataSplit| Split::Data(DataSplit { part: Some(part), ..of }.into());
    match sample {
        Sample::Append => {
            splits.push(piece(Part::Rows(3..17), whole.with_files(whole.data.pick(&[0]))));
        }
        Sample::Merged => {
            let ranges = KeyRange::around(&[Datum::Int(20), Datum::Int(35)]).into_iter();
            splits.extend(ranges.map(|keys| piece(Part::Keys(keys), DataSplit::clone(&whole))));
        }
        Sample::Indexed => {
            let filter = stored::filter().ok();
            splits.extend(plan(ScanSettings { filter, ..ScanSettings::default() }));
        }
        Sample::Searched => {
            let vectors = ("ivf-sq", "v", Query::vectors(vec![1.0, 2.0, 3.0, 4.0], 2).unwrap());
            for (index, column, query) in [vectors, ("full-text", "s", Query::text("lake1 house2"))]
            {
                for defers_search in [false, true].into_iter().filter(|_| index_type(index).is_ok())
                {
                    let query = query.clone();
                    let search = Some(SearchSettings { column: column.into(), query, limit: 2 });
                    splits.extend(plan(ScanSettings {
                        search,
                        defers_search,
                        ..Default::default()
                    }));
                }
            }
        }
    }
    splits
}

fn tasks_of(sample: Sample) -> Vec<CompactTask> {
    let table = stored::open(sample.files().unwrap()).unwrap();
    let index = |column: &str, name: &str| {
        index_type(name)
            .ok()
            .map(|_| Purpose::Index { column: column.into(), index_type: name.into() })
    };
    let purposes = match sample {
        Sample::Append => {
            let columns = vec!["n".into(), "s".into()];
            let clustering = Purpose::Clustering { columns, strategy: Some(SortStrategy::Hilbert) };
            vec![Purpose::Files, clustering, Purpose::Deletions, Purpose::Manifests, adoption()]
        }
        Sample::Merged | Sample::Indexed => vec![Purpose::Files],
        Sample::Searched => {
            let indexes = [index("k", "btree"), index("v", "ivf-flat"), index("s", "full-text")];
            indexes.into_iter().flatten().chain([Purpose::Files]).collect()
        }
    };
    let mut tasks = Vec::new();
    for purpose in purposes {
        let mut job = CompactContext::new(table.clone());
        (job.settings.purpose, job.settings.full) = (purpose, true);
        let planned = job.plan().unwrap();
        assert!(!planned.is_empty(), "{sample:?} has nothing for {:?}", job.settings.purpose);
        tasks.extend(planned);
    }
    if sample == Sample::Merged {
        tasks.push(CompactTask { work: Work::Rescale { buckets: 1 }, ..tasks[0].clone() });
    }
    tasks
}

#[test]
fn an_index_task_ends_with_the_rows_of_its_table() {
    confined("fuzzed::job_seeds::an_index_task_ends_with_the_rows_of_its_table", || {
        let mut task = tasks_of(Sample::Searched).remove(0);
        let mut work = serde_json::to_value(&task.work).unwrap();
        work["index"]["row_ids"][0]["end"] = i64::MAX.into();
        task.work = serde_json::from_value(work).unwrap();
        let table = stored::open(Sample::Searched.files().unwrap()).unwrap();
        let messages = run_case("endless", || task.run(stored::store_of(&table)?)).unwrap();
        let files = &messages[0].data.new_index_files;
        assert_eq!(Vec::from_iter(files.iter().map(|file| file.row_count)), [60]);
    });
}
