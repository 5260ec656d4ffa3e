//! What `.ci/release` packs, installed by krew.

use std::{fs, path::Path};

use super::path_with;
use crate::fixtures::assert_contains;
use crate::support::{Scratch, command, program, run};

#[test]
fn the_release_archive_installs_with_kubectl_krew() {
    let folder = Scratch::new();
    let mut release = command(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/release"));
    release.args(["--binary", env!("CARGO_BIN_EXE_kubectl-queuelens")]);
    release.args(["--out", &folder.join("dist"), "https://downloads.invalid/"]);
    let written = run(&mut release).ok();
    let file = |suffix| written.lines().find(|path| path.ends_with(suffix)).unwrap();
    let (archive, manifest) = (file(".tar.gz"), file(".yaml"));
    let name = Path::new(archive).file_name().unwrap().display();
    let uri = format!("uri: https://downloads.invalid/{name}\n");
    assert_contains(&fs::read_to_string(manifest).unwrap(), &uri);

    let with_krew = |program: &Path, arguments: &[&str]| {
        let mut command = command(program);
        command.env("HOME", folder.path()).env_remove("KREW_ROOT");
        command.env("PATH", path_with(&folder.path().join(".krew/bin")));
        // Or it would ask GitHub for a newer krew.
        command.env("KREW_NO_UPGRADE_CHECK", "1");
        run(command.args(arguments))
    };
    let install = ["install", "--manifest", manifest, "--archive", archive];
    let installed = with_krew(&program("kubectl-krew"), &install);
    assert!(installed.status.success(), "{installed:#?}");

    let kubectl = program("kubectl");
    let story = with_krew(&kubectl, &["queuelens", "why", "--demo", "job/train-42"]).ok();
    assert_contains(&story, "WaitingForQuota");

    let caveat = installed
        .stderr
        .lines()
        .find_map(|line| line.split_once("ln -s "));
    let link = format!("ln -s {}", caveat.expect(&installed.stderr).1);
    with_krew(Path::new("sh"), &["-c", &link]).ok();
    let offered = with_krew(&kubectl, &["__complete", "queuelens", "wh"]).ok();
    assert!(offered.starts_with("why\t"), "{offered}");
}
