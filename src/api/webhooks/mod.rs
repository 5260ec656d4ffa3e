//! TrainJob admission over HTTP.
//!
//! kube-apiserver sends a webhook no credentials, unless the webhook's Service is kube-apiserver
//! itself. So besides Trainer's two paths there are two in our API group, at which reviews arrive
//! through the aggregation layer, from a caller that we know.

mod guard;
mod lookup;
mod review;

use std::sync::Arc;

use axum::{Router, extract::State, routing::post};
use jiff::Timestamp;

pub use self::lookup::Lookup;
use self::review::{Answer, Body, Operation, Refusal, Request};
use super::lens::{API_VERSION, may_read};
use crate::{
    apiserver::Caller,
    source::Cluster,
    store::Store,
    trainjob::{self, Audience, Preview, Registry, TrainJob},
};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "webhooks")]
#[command(next_help_heading = "TrainJob admission")]
pub struct Options {
    /// Give verdicts only to callers who may read the job's namespace
    #[arg(long)]
    private_verdicts: bool,
}

pub struct Routes {
    /// Authenticated if credentials come, and never authorized.
    pub webhooks: Router,
    /// Authorized by path, like the rest of the API.
    pub aggregated: Router,
}

struct Hooks {
    options: Options,
    store: Arc<Store>,
    lookup: Lookup,
}

/// `cluster` is absent with `--from` and `--demo`.
pub fn routes(options: Options, store: &Arc<Store>, cluster: Option<Cluster>) -> Routes {
    let hooks = Arc::new(Hooks {
        options,
        store: Arc::clone(store),
        lookup: Lookup::new(cluster),
    });
    let trainers = |verb| format!("/{verb}-trainer-kubeflow-org-v1alpha1-trainjob");
    let ours = |resource| format!("/apis/{API_VERSION}/{resource}");
    Routes {
        webhooks: Router::new()
            .route(&trainers("mutate"), post(mutate))
            .route(&trainers("validate"), post(validate))
            .with_state(Arc::clone(&hooks)),
        aggregated: Router::new()
            .route(&ours("trainjobvalidations"), post(validate))
            .route(&ours("trainjobpreviews"), post(preview))
            .with_state(hooks),
    }
}

/// It reads nothing but the review, so it has nothing to guard.
async fn mutate(body: Body) -> Answer {
    body.answer(async |request, answer| {
        if request.operation != Operation::Delete {
            let job = request.job()?;
            // Trainer's defaulter reads the old job itself, so this failure is a denial there.
            let old = request.replaced().map_err(Refusal::into_denial)?;
            answer.patch = trainjob::stamp_times(job, old, Timestamp::now());
        }
        Ok(())
    })
    .await
}

async fn validate(State(hooks): State<Arc<Hooks>>, caller: Caller, body: Body) -> Answer {
    body.answer(async |request, answer| match request.operation {
        Operation::Create | Operation::Update => hooks.validate(&caller, request, answer).await,
        Operation::Delete => request.old_job().map(drop),
        Operation::Connect => Ok(()),
        Operation::Unknown => Err(Refusal::malformed("the operation is unknown")),
    })
    .await
}

/// Only warns, whatever it is sent.
async fn preview(State(hooks): State<Arc<Hooks>>, caller: Caller, body: Body) -> Answer {
    let answer = body.answer(async |request, answer| {
        let job = request.job()?;
        if request.wants_preview(job)
            && guard::audience(&caller, request, job).await == Audience::Reader
        {
            answer.warnings = hooks.preview(job, &hooks.store.state().training);
        }
        Ok(())
    });
    answer.await.allowed()
}

impl Hooks {
    async fn validate(
        &self,
        caller: &Caller,
        request: &Request<'_>,
        answer: &mut Answer,
    ) -> Result<(), Refusal> {
        let (job, old) = (request.job()?, request.replaced()?);
        if self.options.private_verdicts && !may_read(caller, job.namespace()).await {
            return Err(Refusal::denied(guard::PRIVATE_VERDICTS.into()));
        }
        let state = Arc::clone(&self.store.state());
        let (verdict, registry) = (self.lookup)
            .validate(job, old, &state.training, &state.coverage)
            .await
            .map_err(|unreadable| Refusal::denied(unreadable.to_string()))?;

        let wants_preview = verdict.is_allowed() && request.wants_preview(job);
        let audience = match wants_preview || verdict.has_private_details() {
            true => guard::audience(caller, request, job).await,
            false => Audience::Anyone,
        };
        let denial = verdict.denial(audience);
        answer.warnings = verdict.warnings;
        if wants_preview && audience == Audience::Reader {
            answer.warnings.extend(self.preview(job, &registry));
        }
        denial.map_or(Ok(()), |denial| Err(Refusal::denied(denial)))
    }

    /// The preview as warnings. There are none if it cannot be worked out, even for a bug of ours.
    fn preview(&self, job: &TrainJob, registry: &Registry) -> Vec<String> {
        let lines = std::panic::AssertUnwindSafe(|| {
            let view = self.store.view();
            let readiness = &view.state.readiness;
            if readiness.unavailable.is_some() {
                return None;
            }
            let mut lines = Preview::of(job, registry, &view).ok()?.lines;
            lines.extend_from_slice(&readiness.warnings);
            Some(lines)
        });
        let lines = std::panic::catch_unwind(lines).ok().flatten();
        let lines = lines.into_iter().flatten();
        lines.map(|line| format!("queuelens: {line}")).collect()
    }
}
