//! Finds fields in a file that may spell their names in another letter case.

use ahash::AHashMap;

use crate::error::{Error, Result};
use crate::options::FormatOptions;

#[derive(Clone, Copy, Debug)]
pub(crate) enum NameMatch {
    /// Or else in lower case, as Hive writes all names.
    Exact,
    AnyCase,
}

impl NameMatch {
    pub(crate) fn of(options: &FormatOptions) -> Self {
        if options.case_sensitive { Self::Exact } else { Self::AnyCase }
    }

    /// Where each wanted name is among the stored ones. No two get the same place.
    pub(crate) fn places<'a>(
        self,
        wanted: impl IntoIterator<Item = &'a str>,
        stored: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<Option<usize>>> {
        let (wanted, stored) = (Vec::from_iter(wanted), Vec::from_iter(stored));
        let exact: AHashMap<_, _> = stored.iter().copied().zip(0..stored.len()).rev().collect();
        let mut places: Vec<_> = wanted.iter().map(|name| exact.get(name).copied()).collect();
        let mut is_taken = vec![false; stored.len()];
        places.iter().flatten().for_each(|place| is_taken[*place] = true);

        let mut by_lower_case = AHashMap::<String, Vec<usize>>::new();
        if let Self::AnyCase = self {
            for (place, name) in stored.iter().enumerate() {
                by_lower_case.entry(name.to_lowercase()).or_default().push(place);
            }
        }
        for (name, place) in wanted.iter().zip(&mut places) {
            let lower = name.to_lowercase();
            let similar = match by_lower_case.get(&lower).map(Vec::as_slice) {
                Some(&[first, second, ..]) => {
                    let (first, second) = (stored[first], stored[second]);
                    return Err(Error::invalid_argument(format_args!(
                        "with 'case-sensitive'='false', '{name}' may be '{first}' or '{second}'"
                    )));
                }
                Some(&[only]) => Some(only),
                _ => exact.get(&*lower).copied(),
            };
            if place.is_none() {
                *place = similar.filter(|at| !std::mem::replace(&mut is_taken[*at], true));
            }
        }
        Ok(places)
    }
}

#[cfg(test)]
mod tests {
    use super::NameMatch::{AnyCase, Exact};

    #[test]
    fn an_exact_name_goes_first_and_no_field_is_read_twice() {
        let (wanted, stored) = (["Id", "id", "Name", "été"], ["name", "id", "ÉTÉ"]);
        assert_eq!(Exact.places(wanted, stored).unwrap(), [None, Some(1), Some(0), None]);
        assert_eq!(AnyCase.places(wanted, stored).unwrap(), [None, Some(1), Some(0), Some(2)]);
        assert!(AnyCase.places(["a"], ["a", "A"]).is_err());
    }
}
