//! `list`, `queues`, `cohorts` and `why`.

use std::process::Command;

use serde_json::Value;

use crate::{
    live::{job, two_teams},
    support::{Output, Process, Scratch, Server, objects::*, queuelens, run},
};

fn command(args: &[&str]) -> Output {
    let jobs = [
        job("b", "running", 0)
            .gpus(6)
            .admitted("gpus", 60)
            .owned_by_job("old"),
        job("b", "first", 60).gpus(4).owned_by_job("twin"),
        job("a", "job-train-42-1a2b3", 120)
            .gpus(8)
            .owned_by_job("train-42")
            .label("team", "x"),
        job("a", "third", 3660).gpus(4).owned_by_job("twin"),
        workload("a", "odd", "\u{1b}[2Jtypo").created(0),
    ];
    let folder = Scratch::new();
    let dump = folder.write("dump.json", list(two_teams(8).into_iter().chain(jobs)));
    run(queuelens().args(args).args(["--from", &dump]))
}

/// The words of each line.
fn cells(text: &str) -> Vec<String> {
    text.lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn list_prints_a_table_in_queue_order() {
    let table = cells(&command(&["list", "-n", "a", "-l", "team=x"]).ok());
    assert_eq!(
        table[0],
        "NAME JOB LOCALQUEUE CLUSTERQUEUE POSITION REASON START AGE"
    );
    assert!(
        table[1].starts_with("job-train-42-1a2b3 job/train-42 main gpus 1 WaitingForQuota unknown")
            && table[1].ends_with(" 59m")
    );
    assert_eq!(table.len(), 2);
    assert!(cells(&command(&["list"]).ok())[1].starts_with("b first "));

    let yaml =
        serde_saphyr::from_str(&command(&["list", "-o", "yaml", "-c", "gpus"]).ok()).unwrap();
    assert_eq!(names(&yaml), ["first", "job-train-42-1a2b3", "third"]);
    let empty = command(&["list", "-n", "nowhere"]);
    assert_eq!(
        (&*empty.stdout, &*empty.stderr),
        ("", "No waiting workloads found in namespace nowhere.\n")
    );
}

#[test]
fn queues_prints_totals() {
    assert_eq!(
        cells(&command(&["queues"]).ok())[1],
        "gpus <none> 6/8 nvidia.com/gpu 3 1 16 GPUs 1h true"
    );
    assert_eq!(
        cells(&command(&["queues", "-n", "b"]).ok())[1],
        "main gpus 1 1 4 GPUs 1h true"
    );
}

#[test]
fn list_all_adds_what_runs() {
    let text = command(&["list", "--all", "-n", "b"]).ok();
    let (waiting, running) = text.split_once("\n\n").unwrap();
    assert!(
        waiting.contains("first") && !waiting.contains("old"),
        "{text}"
    );
    assert!(
        running.contains("old") && !running.contains("first"),
        "{text}"
    );
    let list = command(&["list", "--all", "-n", "b", "-o", "json"]).json();
    assert_eq!(names(&list), ["first", "running"]);
    assert_eq!(list["items"][1]["kind"], "RunningWorkload");
}

#[test]
fn queues_tells_one_queue_in_full() {
    for (name, lines) in [
        ("gpus", ["ClusterQueue gpus: Active", "Pending 3 workloads"]),
        (
            "b/main",
            ["LocalQueue b/main: Active", "Pending 1 workload"],
        ),
    ] {
        let page = cells(&command(&["queues", name]).ok());
        let shared = [
            "h100 nvidia.com/gpu 8 6 0 0 0 2 8",
            "b/running 0 h100 6 GPUs 1h",
        ];
        for line in lines.into_iter().chain(shared) {
            assert!(
                page.iter().any(|found| found == line),
                "{line} in {page:#?}"
            );
        }
    }
    let document = command(&["queues", "main", "-n", "a", "-o", "json"]).json();
    assert_eq!(document["status"]["pendingWorkloads"], 2);
}

#[test]
fn cohorts_and_sql_tell_who_borrows_from_whom() {
    let member = |name, gpus| cluster_queue(name, gpus).with("/spec/cohortName", "lab");
    let objects = [
        flavor(FLAVOR),
        member("poor", 2),
        member("rich", 8),
        local_queue("a", "main", "poor"),
        job("a", "big", 0).gpus(6).admitted("poor", 60),
    ];
    let folder = Scratch::new();
    let dump = folder.write("dump.json", list(objects));
    let rows = |args: &[&str]| {
        cells(&run(queuelens().args(args).args(["--from", &dump])).ok()).split_off(1)
    };
    assert_eq!(
        rows(&["cohorts", "lab"]),
        [
            "lab poor ClusterQueue 1 <none> h100 nvidia.com/gpu 2 6 4 0",
            "lab rich ClusterQueue 1 <none> h100 nvidia.com/gpu 8 0 0 4",
            "lab (total) h100 nvidia.com/gpu 10 6 0 0",
        ]
    );
    assert_eq!(rows(&["cohorts"]), rows(&["cohorts", "lab"]));
    assert_eq!(
        rows(&[
            "sql",
            "select * from queue_quota where resource like '%gpu' order by 1"
        ]),
        [
            "poor lab h100 nvidia.com/gpu 2 6 4 0 0 4 10",
            "rich lab h100 nvidia.com/gpu 8 0 0 4 0 4 10",
        ]
    );
    let query = "select workload_name, cluster_queue, borrowing, flavor, amount from running_workloads \
                 join running_workload_resources using (workload_name) where resource = 'cpu'";
    assert_eq!(rows(&["sql", query]), ["a/big poor 1 h100 8000"]);
}

#[test]
fn why_tells_the_whole_story_by_any_name() {
    let story = command(&["why", "job/train-42"]).ok();
    for line in [
        "a/job-train-42-1a2b3 (job/train-42): WaitingForQuota",
        "Position 2nd of 3 in ClusterQueue gpus, 1st of 2 in LocalQueue main",
        "nvidia.com/gpu 8 2 8 6 short",
        "1st b/first 0 4 GPUs WaitingForQuota",
        "b/running h100 6 GPUs 1h",
        "- asking for 2 nvidia.com/gpu would start it now",
    ] {
        assert!(
            cells(&story).iter().any(|found| found == line),
            "{line} in\n{story}"
        );
    }
    for name in [
        "train-42",
        "jobs.batch/train-42",
        "job-train-42-1a2b3",
        "workload/job-train-42-1a2b3",
        "a/job-train-42-1a2b3",
        "a/train-42",
        "a/Job/train-42",
    ] {
        assert_eq!(command(&["why", name]).ok(), story);
    }
    assert_eq!(command(&["why", "job", "train-42"]).ok(), story);
    assert_eq!(
        command(&["why", "third", "-o", "json"]).json()["status"]["positionInClusterQueue"],
        2
    );
    assert!(
        command(&["why", "job/old"])
            .ok()
            .starts_with("b/running (job/old): Admitted")
    );
}

#[test]
fn exit_codes_tell_failures_apart() {
    for (args, code, cause) in [
        (&["why", "absent"][..], 3, "the files hold no absent"),
        (
            &["why", "pod/train-42"],
            3,
            "did you mean job/train-42 -n a?",
        ),
        (
            &["why", "trian-42", "-n", "a"],
            3,
            "did you mean job/train-42?",
        ),
        (&["why", "old", "-n", "a"], 3, "job/old -n b"),
        (&["why", "a//b"], 2, "is not NAME"),
        (&["list", "-c", "gpu"], 3, "did you mean ClusterQueue gpus?"),
        (&["list", "-q", "mian"], 3, "did you mean LocalQueue main?"),
        (
            &["list", "--field-selector", "status.reason=Waiting"],
            2,
            "Waiting",
        ),
        (&["queues", "gpu"], 3, "did you mean ClusterQueue gpus?"),
        (&["queues", "main"], 2, "b/main"),
        (&["cohorts", "absent"], 3, "no cohort absent"),
        (&["why", "job/twin"], 2, "workload/third -n a"),
        (&["list", "-l", "a b"], 2, "label selector"),
        (&["list", "--demo"], 2, "only one source"),
        (&["list", "--kueue-config", "absent.yaml"], 1, "absent.yaml"),
    ] {
        let output = command(args);
        assert_eq!(output.status.code(), Some(code), "{args:?}");
        assert!(output.stderr.contains(cause), "{}", output.stderr);
    }
}

#[test]
fn no_escape_sequence_reaches_a_pipe_or_comes_from_an_object() {
    for args in [&["list", "-o", "wide"][..], &["why", "odd"]] {
        let text = command(args).ok();
        assert!(
            text.contains(r"\u{1b}[2Jtypo") && !text.contains('\u{1b}'),
            "{text}"
        );
    }
}

#[test]
fn no_json_or_yaml_carries_a_terminal_escape() {
    // The encoders escape the first kind themselves, and YAML puts lines of text in a block.
    for text in [
        "a\u{1b}[2J\u{7f}\u{9b}2J",
        "a\u{202e}b\u{2066}",
        "a\u{202e}\nb\n",
    ] {
        let pod = object("v1", "Pod", text).in_namespace("a");
        let odd = job("a", "odd", 0).label(text, text).owned_by_job(text);
        let objects = [
            object("v1", "Node", "node"),
            pod.with("/spec/schedulerName", "dcm-scheduler"),
            local_queue("a", text, "gpus"),
            odd,
        ];
        let folder = Scratch::new();
        let dump = folder.write("dump.json", list(two_teams(8).into_iter().chain(objects)));
        for words in ["plan", "list", "list --all", "queues --local", "why odd"] {
            for format in ["json", "yaml"] {
                let mut command = queuelens();
                // Or the styles' filter would drop the escapes, as it does not on a terminal.
                command.env("CLICOLOR_FORCE", "1").args(words.split(' '));
                let output = run(command.args(["-o", format, "--from", &dump])).ok();
                let steers = |c: char| c != '\n' && (c.is_control() || !c.is_ascii());
                assert!(!output.contains(steers), "{words}: {output:?}");
                assert!(output.contains(r"a\"), "{words}: {output:?}");
                let parsed: Value = serde_saphyr::from_str(&output).unwrap();
                let is_exact = parsed
                    .to_string()
                    .contains(Value::from(text).to_string().trim_matches('"'));
                assert!(is_exact || format == "yaml", "{words}: {output:?}");
            }
        }
    }
}

#[test]
fn queues_and_cohorts_sort_and_drop_their_headers() {
    let demo = |words: &str| run(queuelens().args(words.split(' ')).arg("--demo")).ok();
    let rows = cells(&demo(
        "queues --no-headers --sort-by=.status.pendingWorkloads",
    ));
    assert!(rows.last().unwrap().starts_with("research "), "{rows:?}");
    assert!(demo("cohorts --no-headers --sort-by=.metadata.name").starts_with("lab "));
    assert_eq!(demo("cohorts -o name"), "cohortsummary.queuelens.dev/lab\n");
}

#[test]
fn a_watched_demo_keeps_moving() {
    let watcher = Process::spawn(queuelens().args(["queues", "--demo", "--watch"]));
    crate::support::eventually("a second table", || {
        watcher.stdout().matches("PENDING").count() > 1
    });
}

#[test]
fn metrics_count_a_job_whose_queue_does_not_exist() {
    let server = Server::from_objects(two_teams(0).into_iter().chain([workload("a", "x", "typo")]));
    let series = r#"queuelens_waiting_workloads{cluster_queue="",reason="Misconfigured"} 1"#;
    assert!(server.http.get("/metrics").text().contains(series));
}

#[test]
fn the_demo_prints_a_path_that_answers() {
    let server = Server::demo();
    let welcome = crate::support::eventually("the welcome", || {
        server
            .process
            .stdout()
            .split('\'')
            .nth(1)
            .map(str::to_owned)
    });
    assert_eq!(names(&server.http.get(&welcome).ok()).len(), 3);
    assert!(
        server
            .http
            .get("/metrics")
            .text()
            .contains("queuelens_pending_workloads{cluster_queue=\"research\"}")
    );
}

#[test]
fn the_bash_completion_is_a_script_that_knows_the_commands() {
    let script = run(queuelens().args(["completion", "bash"])).ok();
    let complete = "COMP_WORDS=(queuelens wh); COMP_CWORD=1; _queuelens queuelens wh queuelens; echo $COMPREPLY";
    let folder = Scratch::new();
    assert_eq!(
        run(Command::new("bash").arg(folder.write("try.sh", format!("{script}\n{complete}")))).ok(),
        "why\n"
    );
}
