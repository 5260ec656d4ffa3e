//! `queuelens sql`, with the expected rows of every table and view.

use std::collections::BTreeSet;

use itertools::Itertools;
use rusqlite::{Connection, types::Value as Cell};
use serde_json::{Value, json};

use crate::{
    fixtures::{HOST, Place, ZONE, node, pod, term, with_files},
    support::{
        Build, Output, Scratch,
        objects::{FLAVOR, GPU, cluster_queue, flavor, local_queue, object, workload},
        queuelens, run,
    },
};

fn cluster() -> Vec<Value> {
    let pod = |name: &str| pod(name).in_namespace("n");
    let stable_db = json!({"matchLabels": {"app": "db"}, "matchExpressions": [{"key": "tier", "operator": "Exists"}]});
    let stable_db = json!({"labelSelector": stable_db, "topologyKey": ZONE});
    let zones = json!({"key": ZONE, "operator": "In", "values": ["a", "b"]});
    let gpu_pool = json!({"key": "pool", "operator": "DoesNotExist"});
    vec![
        (node("a", 4, 2).label(ZONE, "a").label("disk", "ssd")).with(
            "/status/images/-",
            json!({"names": ["app:1"], "sizeBytes": 1000}),
        ),
        node("b", 4, 0)
            .label(ZONE, "b")
            .tainted("spot", "NoSchedule"),
        node("c", 4, 0)
            .condition("MemoryPressure", true, "Low", 0)
            .condition("Ready", false, "Down", 0),
        (pod("db").on("a").label("app", "db").label("tier", "1"))
            .needs("cpu", "1500m")
            .needs("memory", "1Gi")
            .needs(GPU, 1)
            .host_port(5432)
            .claims("data")
            .owned_by_job("load")
            .with("/metadata/resourceVersion", "7")
            .with("/status/phase", "Running"),
        pod("old").on("b").label("app", "db"),
        pod("done")
            .on("a")
            .label("app", "db")
            .with("/status/phase", "Succeeded"),
        pod("foreign")
            .in_namespace("x")
            .on("c")
            .label("app", "db")
            .label("tier", "1"),
        // The batch of three, in this order.
        pod("near")
            .priority(5)
            .created(9)
            .seeks(stable_db.clone())
            .host_port(80),
        (pod("apart")
            .created(1)
            .label("app", "db")
            .label("tier", "2"))
        .avoids(stable_db)
        .tolerates("spot"),
        (pod("picky").created(2).label("app", "db"))
            .avoids(term("db", HOST))
            .with("/spec/nodeSelector/disk", "ssd")
            .node_terms(json!([{"matchExpressions": [zones]}, {"matchExpressions": [gpu_pool]}])),
        pod("later").created(3).claims("data"),
        (pod("theirs")
            .with("/spec/schedulerName", "other")
            .needs(GPU, 2))
        .owned_by_job("stuck"),
        pod("gated").with("/spec/schedulingGates/-/name", "example.com/gate"),
        object("v1", "Service", "db")
            .in_namespace("n")
            .with("/spec/selector", json!({"app": "db", "tier": "1"})),
        object("v1", "Service", "external").in_namespace("n"),
        object("v1", "PersistentVolumeClaim", "data")
            .in_namespace("n")
            .label("class", "fast"),
        flavor(FLAVOR),
        cluster_queue("gpus", 1),
        local_queue("n", "main", "gpus"),
        workload("n", "stuck", "main")
            .owned_by_job("stuck")
            .admitted("gpus", 0),
        workload("n", "queued", "main").created(4),
    ]
}

/// Each table or view, perhaps with a condition, and its rows in any order. `-` is null.
const EXPECTED: &str = r#"
node_info
  a 0 0 0 0 0 1 0 4000 68719476736 0 110 4000 68719476736 0 110 1500 1073741824 0 1
  b 0 0 0 0 0 1 0 4000 68719476736 0 110 4000 68719476736 0 110 0 0 0 1
  c 0 0 1 0 0 0 0 4000 68719476736 0 110 4000 68719476736 0 110 0 0 0 1
node_labels where node_name = 'b'
  b kubernetes.io/hostname b
  b topology.kubernetes.io/zone b
node_taints
  b spot - NoSchedule
node_images
  a app:1 1000
node_resources where resource like '%gpu'
  a nvidia.com/gpu 2 2 1 1
pod_info where pod_name in ('n/db', 'n/picky', 'n/done')
  n/db Running a n 1500 1073741824 0 1 load '' 0 dcm-scheduler 0 0 0 # Guaranteed 7
  n/picky Pending - n 0 0 0 1 '' 2025-12-01T00:00:02Z 0 dcm-scheduler 1 0 1 # BestEffort 0
pod_labels where pod_name = 'n/db'
  n/db app db
  n/db tier 1
pod_resources where pod_name = 'n/theirs'
  n/theirs nvidia.com/gpu 2
  n/theirs pods 1
pod_ports_request
  n/near 0.0.0.0 80 TCP
container_host_ports
  n/db a 0.0.0.0 5432 TCP
pod_node_selector_labels
  n/picky 0 1 2 disk In ssd
  n/picky 0 2 2 topology.kubernetes.io/zone In a
  n/picky 0 2 2 topology.kubernetes.io/zone In b
  n/picky 1 1 2 disk In ssd
  n/picky 1 2 2 pool DoesNotExist -
pod_affinity_match_expressions
  n/near 0 1 2 app In ["db"] topology.kubernetes.io/zone
  n/near 0 2 2 tier Exists [] topology.kubernetes.io/zone
pod_anti_affinity_match_expressions where pod_name = 'n/picky'
  n/picky 0 1 1 app In ["db"] kubernetes.io/hostname
pod_tolerations
  n/apart spot - - Exists
pod_images where pod_name = 'n/db'
  n/db example.com/app
volume_labels
  data n/db class fast
  data n/later class fast
pod_by_service
  n/db n/db
batch_size
  3
service_affinity_labels
labels_to_check_for_presence
pods_to_assign_no_limit where pod_name not in ('n/near', 'n/apart', 'n/picky')
  n/later Pending - n 0 0 0 1 '' 2025-12-01T00:00:03Z 0 0 0 # BestEffort
pods_to_assign
  n/near Pending - n 0 0 0 1 '' 2025-12-01T00:00:09Z 0 1 0 # BestEffort
  n/apart Pending - n 0 0 0 1 '' 2025-12-01T00:00:01Z 0 0 1 # BestEffort
  n/picky Pending - n 0 0 0 1 '' 2025-12-01T00:00:02Z 1 0 1 # BestEffort
assigned_pods
  n/db Running a n 1500 1073741824 0 1 load '' 0 0 0 # Guaranteed
  n/old Pending b n 0 0 0 1 '' '' 0 0 0 # BestEffort
  x/foreign Pending c x 0 0 0 1 '' '' 0 0 0 # BestEffort
pods_with_port_requests
  - 80 0.0.0.0 TCP
pod_node_selector_matches
  n/picky a
pods_that_tolerate_node_taints
  n/apart b
nodes_that_have_tolerations
  b
spare_capacity_per_node
  a 2500 67645734912 109
  b 4000 68719476736 109
allowed_nodes
  a
  b
inter_pod_affinity_matches_pending
  n/near ["n/apart"] 1
inter_pod_affinity_matches_scheduled
  n/near n/db a 1
inter_pod_affinity_matches_inner_pending
  n/near n/apart -
inter_pod_affinity_matches_inner_scheduled
  n/near n/db a
inter_pod_affinity_matches_inner_in_pending
  n/near n/apart 0 topology.kubernetes.io/zone In 2 1 -
  n/near n/picky 0 topology.kubernetes.io/zone In 2 1 -
inter_pod_affinity_matches_inner_in_scheduled
  n/near n/db 0 topology.kubernetes.io/zone In 2 1 a
  n/near n/old 0 topology.kubernetes.io/zone In 2 1 b
inter_pod_affinity_matches_inner_exists_pending
  n/near n/apart 0 topology.kubernetes.io/zone Exists 2 2 -
inter_pod_affinity_matches_inner_exists_scheduled
  n/near n/db 0 topology.kubernetes.io/zone Exists 2 2 a
inter_pod_anti_affinity_matches_pending
  n/picky ["n/apart"] 2
inter_pod_anti_affinity_matches_scheduled
  n/apart ["a"] 1
  n/picky ["a","b"] 2
inter_pod_anti_affinity_matches_inner_pending
  n/apart n/apart -
  n/picky n/apart -
  n/picky n/picky -
inter_pod_anti_affinity_matches_inner_scheduled
  n/apart n/db a
  n/picky n/db a
  n/picky n/old b
inter_pod_anti_affinity_matches_inner_in_pending
  n/apart n/apart 0 topology.kubernetes.io/zone In 2 1 -
  n/apart n/picky 0 topology.kubernetes.io/zone In 2 1 -
  n/picky n/apart 0 kubernetes.io/hostname In 1 1 -
  n/picky n/picky 0 kubernetes.io/hostname In 1 1 -
inter_pod_anti_affinity_matches_inner_in_scheduled
  n/apart n/db 0 topology.kubernetes.io/zone In 2 1 a
  n/apart n/old 0 topology.kubernetes.io/zone In 2 1 b
  n/picky n/db 0 kubernetes.io/hostname In 1 1 a
  n/picky n/old 0 kubernetes.io/hostname In 1 1 b
inter_pod_anti_affinity_matches_inner_exists_pending
  n/apart n/apart 0 topology.kubernetes.io/zone Exists 2 2 -
inter_pod_anti_affinity_matches_inner_exists_scheduled
  n/apart n/db 0 topology.kubernetes.io/zone Exists 2 2 a
feasible_nodes
  n/near a
  n/apart b
  n/apart c
  n/gated a
  n/gated c
candidate_nodes where not_checked not null
  n/later a volumes
  n/later c volumes
pending_pods where pod_name in ('n/later', 'n/theirs')
  n/later - volumes Not checked: volumes. Otherwise 2/3 nodes are available: 1 node(s) had untolerated taint(s). #
  n/theirs 0 - 0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient nvidia.com/gpu. #
pending_workloads
  n/queued n queued - - main gpus 0 0 0 2025-12-01T00:00:04Z WaitingForQuota #
  n/stuck n stuck Job stuck main gpus 0 - - - WaitingForNodes #
workload_resources where resource like '%gpu'
  n/queued nvidia.com/gpu 1
  n/stuck nvidia.com/gpu 1
workload_pods
  n/stuck n/theirs
"#;

/// What follows `select * from`, with the rows expected of it.
fn expected() -> Vec<(&'static str, Vec<&'static str>)> {
    let mut all: Vec<(_, Vec<_>)> = Vec::new();
    for line in EXPECTED.trim().lines() {
        match line.strip_prefix("  ") {
            Some(row) => all.last_mut().unwrap().1.push(row),
            None => all.push((line, Vec::new())),
        }
    }
    all.iter_mut().for_each(|(_, rows)| rows.sort());
    all
}

/// Rows as [`EXPECTED`] spells them, with `#` for values that are not this test's concern.
fn rows(database: &Connection, source: &str) -> Vec<String> {
    let mut statement = database
        .prepare(&format!("select * from {source}"))
        .unwrap();
    let is_masked = |column: &str| {
        matches!(column, "equivalence_class" | "node_set")
            || (column, source) == ("message", "pending_workloads")
    };
    let masked = statement.column_names().map(is_masked).collect_vec();
    let rows = statement.query_map([], |row| {
        let cell = |(index, masked): (usize, &bool)| match row.get(index).unwrap() {
            _ if *masked => "#".into(),
            Cell::Null => "-".into(),
            Cell::Integer(number) => number.to_string(),
            Cell::Text(text) if text.is_empty() => "''".into(),
            Cell::Text(text) => text,
            other => panic!("unexpected {other:?}"),
        };
        Ok(masked.iter().enumerate().map(cell).join(" "))
    });
    rows.unwrap().map(Result::unwrap).sorted().collect()
}

fn sql(args: &[&str]) -> Output {
    with_files(cluster(), &[&["sql", "--batch-size=3"], args].concat())
}

#[test]
fn every_table_and_view_has_its_rows() {
    let scratch = Scratch::new();
    let file = scratch.join("cluster.db");
    sql(&["--export", &file]).ok();
    let database = Connection::open(&file).unwrap();
    for (source, expected) in expected() {
        assert_eq!(rows(&database, source), expected, "{source}");
        // A query fills only the tables that it opens, and must not miss one.
        let alone = sql(&["-o", "json", &format!("select * from {source}")]).json();
        assert_eq!(alone.as_array().unwrap().len(), expected.len(), "{source}");
    }
    let covered: BTreeSet<_> = expected()
        .iter()
        .filter_map(|(name, _)| name.split(' ').next())
        .collect();
    let views = rows(
        &database,
        "(select name from sqlite_schema where type = 'view')",
    );
    assert_eq!(views.len(), 25 + 2);
    assert!(views.iter().all(|view| covered.contains(view.as_str())));
    assert_eq!(rows(&database, "pragma_foreign_key_check"), [""; 0]);
    assert!(
        sql(&["--export", &file])
            .failure()
            .contains("exists already")
    );
}

#[test]
fn the_batch_is_in_order_and_a_using_clause_counts_as_reading() {
    let batch = sql(&["-o", "csv", "select pod_name from pods_to_assign"]);
    assert_eq!(batch.ok(), "pod_name\nn/near\nn/apart\nn/picky\n");
    let joined = "select count(*) as n from node_taints join node_labels using (node_name)";
    assert_eq!(sql(&["-o", "json", joined]).json(), json!([{"n": 2}]));
}

#[test]
fn affinity_counts_a_pod_only_if_all_terms_select_it() {
    let tier = json!({"labelSelector": {"matchLabels": {"tier": "1"}}, "topologyKey": HOST});
    let objects = [
        pod("both").on("a").label("app", "db").label("tier", "1"),
        pod("half").on("b").label("app", "db"),
        pod("seeker").seeks(term("db", HOST)).seeks(tier),
        pod("alone").label("app", "solo").seeks(term("solo", HOST)),
    ];
    let select = |view: &str| {
        let query = format!("select * from inter_pod_affinity_matches_{view}");
        with_files(objects.clone(), &["sql", "-o", "csv", &query]).ok()
    };
    assert!(select("scheduled").ends_with("num_matches\ndefault/seeker,default/both,a,3\n"));
    assert!(
        select("pending").ends_with("num_matches\ndefault/alone,\"[\"\"default/alone\"\"]\",1\n")
    );
}

#[test]
fn feasible_nodes_are_those_of_the_recording() {
    let query = "select pod_name as pod, node_name as node from feasible_nodes order by 1, 2";
    let from = "--from=tests/recordings/node-fit/cluster.json";
    let found = run(queuelens().args(["sql", from, "-o", "json", query])).json();
    let answers: Vec<Value> =
        serde_json::from_str(include_str!("../recordings/node-fit/answers.json")).unwrap();
    let answers = answers
        .iter()
        .sorted_by_key(|answer| answer["pod"].as_str());
    let pairs = answers.flat_map(|answer| {
        let nodes = answer["nodes"].as_array().unwrap().iter();
        nodes.map(|node| json!({"pod": answer["pod"], "node": node}))
    });
    assert_eq!(found, pairs.collect::<Value>());
}

#[test]
fn it_only_reads() {
    let scratch = Scratch::new();
    let file = scratch.join("copy.db");
    for query in [
        "delete from pod_info",
        "create temp table t (a)",
        "pragma writable_schema = on",
        &format!("vacuum into '{file}'"),
        &format!("attach '{file}' as other"),
    ] {
        assert!(
            sql(&[query]).failure().contains("only queries that read"),
            "{query}"
        );
    }
    assert!(!std::fs::exists(file).unwrap());
    assert!(
        sql(&["select 1; select 2"])
            .failure()
            .contains("exactly one")
    );
    assert!(
        sql(&["select * from pods"])
            .failure()
            .contains("no such table: pods")
    );
    assert!(
        sql(&["-n", "n", "select 1"])
            .failure()
            .contains("all namespaces")
    );
}

#[test]
fn text_stays_text_in_every_format() {
    let query = "select '=1+1' as \"@a\", -2 as b, null as b, 'x,' || char(27) as c";
    assert_eq!(
        sql(&["-o", "csv", query]).ok(),
        "'@a,b,b,c\n'=1+1,-2,,\"x,\\u{1b}\"\n"
    );
    let object = json!({"@a": "=1+1", "b": -2, "b:2": null, "c": "x,\u{1b}"});
    assert_eq!(sql(&["-o", "json", query]).json(), json!([object]));
    assert_eq!(
        sql(&[query]).ok(),
        "@a     b    b      c\n=1+1   -2   NULL   x,\\u{1b}\n"
    );
}

#[test]
fn no_format_passes_a_terminal_escape() {
    let query = "select char(27, 127, 155, 8238) as \"\u{9b}\"";
    for format in ["table", "csv", "json"] {
        let text = sql(&["-o", format, query]).ok();
        assert!(
            text.chars().all(|c| c == '\n' || (' '..='~').contains(&c)),
            "{text:?}"
        );
    }
    let rows = sql(&["-o", "json", query]).json();
    assert_eq!(rows, json!([{"\u{9b}": "\u{1b}\u{7f}\u{9b}\u{202e}"}]));
}

#[test]
fn a_query_is_limited_in_time_and_memory() {
    let endless = |select| {
        format!("with recursive n(i) as (select 1 union all select i + 1 from n) {select}")
    };
    for (limit, select, cause) in [
        ("--timeout=1s", "select count(*) from n", "see --timeout"),
        (
            "--max-memory=16",
            "select zeroblob(9999) || i from n order by 1",
            "see --max-memory",
        ),
        (
            "--timeout=60s",
            "select printf('%*d', i * 100000, i) from n",
            "a table may take",
        ),
        ("--timeout=60s", "select zeroblob(500000000)", "too big"),
    ] {
        let refusal = sql(&[limit, &endless(select)]).failure();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn the_schema_needs_no_cluster_and_the_documented_queries_run() {
    let schema = run(queuelens().args(["sql", "--schema"])).ok();
    Connection::open_in_memory()
        .unwrap()
        .execute_batch(&schema)
        .unwrap();
    let blocks = include_str!("../../docs/sql.md").split("```sql\n").skip(1);
    let queries = blocks
        .map(|block| block.split_once("```").unwrap().0)
        .collect_vec();
    assert!(queries.len() >= 5);
    for query in queries {
        assert_ne!(sql(&["-o", "json", query]).json(), json!([]), "{query}");
    }
}
