//! Situations from public reports, saves of a live cohort, and what people paste.
//!
//! The files are in `tests/cases`. Their right answers are model-labelled.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use crate::support::{Output, queuelens, run};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

/// A file, a name and the headline's reason. Below each, what `why` must say (`+`) and must not (`-`).
const REPORTS: &str = "
admitted-on-wrong-flavor job/finetune WaitingForNodes
  + Kueue ignored its example.org/gpu-model=large
  + pool=shared
admitted-job-suspended job/report WaitingForPods
  + the Job is still suspended, so it has no pods
borrow-other-flavor job/next WaitingForQuota
  + flavor slow
  + borrowing is per flavor
cohort-adds-quota-v1alpha1 job/next PendingEvaluation
  + will admit it
cohort-old-field job/wide ExceedsMaxQuota
  + v1beta2 has cohortName, not cohort
dra-unmapped-class job/train Misconfigured
  + link.example.org
fair-share-guarantee job/starved WaitingForQuota
  + cohort east
  + borrowed
  - priority class
  - higher priority
flavor-name-typo job/report Misconfigured
  + ResourceFlavor std, which does not exist
flavor-taint job/report NoMatchingFlavor
  + taint
foreign-scheduling-gate pod/embed WaitingForPods
  + example.org/dataset-staged, which is not Kueue
framework-not-enabled sparkapplication/rollup NoWorkload
  + not among the integrations.frameworks
kube-scheduler-preempted job/study WaitingForNodes
  + admitted 16 nvidia.com/gpu in flavor std, whose nodes have only 8
  - only time helps
  - Waited
priority-label-ignored job/hotfix WaitingForQuota
  + if it is resubmitted
  + PriorityClass routine
provreq-template-refused job/pretrain WaitingForAdmissionChecks
  + must set a memory request
requeue-limit-spot job/render Deactivated
  + RequeuingLimitExceeded
  - will not help
sibling-within-quota job/release WaitingForQuota
  + they are within their nominal quota
  - priority class
topology-bars-spare-flavor job/solve WaitingForQuota
  + it has no topology, which the pods ask for
topology-foreign-pods pod/ring-0 WaitingForTopology
  + pods without quota hold at least 16 nvidia.com/gpu
  - only time helps
fungibility-starves job/starved WaitingForQuota
  + Kueue has tried it
  + insufficient unused quota for cpu in flavor one
  - will admit it
limitrange-adds-resource job/report NoMatchingFlavor
  + ephemeral-storage
  + LimitRange adds
missing-priority-class job/report NoWorkload
  + priority class hihg (a WorkloadPriorityClass) does not exist
  + did you mean high?
no-namespace-selector job/report Misconfigured
  + has no namespaceSelector
no-queue-name pod/shell Misconfigured
  + names no LocalQueue
pod-group-incomplete pod/sky-0 NoWorkload
  + only 2 of the 3 pods
pods-ready-blocks job/second WaitingForPodsReady
  + job-badimage
pods-ready-blocks job/badimage WaitingForPods
  + cannot pull
podsets-greedy pytorchjob/urgent WaitingForQuota
  + pod set worker fits no flavor
  - priority class
  - higher priority
preempt-off job/urgent WaitingForQuota
  + withinClusterQueue is Never
  + lower priority
preempt-while-borrowing job/urgent WaitingForQuota
  + at any priority
  + more than the nominal quota
preemption-victim-stuck job/urgent WaitingForPreemptedWorkloads
  + evicted 1h ago and still holds
  - Starts    now
preemption-victim-stuck job/batch BeingEvicted
  + still holds its quota
  + 1h ago
provreq-rejected job/train Deactivated
  + its pods cannot be scheduled in the node pool
  + reactivating alone will not help
provreq-retry job/train BackingOff
  + the node pool is at its maximum size
  + Evicted   2 times
  + Starts    unknown
provreq-stuck-retry job/train BackingOff
  + admission check capacity is Retry
rayjob-dead-holds-quota rayjob/broken WaitingForPods
  + failed its controller's validation
  + held 8 GPUs for 13d21h
  + no pod
split-across-flavors job/wide ExceedsMaxQuota
  + never have more than 4
strictfifo-other-flavor job/little BlockedByHead
  + job-head
tas-double-booked job/loser WaitingForNodes
  + pinned
tas-missing-level-label job/ring TopologyPlacementFailed
  + no node has the label example.org/hall
tas-one-host-required pytorchjob/ring TopologyPlacementFailed
  + only 1 out of 2
  - no node has the label
was-preempted job/batch WaitingForQuota
  + Evicted   3 times, last 10m ago (Preempted)
  + reclaimed its quota
  + Waited    10m
";

const LIVE: &str = "
after-reclaim a1 PendingEvaluation
  + after preempting 1 workload
  + Starts    now
before-reclaim a1 WaitingForQuota
  + reclaimWithinCohort is Never
  + reclaimWithinCohort: Any
deactivated overrun Deactivated
  + exceeding the maximum execution time
deactivated crash Failed
  + Job has reached the specified backoff limit
evicted big2 WaitingForQuota
  + another queue reclaimed its quota
  + Evicted   once
fair-sharing cnext WaitingForQuota
  + Starts    in ~1m
fair-sharing bnext WaitingForQuota
  + Starts    in ~3h
  + it is lower for 1 other queue
fragmented gang WaitingForQuota
  + at most 6 on one node
  - - asking for
full-cohort,job job/train PendingEvaluation
  + taken as submitted now
  + team-b/job-big2
image-pull-and-pod-group job/pull WaitingForPods
  + cannot pull
image-pull-and-pod-group pod/ddp-3 WaitingForQuota
  + team-a/ddp
  + pod/ddp-3 is queued together with
starved starved WaitingForQuota
  + is lent, but reclaimWithinCohort is Never
  + reclaimWithinCohort: Any
  - priority class
victim-draining claim WaitingForNodes
  + only time helps
  + shutting down
  - Starts    never
";

/// Where `why` fails, the exit code stands for the reason.
const FORMS: &str = "
appended job/urgent 1
  + line 150 repeats a key: \"apiVersion: v1\"
  - DuplicateKeyPolicy
cq-only job/urgent 3
  + the save is partial
  + 1 pending and 1 holding quota
job job/urgent 3
  + queuelens why job/report -n lab
job job/report NoWorkload
  + has not been submitted
my-namespace-only job/urgent WaitingForQuota
  + 0 are free
  + the save is partial
one-workload job/urgent WaitingForQuota
  + insufficient unused quota
  + the files hold no localqueues
  + Position  unknown
  - does not exist
prompt-dollar job/urgent 1
  + line 1 is plain text: \"$ kubectl get wl,lq,cq,rf -A -o yaml\"
quota-typo job/urgent ExceedsMaxQuota
  + has nominalQuota, not nominalquota
three-kinds job/urgent WaitingForQuota
  + no resourceflavors were found
  - does not exist
";

fn command(folder: &str, args: &[&str]) -> Output {
    run(queuelens()
        .current_dir(Path::new(CASES).join(folder))
        .args(args))
}

/// Checks every answer, and that each file of the folder has one or is `shared` by all.
fn check(folder: &str, extension: &str, shared: &[&str], answers: &str) {
    let mut used: BTreeSet<_> = shared.iter().map(ToString::to_string).collect();
    let (mut story, mut wrong) = (String::new(), Vec::new());
    for line in answers.trim().lines() {
        let holds = if let Some(words) = line.strip_prefix("  + ") {
            story.contains(words)
        } else if let Some(words) = line.strip_prefix("  - ") {
            !story.contains(words)
        } else {
            let [files, name, reason] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}");
            };
            let files = Vec::from_iter(files.split(',').map(|stem| format!("{stem}.{extension}")));
            let mut args = vec!["why", name];
            args.extend(files.iter().flat_map(|file| ["--from", file]));
            args.extend(shared.iter().flat_map(|file| ["--from", file]));
            let output = command(folder, &args);
            story = format!("{}{}", output.stdout, output.stderr);
            used.extend(files.iter().cloned());
            let headline = output.stdout.lines().next().unwrap_or_default();
            match output.status.code() {
                Some(0) => headline.ends_with(&format!(": {reason}")),
                code => code == reason.parse().ok(),
            }
        };
        if !holds {
            wrong.push(format!("{line}\n{story}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let files = Path::new(CASES).join(folder).read_dir().unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(used, files.collect());
}

#[test]
fn public_reports_get_the_right_answer() {
    check("reports", "yaml", &[], REPORTS);
}

#[test]
fn saves_of_a_live_cohort_tell_what_was_true() {
    check("live", "json", &["kueue-config.json"], LIVE);
}

#[test]
fn what_people_paste_is_answered_or_refused_in_plain_words() {
    check("forms", "yaml", &[], FORMS);
}

#[test]
fn queues_counts_what_only_the_status_shows() {
    let queue = command(
        "forms",
        &["queues", "team", "-o", "json", "--from", "cq-only.yaml"],
    )
    .json();
    assert_eq!(queue["status"]["pendingWorkloads"], 1);
    assert_eq!(
        queue["status"]["flavors"][0]["resources"][0]["reserved"],
        "8"
    );
}

#[test]
fn queues_says_why_a_queue_is_inactive() {
    let table = command("reports", &["queues", "--from", "flavor-name-typo.yaml"]).ok();
    assert!(
        table.contains("team is not active") && table.contains("ResourceFlavor std"),
        "{table}"
    );
}

#[test]
fn quota_that_a_dead_job_holds_shows_as_idle() {
    let query = "select resource, idle from queue_quota where idle > 0";
    let args = [
        "sql",
        query,
        "-o",
        "json",
        "--from",
        "rayjob-dead-holds-quota.yaml",
    ];
    let expected: Value = serde_json::json!([{"resource": "nvidia.com/gpu", "idle": 8}]);
    assert_eq!(command("reports", &args).json(), expected);
}

#[test]
fn list_names_a_job_that_it_cannot_show() {
    let warnings = command("forms", &["list", "--from", "job.yaml"]).stderr;
    assert!(warnings.contains("1 job without a Workload"), "{warnings}");
}
