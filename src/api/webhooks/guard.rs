//! Who may learn about a namespace from a review.
//!
//! A review's `userInfo` is only its sender's word. So the sender must be allowed to read the
//! namespace as well, and then gains nothing by lying.

use std::time::Duration;

use super::review::AdmissionRequest;
use crate::{
    api::lens::may_read,
    apiserver::Caller,
    trainjob::{Audience, TrainJob},
};

pub const PRIVATE_VERDICTS: &str =
    "verdicts are given only to callers who may list pendingworkloads in the TrainJob's namespace";

/// How long a review waits for access reviews that would only add to its answer.
const ACCESS_REVIEW_TIMEOUT: Duration = Duration::from_millis(500);

/// Whether both the caller and the user for whom it asks may read the job's namespace.
pub async fn audience(caller: &Caller, request: &AdmissionRequest<'_>, job: &TrainJob) -> Audience {
    let user = caller.on_behalf_of(request.user());
    let namespace = job.namespace();
    let both = async { may_read(caller, namespace).await && may_read(&user, namespace).await };
    match tokio::time::timeout(ACCESS_REVIEW_TIMEOUT, both).await {
        Ok(true) => Audience::Reader,
        Ok(false) | Err(_) => Audience::Anyone,
    }
}
