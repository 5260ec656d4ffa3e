//! `--from`: dumps and manifests as people save and write them.

use serde_json::Value;

use crate::{
    live::{job, two_teams},
    support::{Output, Scratch, objects::*, queuelens, run, run_with_input},
};

const MANIFEST: &str = "\
# Written by hand.
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: gpus}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors: [{name: any, resources: [{name: cpu, nominalQuota: 1.5}]}]
---
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata:
  name: any
  labels:
spec:
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: main}
spec: {clusterQueue: gpus}
---
apiVersion: example.com/v1
kind: Workload
metadata: {name: unrelated}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata: {name: zebra, creationTimestamp: null}
spec:
  queueName: main
  podSets: &pods
  - count: 2
    template: {spec: {containers: [{resources: {limits: {cpu: 0.1}}}]}}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata: {name: ant}
spec: {queueName: main}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata: {name: urgent}
spec: {queueName: main, priorityClassName: high}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: WorkloadPriorityClass
metadata: {name: high}
value: 1000
---
";

fn list_from(path: &str) -> Output {
    run(queuelens().args(["list", "-o", "json", "--from", path]))
}

fn list_piped(input: impl AsRef<[u8]>) -> Output {
    run_with_input(
        queuelens().args(["list", "-o", "json", "--from", "-"]),
        input,
    )
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{MANIFEST}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        MANIFEST.into(),
        MANIFEST.replace('\n', "\r\n").into(),
        format!("\u{feff}{MANIFEST}").into(),
        utf16,
    ] {
        let output = list_piped(saved);
        assert_eq!(output.stderr, "");
        let list = output.json();
        assert_eq!(names(&list), ["urgent", "zebra", "ant"]);
        assert_eq!(list["items"][0]["status"]["priority"], 1000);
        assert_eq!(list["items"][1]["metadata"]["namespace"], "default");
        assert_eq!(list["items"][1]["status"]["requests"]["cpu"], "200m");
    }
}

#[test]
fn every_form_of_a_dump_gives_the_same_order() {
    let objects: Vec<_> = two_teams(0)
        .into_iter()
        .chain([job("a", "late", 2), job("b", "early", 1)])
        .collect();
    let whole: Value = serde_json::from_str(&list(objects.clone())).unwrap();
    let lines: Vec<_> = objects.iter().map(Value::to_string).collect();
    for saved in [
        format!("\u{feff}{whole:#}").replace('\n', "\r\n"),
        serde_saphyr::to_string(&whole).unwrap(),
        lines.join("\n"),
        whole["items"].to_string(),
        format!("[{whole},{whole}]"),
    ] {
        assert_eq!(
            names(&list_piped(&saved).json()),
            ["early", "late"],
            "{saved}"
        );
    }

    let folder = Scratch::new();
    std::fs::create_dir_all(folder.join("deep/.git")).unwrap();
    folder.write("queues.JSON", list(two_teams(0)));
    folder.write("deep/jobs.yml", lines[lines.len() - 2..].join("\n---\n"));
    folder.write("deep/empty.yaml", "");
    folder.write("deep/.git/junk.json", "{");
    folder.write("README.md", "{");
    assert_eq!(
        names(&list_from(&folder.join("")).json()),
        ["early", "late"]
    );
}

#[test]
fn a_broken_file_is_named_with_its_position_and_cause() {
    let folder = Scratch::new();
    for (name, text, cause) in [
        (
            "cut.json",
            "{\"items\": [\n{\"kind\": ",
            "EOF while parsing a value at line 2 column 9",
        ),
        (
            "tab.yaml",
            "kind: List\nitems:\n  - a: [1\nb: 2\n",
            "line 4",
        ),
        (
            "text.yaml",
            "No resources found\n",
            "expected a Kubernetes object or list",
        ),
    ] {
        let error = list_from(&folder.write(name, text)).failure();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
    assert!(
        list_from(&folder.join("absent.json"))
            .failure()
            .contains("absent.json: No such file")
    );
}

#[test]
fn in_a_folder_only_a_broken_file_of_ours_is_an_error() {
    let folder = Scratch::new();
    folder.write("queues.yaml", MANIFEST);
    let chart = folder.write("chart.yaml", "name: {{ .Values.name }}\n{{- end }}\n");
    let output = list_from(&folder.join(""));
    assert!(
        output.stderr.contains("skipping") && output.stderr.contains("chart.yaml"),
        "{}",
        output.stderr
    );
    assert_eq!(names(&output.json()).len(), 3);
    assert!(list_from(&chart).failure().contains("chart.yaml"));

    folder.write("more.yaml", format!("apiVersion: {KUEUE}\nkind: [\n"));
    assert!(list_from(&folder.join("")).failure().contains("more.yaml"));
}

#[test]
fn pasted_text_is_quoted_with_its_line() {
    for (text, words) in [
        (
            "me@box:~$ kubectl get wl\nkind: List\n",
            "line 1 is plain text: \"me@box:~$ kubectl get wl\"",
        ),
        (
            "kind: List\nitems: []\n$ kubectl get lq\nkind: List\n",
            "line 3 is plain text",
        ),
        ("```yaml\nkind: List\n```\n", "line 1 is plain text"),
        (
            "kind: List\nitems: []\nkind: List\n",
            "line 3 repeats a key: \"kind: List\"",
        ),
    ] {
        let error = list_piped(text).failure();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_queues_unknown_fields_are_named() {
    for (slip, words) in [
        (
            ("nominalQuota", "nominalQouta"),
            "resources[0].nominalQouta: v1beta1 has nominalQuota, not",
        ),
        (
            ("namespaceSelector: {}", "cohortName: lab"),
            "v1beta1 has cohort, not cohortName",
        ),
        (
            ("namespaceSelector: {}", "withinClusterQueue: Any"),
            "belongs under preemption",
        ),
        (
            ("{clusterQueue: gpus}", "{clusterQueue: gpus, colour: red}"),
            "spec.colour: v1beta1 has no such field",
        ),
    ] {
        let warnings = list_piped(MANIFEST.replace(slip.0, slip.1)).stderr;
        assert!(warnings.contains(words), "{warnings}");
    }
    // An API server stored this one, so the field is a newer Kueue's.
    let newer = cluster_queue("gpus", 8)
        .with("/metadata/uid", "1")
        .with("/spec/colour", "red");
    assert_eq!(list_piped(newer.to_string()).stderr, "");
}

#[test]
fn a_bad_object_is_named_and_the_rest_is_read() {
    let output = list_piped(MANIFEST.replace("cpu: 0.1", "cpu: 1 core"));
    for part in [
        "line 29",
        "default/zebra",
        "resources.limits.cpu",
        "\"1 core\" is not a quantity",
        "leaves out 1 Workload",
    ] {
        assert!(output.stderr.contains(part), "{part} in {}", output.stderr);
    }
    assert_eq!(names(&output.json()), ["urgent", "ant"]);
}

#[test]
fn runaway_nesting_and_aliases_are_refused() {
    let laughs = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1));
    let laughs = format!("a0: &a0 [x]\n{}", laughs.collect::<String>());
    for text in [
        laughs,
        format!("a: {}", "[".repeat(10_000)),
        "[".repeat(10_000),
    ] {
        assert!(list_piped(text).failure().contains("standard input"));
    }
}

#[test]
fn aliases_of_a_long_string_are_refused() {
    let (long, folder) = ("x".repeat(100_000), Scratch::new());
    let aliases = |count| vec!["*a"; count].join(",");
    for text in [
        format!("a: &a {long}\nb: [{}]\n", aliases(30_000)),
        format!("a: &a {{k: {long}}}\nb: {{<<: [{}]}}\n", aliases(30_000)),
        format!("---\na: &a {long}\nb: [{}]\n", aliases(300)).repeat(3),
    ] {
        let file = folder.write("aliases.yaml", &text);
        let from_file = run(queuelens().args(["list", "--from", &file]));
        for refusal in [from_file.failure(), list_piped(text).failure()] {
            assert!(
                refusal.contains("aliases expand to more than 64 MiB"),
                "{refusal}"
            );
        }
    }
}

#[test]
fn a_dump_may_exceed_the_yaml_parsers_default_limits() {
    let document = |n| {
        format!(
            "apiVersion: {KUEUE}\nkind: Workload\nmetadata: {{name: job-{n}}}\nx: [{}]\n---\n",
            "1,".repeat(200)
        )
    };
    assert_eq!(
        names(&list_piped((0..1500).map(document).collect::<String>()).json()).len(),
        1500
    );
}
