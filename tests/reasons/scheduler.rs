//! Small clusters on which the details of Kueue's cycle decide. In each, it is 12:00.

use serde_json::Value;

use crate::support::{
    Server,
    objects::{LENS, cluster_queue_page, names},
    queuelens,
};

struct Case(Server);

fn path(name: &str) -> String {
    format!(
        "{}/tests/cases/scheduler/{name}",
        env!("CARGO_MANIFEST_DIR")
    )
}

fn case(name: &str) -> Case {
    case_with(name, &[])
}

fn case_with(name: &str, args: &[&str]) -> Case {
    Case(Server::offline(&[&["--from", &path(name)], args].concat()))
}

impl Case {
    #[track_caller]
    fn status(&self, name: &str) -> Value {
        let path = format!("/apis/{LENS}/namespaces/team/pendingworkloads/{name}");
        self.0.http.get(&path).ok()["status"].take()
    }

    /// Its reason, its predicted outcome and the hour and minute of its forecast.
    #[track_caller]
    fn fate(&self, name: &str) -> String {
        let status = self.status(name);
        let start = status["forecast"]["medianStart"].as_str();
        let [reason, outcome] = [&status["reason"], &status["prediction"]["outcome"]];
        let [reason, outcome] = [reason, outcome].map(|value| value.as_str().unwrap_or("-"));
        format!("{reason} {outcome} {}", start.map_or("-", |at| &at[11..16]))
    }

    #[track_caller]
    fn says(&self, name: &str, words: &str) -> bool {
        self.status(name).to_string().contains(words)
    }
}

#[test]
fn a_head_that_is_retried_for_ever_blocks_its_queue() {
    let case = case("00-flavor-scan-spin.yaml");
    assert_eq!(case.fate("small"), "BlockedByHead Wait 13:00");
    assert!(case.says("small", "keeps retrying the first workload"));
}

#[test]
fn a_strict_head_reserves_idle_quota_against_its_cohort() {
    let case = case("01-strict-head-reserves.yaml");
    assert_eq!(case.fate("head"), "WaitingForQuota Wait 13:00");
    assert_eq!(case.fate("borrower"), "WaitingForQuota Wait 14:00");
    assert!(case.says(
        "borrower",
        "for the first workload of StrictFIFO queue strict"
    ));
    assert_eq!(case.fate("cpu-only"), "BlockedByHead Wait 13:00");
}

#[test]
fn that_reservation_also_keeps_a_queue_from_its_own_quota() {
    let case = case("22-strict-head-blocks-nominal.yaml");
    assert_eq!(case.fate("own"), "WaitingForQuota Wait 13:00");
    assert!(case.says("own", "for the first workload of StrictFIFO queue strict"));
}

#[test]
fn a_queue_that_can_reclaim_reserves_nothing() {
    let case = case("23-strict-head-reclaims.yaml");
    assert_eq!(case.fate("borrower"), "PendingEvaluation Admit 12:00");
    assert!(!case.says("borrower", "Kueue is running"));
}

#[test]
fn block_admission_stops_every_queue() {
    let case = case("04-block-admission.yaml");
    assert_eq!(case.fate("marked"), "WaitingForPodsReady Wait -");
    assert_eq!(case.fate("unmarked"), "WaitingForPodsReady Wait -");
}

#[test]
fn the_lower_share_goes_first() {
    let case = case("07-fair-sharing-order.yaml");
    assert_eq!(case.fate("light-next"), "WaitingForQuota Wait 13:00");
    assert_eq!(case.fate("heavy-next"), "WaitingForQuota Wait 23:00");
}

#[test]
fn a_preemptor_starts_now_or_when_its_victims_are_enough() {
    assert_eq!(
        case("08-preempt-now.yaml").fate("urgent"),
        "PendingEvaluation Preempt 12:00"
    );
    assert_eq!(
        case("10-preempt-later.yaml").fate("urgent"),
        "WaitingForQuota Wait 13:00"
    );
}

#[test]
fn no_priority_is_advised_where_none_helps() {
    let preempting = case("09-preempt-advice.yaml");
    let by_usage = case("15-afs-advice.yaml");
    for (case, name) in [
        (&preempting, "lent-out"),
        (&preempting, "above-nominal"),
        (&by_usage, "mine"),
    ] {
        assert!(
            !case.status(name)["advice"].to_string().contains("priority"),
            "{name}"
        );
    }
    assert!(preempting.says("lent-out", "reclaimWithinCohort"));
}

#[test]
fn partial_admission_takes_the_most_that_fits() {
    assert_eq!(
        case("11-partial-admission.yaml").fate("next"),
        "WaitingForQuota Wait 18:00"
    );
}

#[test]
fn nodes_that_a_check_brings_are_not_missed() {
    for name in ["12-provisioning.yaml", "13-multikueue.yaml"] {
        assert_eq!(case(name).fate("next"), "WaitingForQuota Wait 13:00");
    }
}

#[test]
fn kueues_own_explanation_is_quoted() {
    let case = case("14-kueue-error-dropped.yaml");
    assert_eq!(case.fate("job"), "NoMatchingFlavor Wait -");
    assert!(case.says("job", "more than one TAS flavor assigned: c, f"));
}

#[test]
fn only_heads_compete() {
    let case = case("16-depth-race.yaml");
    assert_eq!(case.fate("guest-job"), "WaitingForQuota Wait 13:00");
    assert_eq!(case.fate("owner-job"), "WaitingForQuota Wait 23:00");
}

#[test]
fn older_versions_keep_their_rules() {
    // By the newest rules, each of these would be at odds with what its Kueue has said or done.
    for (name, reason, otherwise) in [
        (
            "17-old-zero-request.yaml",
            "NoMatchingFlavor",
            "it fits, but Kueue has tried",
        ),
        (
            "18-old-flavor-keys.yaml",
            "WaitingForQuota",
            "it fits, but Kueue has tried",
        ),
        ("19-old-dra-off.yaml", "WaitingForQuota", "does not support"),
        (
            "20-old-tas-off.yaml",
            "WaitingForQuota",
            "only for pods that ask for a topology",
        ),
    ] {
        let old = case(name);
        assert_eq!(old.status("job")["reason"], reason, "{name}");
        assert!(!old.says("job", otherwise), "{name}");
        assert!(
            case_with(name, &["--kueue-version=v0.19.2"]).says("job", otherwise),
            "{name}"
        );
    }
    let page = case("19-old-dra-off.yaml")
        .0
        .http
        .get(&cluster_queue_page("q"))
        .ok();
    assert_eq!(names(&page), ["job", "second"]);
}

#[test]
fn a_version_that_is_unknown_or_newer_is_warned_of() {
    let name = "08-preempt-now.yaml";
    assert!(case(name).says("urgent", "version is unknown"));
    assert!(!case_with(name, &["--kueue-version=0.19.2"]).says("urgent", "version"));
    let mut list = queuelens();
    let output = list
        .args(["list", "--kueue-version=v0.21.0", "--from", &path(name)])
        .output();
    let warnings = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(
        warnings.contains("newer than queuelens knows"),
        "{warnings}"
    );
}

#[test]
fn a_full_topology_is_an_ordinary_wait() {
    let fragmented = case("02-tas-fragmented.yaml");
    assert_eq!(fragmented.fate("first"), "WaitingForTopology Wait 13:00");
    assert_eq!(fragmented.fate("twin"), "WaitingForTopology Wait 13:00");
    let strict = case("03-tas-fragmented-strict.yaml");
    assert_eq!(strict.fate("twin"), "BlockedByHead Wait 13:00");
    assert!(strict.says("twin", "which waits for room in the topology"));
    assert!(strict.says("twin", "only time helps"));
    let one_level = case("21-missing-level-and-quota.yaml");
    assert_eq!(one_level.fate("job"), "WaitingForQuota Wait 13:00");
    assert!(one_level.says("job", "does not contain the requested level"));
}

#[test]
fn an_unevaluated_dra_job_costs_what_its_twin_does() {
    for name in ["05-dra-twin.yaml", "06-dra-extended-resource.yaml"] {
        let case = case(name);
        assert_eq!(case.fate("twin"), "WaitingForQuota Wait 14:00", "{name}");
        assert_eq!(case.status("twin")["requests"]["gpus"], "1", "{name}");
    }
}

#[test]
fn only_a_variant_is_charged_and_not_its_parent() {
    assert!(case("24-concurrent-admission.yaml").says("next", "4 are free"));
}

#[test]
fn a_trainjob_gets_the_defaults_of_kueues_version() {
    let check = |version: &str| {
        let file = path("25-trainjob-defaults.yaml");
        let args = ["check", &file, "--from", &file, "--kueue-version", version];
        String::from_utf8(queuelens().args(args).output().unwrap().stdout).unwrap()
    };
    let [old, present, next] = ["v0.11.9", "v0.19.2", "v0.20.0"].map(check);
    assert_eq!(old.matches("in LocalQueue default").count(), 1, "{old}");
    assert_eq!(
        present.matches("2nd in LocalQueue default").count(),
        2,
        "{present}"
    );
    assert_eq!(
        present.matches("asks for nvidia.com/gpu").count(),
        1,
        "{present}"
    );
    assert_eq!(
        next.matches("1st in LocalQueue default").count(),
        2,
        "{next}"
    );
    assert_eq!(next.matches("asks for nvidia.com/gpu").count(), 2, "{next}");
}

/// Kueue had done all that it would when these were saved.
#[test]
fn nothing_is_about_to_start_in_a_cluster_at_rest() {
    let mut checked = 0;
    for file in std::fs::read_dir(path("at-rest")).unwrap() {
        let name = format!("at-rest/{}", file.unwrap().file_name().display());
        let list = case(&name)
            .0
            .http
            .get(&format!("/apis/{LENS}/pendingworkloads"))
            .ok();
        for item in list["items"].as_array().unwrap() {
            let status = &item["status"];
            assert_ne!(status["reason"], "PendingEvaluation", "{name}: {item}");
            assert!(
                !status["message"]
                    .to_string()
                    .contains("but Kueue has tried"),
                "{name}: {item}"
            );
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}
