//! Which of the library's files takes names from which.

use std::collections::{BTreeMap, BTreeSet};

use super::sources::library_code;

type Path = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    /// By the name that each brings into scope.
    uses: BTreeMap<String, Path>,
    /// The paths that it needs for itself, in `use` statements or in its code.
    needs: Vec<Path>,
}

/// For each file, named from `src/`, the others that define a name which it uses. A file that only
/// passes a name on stands between neither.
pub(crate) fn file_imports() -> BTreeMap<String, BTreeSet<String>> {
    let parse = |(file, code): (String, String)| (module_path(&file), Module::parse(file, &code));
    let modules: BTreeMap<Path, Module> = library_code().into_iter().map(parse).collect();
    let imports_of = |(own, module): (&Path, &Module)| {
        let homes = module.needs.iter().filter_map(|path| home_of(&modules, own, path));
        let others = homes.filter(|home| home != own).map(|home| modules[&home].file.clone());
        (module.file.clone(), others.collect())
    };
    modules.iter().map(imports_of).collect()
}

fn module_path(file: &str) -> Path {
    let parts = file.trim_end_matches(".rs").split('/');
    parts.filter(|part| !matches!(*part, "mod" | "lib")).map(String::from).collect()
}

impl Module {
    fn parse(file: String, code: &str) -> Self {
        let mut module = Self { file, ..Self::default() };
        let (mut passed_on, mut body) = (Vec::new(), String::new());
        let mut lines = code.lines().map(str::trim);
        while let Some(line) = lines.next() {
            let is_public = line.starts_with("pub");
            let item = if is_public { without_visibility(line) } else { line };
            if let Some(start) = item.strip_prefix("use ") {
                let mut tree = start.to_owned();
                while !tree.ends_with(';') {
                    tree += lines.next().unwrap();
                }
                for (name, path) in expand(&tree) {
                    module.uses.insert(name.clone(), path.clone());
                    if is_public { passed_on.push((name, path)) } else { module.needs.push(path) }
                }
            } else if !item.starts_with("mod ") {
                body.extend([line, "\n"]);
            }
        }
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_' && c != ':';
        let words: BTreeSet<&str> = body.split(is_separator).collect();
        let names: BTreeSet<&str> = words.iter().filter_map(|it| it.split(':').next()).collect();
        let used = passed_on.into_iter().filter(|(name, _)| names.contains(name.as_str()));
        module.needs.extend(used.map(|(_, path)| path));
        module.needs.extend(words.iter().filter(|word| word.contains("::")).map(|it| segments(it)));
        module
    }
}

fn without_visibility(line: &str) -> &str {
    let restricted = || line.split_once(") ").map(|(_, rest)| rest);
    line.strip_prefix("pub ").or_else(restricted).unwrap_or(line)
}

fn segments(path: &str) -> Path {
    let parts = path.split("::").map(str::trim);
    parts.filter(|part| !part.is_empty() && *part != "self").map(String::from).collect()
}

/// The paths of a tree such as `a::{b, c::{self, d as e}};`, each with the name that it gets.
fn expand(tree: &str) -> Vec<(String, Path)> {
    let (mut prefixes, mut found) = (Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', '}', ',', ';']) {
        let (text, end) = piece.split_at(piece.len() - 1);
        if end == "{" {
            prefixes.push(text);
        } else if !text.trim().is_empty() {
            let (text, alias) =
                text.split_once(" as ").map_or((text, None), |it| (it.0, Some(it.1)));
            let path = segments(&(prefixes.concat() + text));
            found.push((alias.unwrap_or(path.last().unwrap()).to_owned(), path));
        }
        if end == "}" {
            prefixes.pop();
        }
    }
    found
}

/// The module that defines the item. `None` for a module, and for what is local or another crate's.
fn home_of(modules: &BTreeMap<Path, Module>, from: &Path, path: &[String]) -> Option<Path> {
    let mut current = from.clone();
    for (place, name) in path.iter().enumerate() {
        let (rest, child) = (&path[place + 1..], [&current[..], &path[place..=place]].concat());
        let imported = modules[&current].uses.get(name).filter(|target| target.len() > 1);
        // A function may have the name of its module.
        let is_child = modules.contains_key(&child) && (imported.is_none() || !rest.is_empty());
        match (name.as_str(), imported) {
            ("crate", _) => current.clear(),
            ("super", _) => drop(current.pop()),
            _ if is_child => current = child,
            (_, Some(target)) if target[0] != *name || modules.contains_key(&child) => {
                return home_of(modules, &current, &[&target[..], rest].concat());
            }
            _ => return (place > 0).then_some(current),
        }
    }
    None
}
