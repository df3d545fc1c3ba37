//! A round of deduplicate or first-row. The winners are settled on their heads, so that the tails
//! of the losers are never decoded.

use arrow_array::{Array, ArrayRef};
use arrow_select::concat::concat;

use super::choice::Choice;
use super::last_versions::{are_last_of_key, set_places};
use super::rounds::{Round, Share};
use super::{KeyValueBatch, Merger};
use crate::error::Result;
use crate::types::{Place, RowKind, gather};

/// A choice, and what becomes of the winners.
#[derive(Clone, Copy)]
pub(super) struct Contest<'a> {
    pub(super) choice: Choice,
    pub(super) merger: &'a Merger,
    pub(super) keep_retractions: bool,
}

impl Contest<'_> {
    pub(super) fn in_key_order(self, round: &mut Round<'_>) -> Result<KeyValueBatch> {
        let heads = round.heads()?;
        let winners = self.winners(round, &heads)?;
        let has_won = flags(&winners, heads.len());
        let (mut place_of, mut tails) = (vec![Place::default(); heads.len()], Vec::new());
        for (part, span) in (0..).zip(round.spans()) {
            let (keep, places) = (set_places(&has_won[span.clone()]), &mut place_of[span]);
            (0..).zip(&keep).for_each(|(row, at)| places[*at as usize] = Place { part, row });
            tails.push(round.tails(part as usize, (keep.len() < places.len()).then_some(&keep))?);
        }
        let places: Vec<Place> = winners.iter().map(|row| place_of[*row as usize]).collect();
        let column = |index: usize| {
            let parts: Vec<&dyn Array> = tails.iter().map(|part| &*part[index]).collect();
            gather(&parts, &places)
        };
        let roles = self.merger.roles();
        let tails = (0..roles.tails.len()).map(column).collect::<Result<_>>()?;
        Ok(roles.join(heads.take(&winners)?, tails))
    }

    /// A batch for each run that has a winner. Their values are copied once less than in key order.
    pub(super) fn run_by_run(self, round: &mut Round<'_>) -> Result<Vec<KeyValueBatch>> {
        let (has_won, mut batches) = (self.flags(round)?, Vec::new());
        for (share, span) in round.spans().enumerate() {
            let (keep, heads) = (set_places(&has_won[span]), &round.shares[share].heads);
            let keep = (keep.len() < heads.len()).then_some(&keep[..]);
            let heads = keep.map_or_else(|| Ok(heads.clone()), |keep| heads.take(keep))?;
            if heads.len() > 0 {
                batches.push(self.merger.roles().join(heads, round.tails(share, keep)?));
            }
        }
        Ok(batches)
    }

    /// For each version, whether it is a winner that stays.
    fn flags(self, round: &Round<'_>) -> Result<Vec<bool>> {
        let (Choice { wants_first, ignores_retractions }, shares) = (self.choice, &round.shares);
        let retracts = shares.iter().any(|share| share.heads.has_retractions());
        if wants_first
            || retracts && ignores_retractions
            || !round.is_in_order_of_age(self.merger.roles())
        {
            let heads = round.heads()?;
            return Ok(flags(&self.winners(round, &heads)?, heads.len()));
        }
        let keys = (0..self.merger.roles().key_count).map(|key| joined(shares, key));
        let mut has_won = are_last_of_key(&keys.collect::<Result<Vec<_>>>()?)?;
        if retracts && !self.keep_retractions {
            for (share, span) in shares.iter().zip(round.spans()) {
                let versions = has_won[span].iter_mut().zip(&share.heads.kinds);
                versions.for_each(|(has_won, kind)| *has_won &= !RowKind::is_retraction(*kind));
            }
        }
        Ok(has_won)
    }

    /// Those that stay, in key order.
    fn winners(self, round: &Round<'_>, heads: &KeyValueBatch) -> Result<Vec<u32>> {
        let mut winners = self.choice.winners(heads, &self.merger.order_round(round, heads)?)?;
        if !self.keep_retractions && heads.has_retractions() {
            winners.retain(|row| !RowKind::is_retraction(heads.kinds[*row as usize]));
        }
        Ok(winners)
    }
}

fn joined(shares: &[Share<'_>], head: usize) -> Result<ArrayRef> {
    Ok(concat(&shares.iter().map(|share| &*share.heads.columns[head]).collect::<Vec<_>>())?)
}

fn flags(places: &[u32], count: usize) -> Vec<bool> {
    let mut flags = vec![false; count];
    places.iter().for_each(|place| flags[*place as usize] = true);
    flags
}
