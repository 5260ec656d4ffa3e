//! The `queuelens.dev` group on a long queue: one job, one namespace, `why` and watches.

use std::cell::Cell;
use std::time::Duration;

use crate::bench::Target::{self, AtLeast, AtMost};
use crate::bench::{Load, Samples, figure, interleave, millis, note, timed};
use crate::churn;
use crate::data::{Place, SMALL_TEAM, Shape, TEAMS, team};
use crate::rig::{Rig, Site, peak_memory, percent};
use crate::support::objects::{LENS, names};
use crate::support::{Crds, Http, Watch};

const WATCHERS: usize = 500;
/// Each of these moves most of the queue, so every watcher has something to hear.
const WRITES_A_SECOND: u32 = 20;

pub fn by_name(rig: &Rig) {
    let (small, large) = (rig.site(1_000, Crds::V1beta2), rig.large());
    let (_small_server, small_http) = small.serve();
    let (server, http) = large.serve();

    let path = |index| workload_path(&Shape::Plain.place(index, large.pending));
    let lookups = Load::get(&http, (0..large.pending).map(path));
    let pages = large.pages(&http);
    let [lookups, pages] = interleave(rig.each, [&|d| lookups.run(d), &|d| pages.run(d)]);
    percent(
        "lookups by name, of 50-row pages",
        &lookups,
        &pages,
        AtLeast(100.0),
    );

    let [few, many] = [&small_http, &http].map(|http| {
        let path = namespace_path(&team(0));
        assert_eq!(names(&http.get(&path).ok()).len(), SMALL_TEAM);
        Load::get(http, [path])
    });
    let [few, many] = interleave(rig.each, [&|d| few.run(d), &|d| many.run(d)]);
    let name = format!("a small namespace's list, of that at {}", small.pending);
    percent(&name, &many, &few, AtLeast(70.0));

    large.cluster.register(LENS, server.port());
    let answers: Samples = (0..20).map(|_| time_why(large)).collect();
    let worst = format!("worst {:.0} ms", millis(answers.percentile(100)));
    let median = millis(answers.median());
    figure(
        "`why` through kube-apiserver",
        median,
        " ms",
        AtMost(100.0),
        &worst,
    );
    large.cluster.unregister(LENS);

    peak_memory(&server, 150.0);
}

/// What `why` costs kube-apiserver where no server is installed.
pub fn without_server(rig: &Rig) {
    let site = rig.large();
    // kube-apiserver fills its cache of Workloads at the first list, which is not the cost of `why`.
    drop(site.serve());
    let waiting = random_place(site);
    for (stage, namespace, job) in [
        ("finished", team(1), "done-0"),
        ("waiting", waiting.namespace, &waiting.owner),
    ] {
        let before = site.cluster.apiserver_cpu_time();
        let arguments = ["why", &format!("pytorchjob/{job}"), "-n", &namespace];
        let took = timed(|| site.cluster.admin.queuelens(&arguments).ok());
        let spent = site.cluster.apiserver_cpu_time() - before;
        let name = format!("kube-apiserver's CPU for a {stage} job");
        figure(
            &name,
            spent.as_secs_f64(),
            " s",
            Target::None,
            &format!("answered in {took:.1?}"),
        );
    }
}

pub fn watchers(rig: &Rig) {
    let site = rig.large();
    let (server, http) = site.serve();
    let pages = site.pages(&http);
    let read = |d| churn::under(&site.cluster, WRITES_A_SECOND, || pages.run(d)).0;
    let heard = Cell::new(0);
    let read_watched = |d| {
        let watches = open_watches(site, &http);
        let received = || watches.iter().map(Watch::received_bytes).sum::<usize>();
        let before = received();
        let stats = read(d);
        assert!(!watches.iter().any(Watch::has_ended), "a watch ended");
        heard.set(heard.get() + received() - before);
        stats
    };
    // Long turns, since watch events are held back to be coalesced.
    let [alone, watched] = interleave(2 * rig.each, [&read, &read_watched]);
    percent(
        "reads kept beside 500 watchers",
        &watched,
        &alone,
        AtLeast(70.0),
    );
    note(&format!(
        "{TEAMS} watch a namespace, the rest one job; under {WRITES_A_SECOND} writes/s they heard {} KiB",
        heard.get() >> 10,
    ));
    peak_memory(&server, 150.0);
}

pub fn namespace_path(namespace: &str) -> String {
    format!("/apis/{LENS}/namespaces/{namespace}/pendingworkloads")
}

pub fn workload_path(place: &Place) -> String {
    format!("{}/{}", namespace_path(&place.namespace), place.name)
}

fn random_place(site: &Site) -> Place {
    Shape::Plain.place(fastrand::usize(..site.pending), site.pending)
}

fn time_why(site: &Site) -> Duration {
    let place = random_place(site);
    let job = format!("pytorchjob/{}", place.owner);
    let arguments = ["why", &job, "-n", &place.namespace];
    timed(|| site.reader().queuelens(&arguments).ok())
}

/// The watches that `kubectl get pw -w` and `kubectl get pw NAME -w` open.
fn open_watches(site: &Site, http: &Http) -> Vec<Watch> {
    let of_namespace = |index| {
        let path = namespace_path(&team(index));
        let list = http.get(&path).ok();
        let version = list["metadata"]["resourceVersion"].as_str().unwrap();
        format!("{path}?watch=true&resourceVersion={version}")
    };
    let of_one_job = |_| {
        let place = random_place(site);
        let (path, name) = (namespace_path(&place.namespace), place.name);
        format!("{path}?watch=true&resourceVersion=0&fieldSelector=metadata.name%3D{name}")
    };
    let paths = (0..TEAMS).map(of_namespace);
    let paths = paths.chain((TEAMS..WATCHERS).map(of_one_job));
    paths.map(|path| http.watch(&path)).collect()
}
