//! Plans for a batch.

use std::sync::Arc;

use queuelens::{
    model::{Change, Object, pod::Pod},
    placement::{DEFAULT_SCHEDULER, Mirror, Plan},
};
use serde_json::{Value, json};

use crate::{
    fixtures::{HOST, Place, ZONE, mirror, node, pod, term, with_files},
    generate::Generator,
    support::{
        Build,
        objects::{GPU, object},
    },
};

fn plan(mirror: &Mirror) -> Plan {
    mirror.plan(&mirror.pods_to_assign(DEFAULT_SCHEDULER))
}

/// `pod=node` for each placed pod and `pod:reason` for the rest, in order of name.
fn outcome(cluster: &[Value]) -> String {
    let plan = plan(&mirror(cluster));
    let placed = plan
        .assignments
        .iter()
        .map(|to| format!("{}={}", to.pod.meta.name, to.node));
    let left = plan
        .unplaced
        .iter()
        .map(|(pod, why)| format!("{}:{}", pod.meta.name, why.reason()));
    let mut all: Vec<_> = placed.chain(left).collect();
    all.sort();
    all.join(" ")
}

#[test]
fn no_plan_breaks_a_hard_constraint() {
    let (mut placed, mut left) = (0, 0);
    for seed in 0..300 {
        let nodes = 2 + seed as usize % 10;
        let mut mirror = mirror(&Generator::new(seed, nodes).cluster(nodes, 30));
        let plan = plan(&mirror);
        // Binding them one by one, each must pass the filters as kube-scheduler would run them.
        for assignment in &plan.assignments {
            let fit = mirror.fit(&assignment.pod.profile);
            let is_feasible = mirror
                .feasible_nodes(&fit)
                .any(|node| *node == assignment.node);
            assert!(is_feasible, "seed {seed}: {assignment:?}");
            let bound = assignment.pod.bound_to(assignment.node.clone());
            mirror.apply(&Change::Apply(Object::Pod(Arc::new(bound))));
        }
        for assignment in &plan.assignments {
            assert_room(&mirror, mirror.pod(&assignment.pod.meta.key()).unwrap());
        }
        for (pod, _) in &plan.unplaced {
            assert_eq!(
                mirror.fit(&pod.profile).feasible(),
                0,
                "seed {seed}: {pod:?} still fits"
            );
        }
        assert_eq!(mirror.unbound_pods().len(), plan.unplaced.len());
        placed += plan.assignments.len();
        left += plan.unplaced.len();
    }
    assert!(
        placed > 2000 && left > 2000,
        "too easy or too hard: {placed} and {left}"
    );
}

/// Checks a bound pod's resources and ports without the filters.
fn assert_room(mirror: &Mirror, pod: &Arc<Pod>) {
    let (node, _) = (mirror
        .nodes()
        .find(|(node, _)| pod.node == Some(node.meta.name.clone())))
    .unwrap();
    let residents = || mirror.pods().filter(|other| other.node == pod.node);
    for (resource, _) in pod.profile.needs.requests.iter() {
        let amounts = residents().filter_map(|other| other.profile.needs.requests.get(resource));
        assert!(amounts.sum::<i64>() <= node.allocatable.get(resource).unwrap());
    }
    let others = residents().filter(|other| !Arc::ptr_eq(other, pod));
    for taken in others.flat_map(|other| &other.profile.needs.ports) {
        assert!(
            !pod.profile
                .needs
                .ports
                .iter()
                .any(|port| port.conflicts_with(taken))
        );
    }
}

#[test]
fn nearly_always_packs_what_brute_force_can() {
    fn most(pods: &[u32], free: &mut [u32]) -> usize {
        let Some((&size, rest)) = pods.split_first() else {
            return 0;
        };
        (0..free.len()).fold(most(rest, free), |best, node| {
            if free[node] < size {
                return best;
            }
            free[node] -= size;
            let with = 1 + most(rest, free);
            free[node] += size;
            best.max(with)
        })
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut optimal = 0;
    for _ in 0..200 {
        let mut nodes: Vec<_> = (0..3).map(|_| rng.u32(4..=8)).collect();
        let pods: Vec<_> = (0..7).map(|_| rng.u32(1..=5)).collect();
        let cluster: Vec<_> = (nodes.iter().enumerate())
            .map(|(index, &gpus)| node(&format!("n{index}"), 64, gpus))
            .chain(
                (0..)
                    .zip(&pods)
                    .map(|(index, gpus)| pod(&format!("p{index}")).needs(GPU, gpus)),
            )
            .collect();
        let (placed, best) = (
            plan(&mirror(&cluster)).assignments.len(),
            most(&pods, &mut nodes),
        );
        assert!(
            placed == best || placed + 1 == best,
            "{pods:?} on {nodes:?}: {placed} of {best}"
        );
        optimal += usize::from(placed == best);
    }
    assert!(optimal >= 190, "{optimal} of 200");
}

#[test]
fn devices_that_dra_may_supply_are_not_said_to_be_lacking() {
    let class =
        object("resource.k8s.io/v1", "DeviceClass", "gpu").with("/spec/extendedResourceName", GPU);
    let pods = [pod("gpu").needs(GPU, 1), pod("huge").needs("cpu", 5)];
    let mut cluster = [&[node("a", 4, 0)], &pods[..]].concat();
    assert_eq!(outcome(&cluster), "gpu:NoFit huge:NoFit");
    cluster.push(class);
    assert_eq!(outcome(&cluster), "gpu:NotChecked huge:NoFit");

    let query = "select feasible_node_count, not_checked from pending_pods order by pod_name";
    assert_eq!(
        with_files(cluster, &["sql", "-o", "csv", query]).ok(),
        "feasible_node_count,not_checked\n,DRA devices\n0,\n"
    );
}

#[test]
fn places_what_fits_and_explains_the_rest() {
    let cluster = [
        node("a", 4, 0),
        pod("first").needs("cpu", 3).created(1),
        pod("second").needs("cpu", 3).created(2),
        pod("huge").needs("cpu", 5),
        pod("stateful").claims("data"),
        pod("theirs").with("/spec/schedulerName", "default-scheduler"),
    ];
    assert_eq!(
        outcome(&cluster),
        "first=a huge:NoFit second:CrowdedOut stateful:NotChecked"
    );
}

#[test]
fn one_high_priority_outweighs_many_low() {
    let small = |name| pod(name).needs("cpu", 1);
    let urgent = pod("urgent").needs("cpu", 4).priority(1).created(9);
    let cluster = [node("n", 4, 0), small("a"), small("b"), urgent];
    assert_eq!(outcome(&cluster), "a:CrowdedOut b:CrowdedOut urgent=n");
}

#[test]
fn when_gpus_are_short_it_fills_them_with_the_most_pods() {
    let train = |name: &str, cpus, gpus| pod(name).needs("cpu", cpus).needs(GPU, gpus);
    let cluster = [
        node("n", 8, 3),
        train("a", 1, 3),
        train("b", 5, 0),
        train("c", 2, 1),
        train("d", 2, 1),
        train("e", 2, 1),
    ];
    assert_eq!(outcome(&cluster), "a:CrowdedOut b:CrowdedOut c=n d=n e=n");
}

#[test]
fn waits_for_a_sought_pod_later_in_the_batch() {
    let db = pod("z-db").label("app", "db").needs(GPU, 1);
    let cluster = [
        node("a", 4, 0),
        node("b", 4, 1),
        pod("api").seeks(term("db", HOST)),
        db,
    ];
    assert_eq!(outcome(&cluster), "api=b z-db=b");
}

#[test]
fn starts_a_group_where_all_of_it_fits() {
    let member = |name| {
        pod(name)
            .label("app", "g")
            .needs(GPU, 1)
            .seeks(term("g", ZONE))
    };
    let nodes = [
        node("a", 4, 1).label(ZONE, "a"),
        node("b", 4, 2).label(ZONE, "b"),
    ];
    assert_eq!(
        outcome(&[nodes, ["x", "y"].map(member)].concat()),
        "x=b y=b"
    );
}

#[test]
fn packs_gpus_and_spreads_the_rest() {
    let nodes = ["cpu1", "cpu2", "gpu1", "gpu2"].map(|n| node(n, 16, 8 * u32::from(n > "g")));
    let web = ["web1", "web2"].map(|name| pod(name).needs("cpu", 1));
    let train = ["train1", "train2"].map(|name| pod(name).needs("cpu", 1).needs(GPU, 1));
    assert_eq!(
        outcome(&[&nodes[..], &web, &train].concat()),
        "train1=gpu1 train2=gpu1 web1=cpu1 web2=cpu2"
    );
    let shunned = node("a", 16, 0).tainted("spot", "PreferNoSchedule");
    assert_eq!(
        outcome(&[shunned, node("b", 1, 0), pod("p").needs("cpu", 1)]),
        "p=b"
    );
}

#[test]
fn the_command_plans_one_batch_unless_told_otherwise() {
    let pods = (0..60).map(|index| pod(&format!("p{index:02}")).needs("cpu", 1));
    let cluster: Vec<_> = pods.chain([node("a", 55, 0)]).collect();
    let plan = |args: &[&str]| with_files(cluster.clone(), &[&["plan"], args].concat());
    let summary =
        "50 of 50 pods would be placed. The batch leaves out 10 more; --all includes them.\n";
    assert!(plan(&[]).ok().ends_with(summary));
    let all = plan(&["--all", "-o", "json"]).json();
    assert_eq!(
        all["placed"][54],
        json!({"pod": "default/p54", "node": "a"})
    );
    let message = "0/1 nodes are available: 1 Insufficient cpu.";
    assert_eq!(
        all["unplaced"][0],
        json!({"pod": "default/p55", "reason": "CrowdedOut", "message": message})
    );
    let none = plan(&["--scheduler-name=typo"]);
    assert!(
        none.stderr
            .contains("No pods await typo. Others await dcm-scheduler")
    );
}
