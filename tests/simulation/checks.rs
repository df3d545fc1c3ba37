//! What must hold after each step.

use std::sync::Arc;

use super::layout::Buckets;
use super::model::{Possible, Row};
use super::readers::{self, Follower, backlog, scan};
use super::setting::load;
use super::world::{Seen, World};
use crate::error::ErrorCode;
use crate::meta::{CommitKind, Snapshot, Tag};
use crate::table::{CompactContext, Table};

impl World {
    /// Fails unless the branch is in one of these states, and keeps those that it may be in.
    pub(super) fn check(&mut self, name: &'static str, mut possible: Possible) {
        let table = load(&self.new_process(), name, &[]).unwrap();
        let store = table.as_file_store("test").unwrap().store().clone();
        let latest = store.snapshots().latest().unwrap();
        let (has_postponed, has_level_0) = backlog(&store, latest.as_ref());
        let hides_rows = has_postponed || has_level_0 && self.layout.hides_level_0();

        let visible = scan(&table, None).unwrap();
        let compacted =
            (hides_rows || self.random.u8(..8) == 0).then(|| self.rows_after_compaction(name));
        let rows = compacted.unwrap_or_else(|| visible.clone());
        assert!(hides_rows || rows == visible, "compaction turns {visible:?} into {rows:?}");
        let expected: Vec<_> = possible.iter().map(|state| state.rows.clone()).collect();
        possible.retain(|state| state.rows == rows);
        assert!(!possible.is_empty(), "{name} has\n{rows:?}\nand not one of\n{expected:?}");

        readers::check_filter(&table, &visible, &mut self.random);
        // Until its compaction, a key that has moved may show in neither partition or in both.
        if self.layout.engine.is_some()
            && !(hides_rows && self.layout.buckets == Buckets::CrossPartition)
        {
            readers::check_lookups(&self.layout, &table, &visible);
        }
        self.check_kept_handle(name, &visible);
        let changelog_lags = has_postponed || has_level_0 && self.layout.has_changelog;
        self.check_stream(
            name,
            &table,
            latest.as_ref(),
            (!changelog_lags && !hides_rows).then_some(&rows),
        );
        self.branches.get_mut(name).unwrap().possible = possible.clone();
        if let Some(latest) = latest {
            self.seen.insert(latest.delta_manifest_list, Seen { visible, possible });
        }
        self.check_past(name);
    }

    /// On a copy of the storage.
    fn rows_after_compaction(&self, name: &str) -> Vec<Row> {
        let disk = self.disk.fork();
        let table = load(&disk.process(disk.clone()), name, &[("snapshot.num-retained.max", "99")])
            .unwrap();
        let mut job = CompactContext::new(table.clone());
        job.settings.full = true;
        job.apply(&|_| Ok(())).unwrap();
        scan(&table, None).unwrap()
    }

    fn check_kept_handle(&mut self, name: &str, visible: &[Row]) {
        let actor = self.random.choice(&self.actors).filter(|actor| actor.branch == name);
        match actor.and_then(|actor| actor.kept_table()).map(|table| scan(table, None)) {
            Some(Ok(rows)) => assert_eq!(rows, visible, "through a kept handle"),
            Some(Err(error)) => assert_eq!(error.code(), ErrorCode::InvalidState, "{error}"),
            None => {}
        }
    }

    /// A stream is right, or says that it cannot go on.
    fn check_stream(
        &mut self,
        name: &str,
        table: &Arc<dyn Table>,
        latest: Option<&Snapshot>,
        rows: Option<&Vec<Row>>,
    ) {
        let (store, branch) =
            (table.as_file_store("test").unwrap().store(), self.branches.get_mut(name).unwrap());
        // Streams pass over overwrites, and over what one of them hides.
        let snapshots = store.snapshots();
        let new = snapshots
            .newest_first()
            .map(Result::unwrap)
            .take_while(|snapshot| Some(snapshot.mark()) != branch.followed_to);
        let is_unbroken = branch
            .followed_to
            .is_none_or(|mark| store.snapshots().earliest_id().unwrap() <= Some(mark.id + 1));
        if new.into_iter().any(|snapshot| snapshot.commit_kind == CommitKind::Overwrite)
            || !is_unbroken && self.layout.keeps_changelog_longer
        {
            branch.follower = None;
        }
        branch.followed_to = latest.map(Snapshot::mark);
        let is_new = branch.follower.is_none();
        if is_new && rows.is_none() {
            return;
        }
        match branch
            .follower
            .get_or_insert_with(|| Follower::new(table.clone()))
            .catch_up(&self.layout)
        {
            Ok(mirrored) => assert!(
                rows.is_none_or(|rows| *rows == mirrored),
                "the stream gives\n{mirrored:?}\nfor\n{rows:?}"
            ),
            Err(error) => {
                assert!(
                    !is_new
                        && matches!(
                            error.code(),
                            ErrorCode::SnapshotExpired | ErrorCode::InvalidState
                        ),
                    "{error}"
                );
                branch.follower = None;
            }
        }
    }

    /// Whatever is retained or tagged is as it was.
    fn check_past(&mut self, name: &str) {
        let store = self.store(name).unwrap();
        let tags = store.tags().all().unwrap();
        for (tag, Tag { snapshot, .. }) in &tags {
            let list = store.paths().manifest(&snapshot.delta_manifest_list);
            assert!(store.io().is_file(&list).unwrap(), "tag {tag} has lost {list}");
        }
        let Some((snapshot, seen)) = self.known_snapshot(name) else { return };
        let (id, tag) = (
            snapshot.id.to_string(),
            tags.iter().find(|(_, tag)| tag.snapshot.mark() == snapshot.mark()),
        );
        let option = tag.map_or(("scan.snapshot-id", &*id), |(tag, _)| ("scan.tag-name", tag));
        let table = load(&self.new_process(), name, &[option]).unwrap();
        assert_eq!(scan(&table, None).unwrap(), seen.visible, "{option:?}");
    }
}
