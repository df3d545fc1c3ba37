//! Links lead somewhere, and every page can be found.

use std::fs;
use std::path::{Path, PathBuf};

use crate::tests::support::sources::{files_below, root};

fn pages() -> Vec<PathBuf> {
    let mut pages = files_below(root().join("docs"));
    pages.retain(|file| file.extension().is_some_and(|suffix| suffix == "md"));
    pages
}

/// A page without its listings.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn links(text: &str) -> Vec<&str> {
    let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    targets.filter(|target| !target.contains("://")).collect()
}

/// As GitHub makes them from headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = prose(page);
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    headings.map(anchor).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor))
}

#[test]
fn links_and_anchors_resolve() {
    let readme = root().join("README.md");
    assert!(resolves(&readme, "docs/reference/options.md#s3-and-oss"));
    assert!(
        !resolves(&readme, "docs/reference/options.md#nowhere") && !resolves(&readme, "nowhere.md")
    );
    let mut broken = Vec::new();
    for page in pages().iter().chain([&readme]) {
        let text = prose(page);
        let dead = links(&text).into_iter().filter(|link| !resolves(page, link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = prose(&root().join("README.md"));
    let listed = links(readme.split_once("## Manual").unwrap().1);
    let mut missing = pages();
    missing.retain(|page| !listed.iter().any(|link| root().join(link) == *page));
    assert!(missing.is_empty(), "{missing:#?}");
}
