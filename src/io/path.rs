//! Paths are plain text, as in Java: nothing in them is percent-decoded.

use crate::error::{Error, Result};

/// The scheme, if the path starts with one, as in `s3://bucket` or `file:/tmp`.
pub(crate) fn scheme(path: &str) -> Option<&str> {
    let (scheme, rest) = path.split_once(':')?;
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    (is_scheme && rest.starts_with('/')).then_some(scheme)
}

/// Splits into scheme, authority and the rest.
pub(crate) fn split(path: &str) -> (Option<&str>, &str, &str) {
    let Some(scheme) = scheme(path) else { return (None, "", path) };
    let rest = &path[scheme.len() + 1..];
    let Some(rest) = rest.strip_prefix("//") else { return (Some(scheme), "", rest) };
    let (authority, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (Some(scheme), authority, rest)
}

/// Of an authority without user information. The host keeps any brackets.
#[cfg(any(feature = "hive", feature = "hdfs", feature = "jdbc"))]
pub(crate) fn host_and_port(authority: &str, default_port: u16) -> Option<(&str, u16)> {
    let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (authority, default_port),
    };
    (!host.is_empty() && !host.contains(['/', '@', '?', '#', '\\'])).then_some((host, port))
}

/// Whether a host's name or address, with or without brackets, can only mean this machine.
#[cfg(any(feature = "rest", feature = "jdbc"))]
pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|it| it.is_loopback())
}

/// One spelling for each location: local paths are absolute and have no `file:`, schemes are in
/// lower case, and there are no empty, `.` or `..` components and no trailing slash.
pub(crate) fn normalize(path: &str) -> Result<String> {
    if path.trim().is_empty() {
        return Err(Error::invalid_argument("the path is empty"));
    }
    let (scheme, authority, rest) = split(path);
    let scheme = scheme.map(str::to_ascii_lowercase).filter(|scheme| scheme != "file");
    let mut normal = match &scheme {
        Some(scheme) => format!("{scheme}://{authority}"),
        None if matches!(authority, "" | "localhost") => String::new(),
        None => {
            return Err(Error::invalid_argument(format_args!(
                "'{}' names a host; write file:///absolute/path",
                printable(path)
            )));
        }
    };
    let base = if scheme.is_some() || rest.starts_with('/') { String::new() } else { cwd()? };
    let mut components = Vec::new();
    for component in base.split('/').chain(rest.split('/')) {
        match component {
            "" | "." => {}
            ".." => drop(components.pop()),
            name => components.push(name),
        }
    }
    normal.extend(components.iter().flat_map(|name| ["/", name]));
    Ok(if normal.is_empty() { "/".into() } else { normal })
}

fn cwd() -> Result<String> {
    (std::env::current_dir()?.into_os_string().into_string())
        .map_err(|_| Error::invalid_argument("the working directory's name is not UTF-8"))
}

pub(crate) fn join(directory: &str, name: &str) -> String {
    [directory.strip_suffix('/').unwrap_or(directory), name].join("/")
}

pub(crate) fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None => ".",
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a path is a directory or lies below it. Both are normalized. Schemes are ignored, since
/// `s3` and `s3a` are one.
pub(crate) fn is_within(inner: &str, directory: &str) -> bool {
    let ((_, host, inner), (_, outer_host, outer)) = (split(inner), split(directory));
    let rest = inner.strip_prefix(outer.trim_end_matches('/'));
    host == outer_host && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The path without a URI's user information and query, which may hold secrets.
pub(crate) fn printable(path: &str) -> String {
    match split(path) {
        (Some(scheme), authority, rest) if !authority.is_empty() => {
            let host = authority.rsplit('@').next().unwrap_or(authority);
            // In `s3a://key:secret@bucket`, the secret often has slashes.
            let is_cut_secret = !authority.contains(['@', '['])
                && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
            let location = match rest.split_once('@') {
                Some((_, location)) if is_cut_secret => location.to_owned(),
                _ => [host, rest].concat(),
            };
            format!("{scheme}://{}", location.split('?').next().unwrap_or_default())
        }
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_with_slashes_is_not_printed() {
        assert_eq!(super::printable("s3a://id:hu/sh/@lake/t"), "s3a://lake/t");
        for plain in ["hdfs://host:8020/p=a@b", "hdfs://[::1]/p=a@b", "s3://lake/p=a@b"] {
            assert_eq!(super::printable(plain), plain);
        }
    }
}
