//! Time zones by the names that Java gives them.

use arrow_array::timezone::Tz;

/// `ZoneId.SHORT_IDS`, without those that the time zone database has itself.
const SHORT_IDS: [(&str, &str); 25] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// A region, a short id such as `PST`, or an offset as in `+08:00` and `GMT+8`.
pub(crate) fn java_zone(id: &str) -> Option<Tz> {
    let rest = ["UTC", "GMT", "UT"].iter().find_map(|prefix| id.strip_prefix(prefix));
    let id = rest.filter(|rest| rest.starts_with(['+', '-'])).unwrap_or(id);
    match (id, id.as_bytes()) {
        ("Z" | "UT", _) => "UTC".parse().ok(),
        (_, [b'+' | b'-', _] | [b'+' | b'-', _, b':', _, _]) => {
            [&id[..1], &id[1..]].join("0").parse().ok()
        }
        _ => SHORT_IDS
            .iter()
            .find(|(short, _)| *short == id)
            .map_or(id, |(_, region)| region)
            .parse()
            .ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_javas_spellings_names_a_zone() {
        let others = ["EST", "MST", "HST", "Z", "UT", "GMT+8", "GMT-3:30", "UTC+05:45", "+08:00"];
        for id in SHORT_IDS.map(|(id, _)| id).into_iter().chain(others) {
            assert!(java_zone(id).is_some(), "{id}");
        }
        assert!(java_zone("Mars/Olympus").is_none());
    }
}
