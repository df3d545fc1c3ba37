//! Hadoop's settings, as Java Paimon gathers them, and who we are to Hadoop's services.

use super::RawOptions;
use crate::error::{Error, Result, ResultExt};
use crate::io::{Login, path};

/// Hadoop's own limit on the variables in one value.
const MOST_SUBSTITUTIONS: usize = 20;
const MOST_INCLUDE_LEVELS: usize = 8;

/// A blank one counts as none.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl RawOptions {
    /// From the site files that the environment and these options name, and from `hadoop.<key>`.
    pub(crate) fn hadoop_settings(&self) -> Result<Self> {
        let loaders = [("all", (true, true)), ("env", (true, false)), ("option", (false, true))];
        let (from_environment, from_option) =
            self.choice("hadoop-conf-loader", &loaders)?.unwrap_or((true, true));
        let mut directories = Vec::new();
        if from_environment {
            if let Some(home) = variable("HADOOP_HOME") {
                directories.extend(["conf", "etc/hadoop"].map(|below| path::join(&home, below)));
            }
            directories.extend(variable("HADOOP_CONF_DIR"));
        }
        if from_option && let Some(named) = self.filled("hadoop-conf-dir") {
            let directory = path::normalize(named)?;
            if !std::path::Path::new(&directory).is_dir() {
                return Err(self.refuse("hadoop-conf-dir", "a local directory"));
            }
            directories.push(directory);
        }
        let mut settings = Self::default();
        for directory in directories {
            for name in ["core-site.xml", "hdfs-site.xml"] {
                let file = path::join(directory.trim(), name);
                if std::path::Path::new(&file).exists() {
                    settings = settings.overlaid_with(&site_file(&file)?);
                }
            }
        }
        let given =
            self.iter().filter_map(|(key, it)| Some((key.strip_prefix("hadoop.")?, it.trim())));
        Ok(settings.overlaid_with(&given.collect()).with_variables_replaced())
    }

    /// Of Hadoop's settings.
    pub(crate) fn default_file_system(&self) -> Option<&str> {
        self.filled(self.first_set("fs.defaultFS", &["fs.default.name"]))
    }

    pub(crate) fn kerberos_login(&self) -> Result<Login> {
        let principal_key =
            self.first_set("security.kerberos.login.principal", &["security.principal"]);
        let keytab_key = self.first_set("security.kerberos.login.keytab", &["security.keytab"]);
        let principal = self.filled(principal_key).map(str::to_owned);
        let keytab = self.filled(keytab_key).map(path::normalize).transpose()?;
        match &keytab {
            Some(_) if principal.is_none() => {
                Err(self.refuse(principal_key, "the principal of the keytab"))
            }
            Some(file) if std::fs::File::open(file).is_err() => {
                Err(self.refuse(keytab_key, "a local file that can be read"))
            }
            None if !self.value_or("security.kerberos.login.use-ticket-cache", true)? => {
                Err(self.refuse(keytab_key, "a keytab, since the ticket cache is not to be used"))
            }
            _ => Ok(Login { principal, keytab }),
        }
    }

    /// `${name}` stands for another setting, and `${env.NAME}` for a variable.
    fn with_variables_replaced(&self) -> Self {
        let replace_first = |text: &String| {
            let (before, rest) = text.split_once("${")?;
            let (name, after) = rest.split_once('}')?;
            let value = name.strip_prefix("env.").map_or(self.get(name).cloned(), variable)?;
            Some([before, &value, after].concat())
        };
        let replaced = |text: &String| {
            let steps = std::iter::successors(Some(text.clone()), replace_first);
            steps.take(MOST_SUBSTITUTIONS + 1).last().unwrap_or_default()
        };
        self.iter().map(|(key, value)| (key, replaced(value))).collect()
    }
}

/// The names and values of its `<property>` elements. A blank value counts as none.
pub(crate) fn site_file(file: &str) -> Result<RawOptions> {
    let xml = with_includes(file, MOST_INCLUDE_LEVELS)?;
    let content = |property: &str, tag: &str| {
        let (_, rest) = property.split_once(&format!("<{tag}>"))?;
        let text = rest.split_once(&format!("</{tag}>"))?.0.trim();
        let verbatim = text.strip_prefix("<![CDATA[").and_then(|text| text.strip_suffix("]]>"));
        let entities =
            [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
        let unescape = |text: String, (entity, plain): &(&str, &str)| text.replace(entity, plain);
        Some(verbatim.map_or_else(|| entities.iter().fold(text.to_owned(), unescape), Into::into))
    };
    let properties = xml.split("</property>");
    let pairs = properties.filter_map(|it| content(it, "name").zip(content(it, "value")));
    Ok(pairs.filter(|(_, value)| !value.is_empty()).collect())
}

/// The text of a site file without its comments, and with that of each file that it includes.
fn with_includes(file: &str, levels: usize) -> Result<String> {
    let xml = std::fs::read(file).map_err(Error::invalid_argument);
    let xml = xml.context(|| path::printable(file))?;
    let xml = String::from_utf8_lossy(&xml);
    let mut pieces = xml.split("<!--");
    let start = pieces.next().unwrap_or_default();
    let after_comments = pieces.filter_map(|piece| Some(piece.split_once("-->")?.1));
    let xml: String = [start].into_iter().chain(after_comments).collect();

    let (mut whole, mut rest) = (String::new(), &*xml);
    while let Some((before, include)) = rest.split_once("<xi:include") {
        let (attributes, after) = include.split_once('>').unwrap_or((include, ""));
        let (inner, after) = match attributes.ends_with('/') {
            true => ("", after),
            false => after.split_once("</xi:include>").unwrap_or((after, "")),
        };
        let href = attributes.split_once("href").and_then(|(_, it)| it.split(['"', '\'']).nth(1));
        let Some(href) = href.filter(|_| levels > 0) else {
            return Err(Error::invalid_argument(format_args!(
                "{}: an include has no href, or they go on for over {MOST_INCLUDE_LEVELS} levels",
                path::printable(file)
            )));
        };
        let included = match href.starts_with('/') || path::scheme(href).is_some() {
            true => path::normalize(href)?,
            false => path::join(path::parent(file), href),
        };
        whole.push_str(before);
        if inner.contains("<xi:fallback") && !std::path::Path::new(&included).exists() {
            whole.push_str(inner);
        } else {
            whole.push_str(&with_includes(&included, levels - 1)?);
        }
        rest = after;
    }
    Ok(whole + rest)
}

/// As Hadoop chooses it without Kerberos.
pub(crate) fn hadoop_user() -> String {
    variable("HADOOP_USER_NAME").unwrap_or_else(crate::runtime::process_user)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn included_settings_count_in_their_place() {
        let directory = tempfile::TempDir::new().unwrap();
        let write = |name: &str, xml: &str| {
            let file = path::join(directory.path().to_str().unwrap(), name);
            std::fs::write(&file, xml).unwrap();
            file
        };
        let set =
            |name, value| format!("<property><name>{name}</name><value>{value}</value></property>");
        write("more.xml", &(set("a", 2) + &set("b", 2)));
        let optional = format!(
            "<xi:include href='none.xml'><xi:fallback>{}</xi:fallback></xi:include>",
            set("c", 4)
        );
        let site =
            [&set("a", 1), r#"<xi:include href="more.xml"/>"#, &set("b", 3), &optional].concat();
        let expected: RawOptions = [("a", "2"), ("b", "3"), ("c", "4")].into_iter().collect();
        assert_eq!(*site_file(&write("site.xml", &site)).unwrap(), *expected);
        for href in ["none.xml", "bad.xml"] {
            assert!(site_file(&write("bad.xml", &format!("<xi:include href='{href}'/>"))).is_err());
        }
    }
}
