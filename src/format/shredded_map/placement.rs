//! Chooses the value column of each entry of a shredded map, by Java's policies.

use crate::options::ColumnPlacement;

pub(super) struct Placer {
    policy: ColumnPlacement,
    /// For each column, the key that it held last, and in which row.
    residents: Vec<Option<(usize, u64)>>,
    /// By key: the column of which it is the resident.
    homes: Vec<Option<usize>>,
    row: u64,
}

impl Placer {
    pub(super) fn new(policy: ColumnPlacement, columns: usize) -> Self {
        Self { policy, residents: vec![None; columns], homes: Vec::new(), row: 0 }
    }

    /// Gives a column to as many of a row's keys as there is room for. The keys are distinct
    /// numbers, which are handed out from 0.
    pub(super) fn place(&mut self, keys: &[usize]) -> Vec<Option<usize>> {
        let mut order: Vec<usize> = (0..keys.len()).collect();
        if self.policy != ColumnPlacement::Plain {
            order.sort_unstable_by_key(|entry| keys[*entry]);
        }
        let mut placed = vec![None; keys.len()];
        let free = match self.policy {
            ColumnPlacement::Lru => self.keep_residents(keys, &mut placed),
            _ => (0..self.residents.len()).collect(),
        };
        order.retain(|entry| placed[*entry].is_none());
        for (entry, column) in order.into_iter().zip(free) {
            placed[entry] = Some(column);
            if self.policy == ColumnPlacement::Lru {
                if let Some((evicted, _)) = self.residents[column].replace((keys[entry], self.row))
                {
                    self.homes[evicted] = None;
                }
                self.homes[keys[entry]] = Some(column);
            }
        }
        placed
    }

    /// Gives the other columns if some key needs one, those unused for longest first.
    fn keep_residents(&mut self, keys: &[usize], placed: &mut [Option<usize>]) -> Vec<usize> {
        self.row += 1;
        for (key, placed) in keys.iter().zip(&mut *placed) {
            if *key >= self.homes.len() {
                self.homes.resize(key + 1, None);
            }
            *placed = self.homes[*key];
            placed.iter().for_each(|column| self.residents[*column] = Some((*key, self.row)));
        }
        if !placed.contains(&None) {
            return Vec::new();
        }
        let last_use = |column: &usize| self.residents[*column].map_or(0, |(_, row)| row);
        let mut free: Vec<usize> = (0..self.residents.len()).collect();
        free.retain(|column| last_use(column) < self.row);
        free.sort_by_key(last_use);
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_policy_places_keys_as_its_name_says() {
        let rows: [&[usize]; 4] = [&[1, 0], &[1], &[2, 1], &[3, 0, 1]];
        let placed = |policy| {
            let mut placer = Placer::new(policy, 2);
            let digit = |column: Option<usize>| column.map_or("-".to_owned(), |it| it.to_string());
            rows.map(|keys| placer.place(keys).into_iter().map(digit).collect::<String>())
        };
        assert_eq!(placed(ColumnPlacement::Plain), ["01", "0", "01", "01-"]);
        assert_eq!(placed(ColumnPlacement::Sequential), ["10", "0", "10", "-01"]);
        assert_eq!(placed(ColumnPlacement::Lru), ["10", "1", "01", "-01"]);
    }
}
