//! Data flows to the right, and imports point to the left, as `docs/architecture.md` draws it.

use std::{collections::BTreeSet, path::Path};

/// Each top-level module, and those that it may import besides all that they may.
const IMPORTS: [(&str, &[&str]); 18] = [
    ("model", &[]),
    ("apiserver", &[]),
    ("source", &["model"]),
    ("jobs", &["model"]),
    ("queue", &["model"]),
    ("placement", &["model"]),
    ("admission", &["queue", "placement"]),
    ("forecast", &["admission"]),
    ("explain", &["forecast"]),
    ("trainjob", &["explain", "jobs"]),
    ("sql", &["placement"]),
    ("scheduler", &["placement", "source"]),
    ("store", &["trainjob"]),
    ("demo", &["store"]),
    ("api", &["store", "apiserver", "source"]),
    ("dashboard", &["api"]),
    ("app", &["dashboard", "demo"]),
    ("cli", &["app", "sql", "scheduler"]),
];

fn may_import(module: &str, other: &str) -> bool {
    let (_, below) = IMPORTS
        .iter()
        .find(|(name, _)| *name == module)
        .expect(module);
    module == other || below.iter().any(|below| may_import(below, other))
}

/// The first segment of each path that follows `crate::`, in a group or alone.
fn imports(source: &str) -> BTreeSet<&str> {
    fn first_word(text: &str) -> Option<&str> {
        let mut words = text
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().filter(|word| !word.is_empty())
    }
    let mut found = BTreeSet::new();
    for rest in source.split("crate::").skip(1) {
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            match c {
                '{' => depth += 1,
                '}' => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            }
            if depth == 1 && matches!(c, '{' | ',') {
                found.extend(first_word(&rest[at + 1..]));
            }
        }
        found.extend(first_word(rest));
    }
    found
}

#[test]
fn finds_imports_alone_and_in_groups() {
    let source = "use crate::{a::{x, y}, b};\nfn f() { crate::c::g({1}, 2) }";
    assert_eq!(imports(source), ["a", "b", "c"].into());
}

#[test]
fn imports_point_to_the_left() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in walkdir::WalkDir::new(&src).min_depth(2) {
        let path = file.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = path.strip_prefix(&src).unwrap();
        let module = relative.iter().next().unwrap().to_str().unwrap();
        let source = std::fs::read_to_string(&path).unwrap();
        let code = source
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        for other in imports(&code.collect::<Vec<_>>().join("\n")) {
            if !may_import(module, other) {
                wrong.push(format!("{} imports {other}", relative.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
