//! The system tables of a table's history: snapshots, and what refers to them.

use super::java_text::{duration, indented_json};
use super::listing::{Listing, Request, fetched};
use super::rows::{Cell, Row, Rows, all_of, row};
use crate::error::Result;
use crate::io::path;
use crate::meta::Analysis;
use crate::meta::{Snapshot, Tag};
use crate::table::FileStoreTable;
use crate::types::Datum;

pub(super) struct Snapshots;

impl Listing for Snapshots {
    const NAME: &str = "snapshots";
    const COLUMNS: &str = "snapshot_id BIGINT NOT NULL, schema_id BIGINT NOT NULL, \
        commit_user STRING NOT NULL, commit_identifier BIGINT NOT NULL, \
        commit_kind STRING NOT NULL, commit_time TIMESTAMP(3) NOT NULL, \
        base_manifest_list STRING NOT NULL, delta_manifest_list STRING NOT NULL, \
        changelog_manifest_list STRING, total_record_count BIGINT, delta_record_count BIGINT, \
        changelog_record_count BIGINT, watermark BIGINT, next_row_id BIGINT, operation STRING, \
        writer_version STRING";

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let (snapshots, is_wanted) = (table.store().snapshots(), request.test_of("snapshot_id"));
        let mut ids = snapshots.ids()?;
        ids.retain(|id| is_wanted(Datum::Int(*id)));
        // One that has expired since the listing is left out.
        fetched(table.store().env(), ids, move |id| {
            Ok(snapshots.try_get(id)?.into_iter().map(snapshot_row).collect())
        })
    }
}

fn snapshot_row(snapshot: Snapshot) -> Row {
    row![
        snapshot.id,
        snapshot.schema_id,
        snapshot.commit_user,
        snapshot.commit_identifier,
        format!("{:?}", snapshot.commit_kind).to_ascii_uppercase(),
        Cell::local_time(snapshot.time_millis),
        snapshot.base_manifest_list,
        snapshot.delta_manifest_list,
        snapshot.changelog_manifest_list,
        snapshot.total_record_count,
        snapshot.delta_record_count,
        snapshot.changelog_record_count,
        snapshot.watermark,
        snapshot.next_row_id,
        snapshot.operation,
        snapshot.writer_version,
    ]
}

pub(super) struct Tags;

impl Listing for Tags {
    const NAME: &str = "tags";
    const COLUMNS: &str = "tag_name STRING NOT NULL, snapshot_id BIGINT NOT NULL, \
        schema_id BIGINT NOT NULL, commit_time TIMESTAMP(3) NOT NULL, record_count BIGINT, \
        create_time TIMESTAMP(3), time_retained STRING";

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let (tags, is_wanted) = (table.store().tags(), request.test_of("tag_name"));
        let mut names = tags.names()?;
        names.retain(|name| is_wanted(Datum::bytes(name)));
        fetched(table.store().env(), names, move |name| {
            let row = tags.try_get(&name)?.map(|Tag { snapshot, create_time, time_retained }| {
                row![
                    name,
                    snapshot.id,
                    snapshot.schema_id,
                    Cell::local_time(snapshot.time_millis),
                    snapshot.total_record_count,
                    create_time.map(|time| Cell::wall_clock(time.and_utc().timestamp_millis())),
                    time_retained.map(duration),
                ]
            });
            Ok(row.into_iter().collect())
        })
    }
}

pub(super) struct Branches;

impl Listing for Branches {
    const NAME: &str = "branches";
    const COLUMNS: &str = "branch_name STRING NOT NULL, create_time TIMESTAMP(3) NOT NULL";

    fn rows(table: &FileStoreTable, _: Request) -> Result<Rows> {
        let io = table.store().io().clone();
        let parent = path::join(table.store().paths().root(), "branch");
        fetched(table.store().env(), io.list(&parent)?, move |child| {
            let Some(name) = child.name.strip_prefix("branch-").filter(|_| child.is_dir) else {
                return Ok(Vec::new());
            };
            let mut created = child.modified_millis;
            if created <= 0 {
                // An object store's directories have no time. The schemas were copied first.
                let schemas = io.list(&format!("{parent}/{}/schema", child.name))?;
                created = schemas.iter().map(|file| file.modified_millis).min().unwrap_or(0);
            }
            Ok(vec![row![name, Cell::local_time(created)]])
        })
    }
}

pub(super) struct Consumers;

impl Listing for Consumers {
    const NAME: &str = "consumers";
    const COLUMNS: &str = "consumer_id STRING NOT NULL, next_snapshot_id BIGINT NOT NULL";

    fn rows(table: &FileStoreTable, _: Request) -> Result<Rows> {
        all_of(table.store().consumers().all()?.into_iter().map(|(id, next)| row![id, next]))
    }
}

/// What `ANALYZE TABLE` last stored.
pub(super) struct Statistics;

impl Listing for Statistics {
    const NAME: &str = "statistics";
    const COLUMNS: &str = "snapshot_id BIGINT NOT NULL, schema_id BIGINT NOT NULL, \
        mergedRecordCount BIGINT, mergedRecordSize BIGINT, colstat STRING";
    const OF_SNAPSHOT: bool = true;

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let store = table.store();
        all_of(request.of_snapshot(store, |snapshot| {
            let Some(stored) = Analysis::of(store.io(), store.paths(), snapshot)? else {
                return Ok(None);
            };
            Ok(Some(row![
                stored.snapshot_id,
                stored.schema_id,
                stored.merged_record_count,
                stored.merged_record_size,
                indented_json(&stored.col_stats.unwrap_or_default().into(), 0),
            ]))
        })?)
    }
}
