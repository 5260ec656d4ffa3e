//! The scheduler's writes: bindings, conditions and events.

use std::{sync::Arc, time::Duration};

use http::{Method, header::CONTENT_TYPE};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    SchedulerOptions,
    lease::{Lease, REQUEST_TIMEOUT},
};
use crate::{
    model::{
        Kind, Name, Object,
        pod::{Pod, Unscheduled},
    },
    placement::Binding,
    source::{ClusterClient, ClusterError},
};

/// The API server refuses a longer note.
const MAX_NOTE_BYTES: usize = 1024;

pub struct ApiWriter {
    cluster: ClusterClient,
    scheduler: String,
    identity: String,
    leads_until: watch::Receiver<Instant>,
    interval: Duration,
    next_slot: Mutex<Instant>,
}

/// What became of a binding.
pub enum BindOutcome {
    /// To this node, which someone else may have chosen.
    Bound(Name),
    Gone,
    /// The pod is unbound, and our request can no longer change that.
    Failed(ClusterError),
}

/// Something to tell a pod's owner.
pub enum Notice {
    Scheduled(Binding),
    Unscheduled(Arc<Pod>, Unscheduled),
}

impl ApiWriter {
    pub fn new(cluster: ClusterClient, settings: &SchedulerOptions, lease: &Lease) -> Self {
        Self {
            cluster,
            scheduler: settings.name.clone(),
            identity: lease.identity.clone(),
            leads_until: lease.leads_until(),
            interval: Duration::from_secs(1) / settings.qps.get(),
            next_slot: Mutex::new(Instant::now()),
        }
    }

    pub async fn bind(&self, Binding { pod, node }: &Binding) -> BindOutcome {
        // The UID keeps it from binding a later pod of the same name.
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod.meta.name, "uid": pod.meta.uid},
            "target": {"kind": "Node", "name": node},
        });
        let Err(error) = self
            .send(Method::POST, &pod_path(pod, "binding"), &binding)
            .await
        else {
            tracing::debug!(pod = %pod.meta.key(), %node, "bound");
            return BindOutcome::Bound(node.clone());
        };
        tracing::warn!(pod = %pod.meta.key(), %node, %error, "binding failed");
        if !matches!(&error, ClusterError::Refused(status) if status.code < 500) {
            // It may yet take effect.
            sleep(REQUEST_TIMEOUT).await;
        }
        match self.read_back(pod).await {
            Some(Object::Pod(now)) if now.meta.uid == pod.meta.uid => now
                .node
                .clone()
                .map_or(BindOutcome::Failed(error), BindOutcome::Bound),
            _ => BindOutcome::Gone,
        }
    }

    async fn read_back(&self, pod: &Pod) -> Option<Object> {
        loop {
            self.wait_for_rate_limit().await;
            match self.cluster.get(Kind::Pod, &pod.meta.key()).await {
                Ok(found) => return found,
                Err(error) => tracing::warn!(pod = %pod.meta.key(), %error, "cannot read it back"),
            }
            sleep(REQUEST_TIMEOUT).await;
        }
    }

    /// Failures are only logged: a condition is written again if it does not show.
    pub async fn send_notice(&self, notice: Notice) {
        let (pod, sent) = match &notice {
            Notice::Scheduled(Binding { pod, node }) => {
                let note = format!("Successfully assigned {} to {node}", pod.meta.key());
                (
                    pod,
                    self.event(pod, ["Normal", "Scheduled", "Binding"], &note)
                        .await,
                )
            }
            Notice::Unscheduled(pod, why) => (pod, self.report_unschedulable(pod, why).await),
        };
        match sent {
            Ok(()) | Err(ClusterError::Absent) => {}
            Err(ClusterError::Refused(status)) if status.code == 409 => {}
            Err(error) => tracing::warn!(pod = %pod.meta.key(), %error, "cannot report on a pod"),
        }
    }

    async fn report_unschedulable(&self, pod: &Pod, why: &Unscheduled) -> Result<(), ClusterError> {
        let mut condition = json!({
            "type": "PodScheduled",
            "status": "False",
            "reason": why.reason,
            "message": why.message,
        });
        if pod.unscheduled.is_none() {
            condition["lastTransitionTime"] = format!("{:.0}", Timestamp::now()).into();
        }
        // The version keeps it off a pod that has been bound meanwhile.
        let patch = json!({
            "metadata": {"resourceVersion": pod.resource_version.map(|version| version.to_string())},
            "status": {"conditions": [condition]},
        });
        self.send(Method::PATCH, &pod_path(pod, "status"), &patch)
            .await?;
        self.event(
            pod,
            ["Warning", "FailedScheduling", "Scheduling"],
            &why.message,
        )
        .await
    }

    async fn event(
        &self,
        pod: &Pod,
        [kind, reason, action]: [&str; 3],
        note: &str,
    ) -> Result<(), ClusterError> {
        let meta = &pod.meta;
        let event = json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": {"name": format!("{}.{:016x}", meta.uid, fastrand::u64(..))},
            "eventTime": format!("{:.6}", Timestamp::now()),
            "type": kind,
            "reason": reason,
            "action": action,
            "note": &note[..note.floor_char_boundary(MAX_NOTE_BYTES)],
            "regarding": {
                "apiVersion": "v1",
                "kind": "Pod",
                "namespace": meta.namespace,
                "name": meta.name,
                "uid": meta.uid,
            },
            "reportingController": self.scheduler,
            "reportingInstance": self.identity,
        });
        let path = format!(
            "/apis/events.k8s.io/v1/namespaces/{}/events",
            meta.namespace
        );
        self.send(Method::POST, &path, &event).await
    }

    async fn send(&self, method: Method, path: &str, body: &Value) -> Result<(), ClusterError> {
        self.wait_for_rate_limit().await;
        // A process that was paused must not write before it notices that its Lease ran out.
        if *self.leads_until.borrow() <= Instant::now() {
            return Err(ClusterError::Timeout);
        }
        let content_type = match method {
            Method::PATCH => "application/strategic-merge-patch+json",
            _ => "application/json",
        };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{path}?timeout={}s", REQUEST_TIMEOUT.as_secs()))
            .header(CONTENT_TYPE, content_type)
            .body(body.to_string().into_bytes())
            .map_err(kube::Error::HttpError)?;
        let reply = timeout(REQUEST_TIMEOUT, self.cluster.client().request_text(request));
        reply.await.map_err(|_| ClusterError::Timeout)??;
        Ok(())
    }

    async fn wait_for_rate_limit(&self) {
        let now = Instant::now();
        let slot = {
            let mut next = self.next_slot.lock();
            let slot = now.max(*next);
            *next = slot + self.interval;
            slot
        };
        if slot > now {
            sleep_until(slot).await;
        }
    }
}

fn pod_path(pod: &Pod, subresource: &str) -> String {
    let meta = &pod.meta;
    format!(
        "/api/v1/namespaces/{}/pods/{}/{subresource}",
        meta.namespace, meta.name
    )
}
