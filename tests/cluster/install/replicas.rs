//! Two replicas behind one Service.

use super::rig::{PENDING, Rig};
use crate::support::{
    Build, eventually,
    objects::{cluster_queue_page, names, workload},
};

#[test]
fn a_rolling_restart_fails_no_request_and_replicas_agree() {
    let rig = Rig::start();
    let mut replicas = rig.install(2, &[]);
    rig.under_load(&[PENDING, "/apis/queuelens.dev/v1alpha1"], || {
        // Both, because kube-apiserver's connection goes to only one of them.
        for round in 0..2 {
            let old = replicas.remove(0);
            let job = workload("team", &format!("urgent-{round}"), "main");
            rig.cluster.create(&job.priority(round + 1));
            rig.cluster
                .delete(&workload("team", &format!("job-{round}"), "main"));
            old.process.signal("TERM");
            eventually("readiness to fail", || !old.http.is_ok("/readyz"));
            rig.service.remove(old.port());
            old.process.wait().ok();
            replicas.push(rig.replica(&[]));
        }
    });

    let page = cluster_queue_page("gpus");
    let answer = eventually("identical bodies", || {
        let [one, other] = [0, 1].map(|n| replicas[n].as_user(&rig.cluster.admin).get(&page));
        (one.body == other.body).then(|| one.ok())
    });
    assert_eq!(names(&answer)[..2], ["urgent-1", "urgent-0"]);
    assert_eq!(names(&answer).len(), 20);
}
