//! TrainJob admission over HTTP.
//!
//! kube-apiserver sends a webhook no credentials, unless the webhook's Service is kube-apiserver
//! itself. So besides Trainer's two paths there are two in our API group, at which reviews arrive
//! through the aggregation layer, from a caller that we know.

mod guard;
mod review;
mod validator;

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::State, routing::post};
use jiff::Timestamp;

use self::review::{
    AdmissionError, AdmissionOperation, AdmissionRequest, AdmissionResponse, ReviewBody,
};
pub use self::validator::Validator;
use super::lens::{API_VERSION, may_read};
use crate::{
    apiserver::Caller,
    source::ClusterClient,
    store::Store,
    trainjob::{self, Audience, Preview, Registry, TrainJob},
};

/// A user's other requests may be ahead of a preview, and must not hold up the job's admission.
const PREVIEW_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "webhooks")]
#[command(next_help_heading = "TrainJob admission")]
pub struct WebhookOptions {
    /// Give verdicts only to callers who may read the job's namespace
    #[arg(long, value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    private_verdicts: bool,
}

pub struct Routes {
    /// Authenticated if credentials come, and never authorized.
    pub webhooks: Router,
    /// Authorized by path, like the rest of the API.
    pub aggregated: Router,
}

struct Webhooks {
    options: WebhookOptions,
    store: Arc<Store>,
    validator: Validator,
}

/// `cluster` is absent with `--from` and `--demo`.
pub fn routes(
    options: WebhookOptions,
    store: &Arc<Store>,
    cluster: Option<ClusterClient>,
) -> Routes {
    let hooks = Arc::new(Webhooks {
        options,
        store: Arc::clone(store),
        validator: Validator::new(cluster),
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
async fn mutate(body: ReviewBody) -> AdmissionResponse {
    body.respond(async |request, response| {
        if request.operation != AdmissionOperation::Delete {
            let job = request.job()?;
            // Trainer's defaulter reads the old job itself, so this failure is a denial there.
            let old = request.replaced().map_err(AdmissionError::into_denial)?;
            response.patch = trainjob::stamp_times(job, old, Timestamp::now());
        }
        Ok(())
    })
    .await
}

async fn validate(
    State(hooks): State<Arc<Webhooks>>,
    caller: Caller,
    body: ReviewBody,
) -> AdmissionResponse {
    body.respond(async |request, response| match request.operation {
        AdmissionOperation::Create | AdmissionOperation::Update => {
            hooks.validate(&caller, request, response).await
        }
        AdmissionOperation::Delete => request.old_job().map(drop),
        AdmissionOperation::Connect => Ok(()),
        AdmissionOperation::Unknown => Err(AdmissionError::malformed("the operation is unknown")),
    })
    .await
}

/// Only warns, whatever it is sent.
async fn preview(
    State(hooks): State<Arc<Webhooks>>,
    caller: Caller,
    body: ReviewBody,
) -> AdmissionResponse {
    let response = body.respond(async |request, response| {
        let job = request.job()?;
        if request.wants_preview(job)
            && guard::audience(&caller, request, job).await == Audience::Reader
        {
            let registry = hooks.store.state().training.clone();
            response.warnings = hooks.preview(&caller, request, job, registry).await;
        }
        Ok(())
    });
    response.await.allowed()
}

impl Webhooks {
    async fn validate(
        &self,
        caller: &Caller,
        request: &AdmissionRequest<'_>,
        response: &mut AdmissionResponse,
    ) -> Result<(), AdmissionError> {
        let (job, old) = (request.job()?, request.replaced()?);
        if self.options.private_verdicts && !may_read(caller, job.namespace()).await {
            return Err(AdmissionError::denied(guard::PRIVATE_VERDICTS.into()));
        }
        let state = Arc::clone(&self.store.state());
        let (verdict, registry) = self
            .validator
            .validate(job, old, &state.training, &state.coverage)
            .await
            .map_err(|unreadable| AdmissionError::denied(unreadable.to_string()))?;

        let wants_preview = verdict.is_allowed() && request.wants_preview(job);
        let audience = if wants_preview || verdict.has_private_details() {
            guard::audience(caller, request, job).await
        } else {
            Audience::Anyone
        };
        let denial = verdict.denial(audience);
        response.warnings = verdict.warnings;
        if wants_preview && audience == Audience::Reader {
            let registry = Registry::clone(&registry);
            response
                .warnings
                .extend(self.preview(caller, request, job, registry).await);
        }
        match denial {
            Some(message) => Err(AdmissionError::denied(message)),
            None => Ok(()),
        }
    }

    /// The preview as warnings. There are none if it cannot be worked out, even for a bug of ours.
    async fn preview(
        &self,
        caller: &Caller,
        request: &AdmissionRequest<'_>,
        job: &Arc<TrainJob>,
        registry: Registry,
    ) -> Vec<String> {
        let (store, job) = (Arc::clone(&self.store), Arc::clone(job));
        let lines = move || {
            let view = store.view();
            let readiness = &view.state.readiness;
            if readiness.unavailable.is_some() {
                return None;
            }
            let mut lines = Preview::of(&job, &registry, &view).ok()?.lines;
            lines.extend_from_slice(&readiness.warnings);
            Some(lines)
        };
        // kube-apiserver sends everyone's reviews, so the work counts against the user that it names.
        let payer = if caller.user().is_privileged() {
            &caller.on_behalf_of(request.user())
        } else {
            caller
        };
        let lines = tokio::time::timeout(PREVIEW_TIMEOUT, payer.run(move |_| lines())).await;
        let Ok(Ok(Some(lines))) = lines else {
            return Vec::new();
        };
        lines
            .iter()
            .map(|line| format!("queuelens: {line}"))
            .collect()
    }
}
