//! Cuts a plan down to the files that are sure to hold enough rows.

use std::sync::Arc;

use super::split::live_rows;
use super::{FileSet, Plan, Split};

/// Leaves the plan alone unless the splits whose row count is known reach the limit.
pub(super) fn apply_limit(plan: &mut Plan, limit: u64) {
    if limit == 0 {
        plan.splits.clear();
    }
    let counts = plan.splits.iter().filter_map(Split::exact_row_count);
    if plan.needs_row_filter || counts.fold(0, u64::saturating_add) < limit {
        return;
    }
    let mut missing = limit;
    plan.splits.retain_mut(|split| {
        let (1.., Some(all), Split::Data(split)) = (missing, split.exact_row_count(), split) else {
            return false;
        };
        if !split.is_raw() {
            missing = missing.saturating_sub(all);
            return true;
        }
        let is_needed = |rows: Option<u64>| {
            let left = missing.saturating_sub(rows.unwrap_or(0));
            std::mem::replace(&mut missing, left) > 0
        };
        let rows = split.data.iter().map(|(file, deletion)| live_rows(file.row_count, deletion));
        let needed = rows.map(is_needed).take_while(|needed| *needed).count();
        if needed < split.data.files.len() {
            let mut data = FileSet::clone(&split.data);
            data.files.truncate(needed);
            data.deletion_files.iter_mut().for_each(|deletions| deletions.truncate(needed));
            Arc::make_mut(split).data = data.into();
        }
        true
    });
}
