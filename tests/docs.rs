//! The manual's examples run, and its links lead somewhere.

mod support;

use std::path::{Path, PathBuf};

use support::{command, run};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = Path::new(ROOT)
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let paths = paths.chain([Path::new(ROOT).join("README.md")]);
    paths
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The lines of the code blocks that start with a command of ours.
fn examples() -> Vec<String> {
    let in_page = |(_, text): (_, String)| {
        let blocks = text.split("```").skip(1).step_by(2);
        let lines = blocks
            .flat_map(str::lines)
            .map(|line| line.trim_start_matches("$ "));
        lines
            .filter(|line| line.starts_with("queuelens "))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    pages().into_iter().flat_map(in_page).collect()
}

/// Runs a line in a shell in which `queuelens` is the program, with these arguments added.
fn shell(line: &str, added: &str) -> support::Output {
    let program = env!("CARGO_BIN_EXE_queuelens");
    let script = format!("queuelens() {{ '{program}' \"$@\" {added}; }}\n{line}");
    run(command("bash").args(["-c", &script]).current_dir(ROOT))
}

#[test]
fn every_example_has_flags_that_exist() {
    let examples = examples();
    assert!(examples.len() > 15);
    for line in examples {
        assert!(shell(&line, "--help").ok().contains("Usage:"), "{line}");
    }
}

#[test]
fn every_example_on_the_demo_answers() {
    let ends = |line: &String| {
        !["serve", "dashboard", "--watch"]
            .iter()
            .any(|word| line.contains(word))
    };
    let examples: Vec<_> = examples()
        .into_iter()
        .filter(|line| line.contains("--demo"))
        .filter(ends)
        .collect();
    assert!(examples.len() > 4);
    for line in examples {
        assert_ne!(shell(&line, "").ok(), "", "{line}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (page, text) in pages() {
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{link} in {}", page.display());
            if !fragment.is_empty() {
                let text = std::fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|heading| anchor(heading) == fragment),
                    "{link} in {}",
                    page.display()
                );
            }
        }
    }
}
