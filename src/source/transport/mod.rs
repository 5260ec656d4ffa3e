//! The HTTP client for a cluster. It retries, times out and renews credentials as client-go does.
//!
//! `kube`'s own builder is not used: it runs a credential plugin three times, never renews a
//! certificate, and refuses X.509 v1 ones. Its retries also cover 503s, which would hide an outage.

mod connector;
mod credential;
mod session;

use std::{sync::Arc, time::Duration};

use http::{
    HeaderName, HeaderValue, Request, Response, StatusCode, Uri,
    header::{RETRY_AFTER, USER_AGENT},
};
use kube::{Client, Config, client::Body};
use tokio::time::{error::Elapsed, sleep, timeout};
use tower::BoxError;

pub use self::credential::{Error, pem_certificates};
use self::session::Sessions;

/// As many as client-go makes.
const MAX_RETRIES: u32 = 10;
/// API Priority and Fairness asks for 32 seconds at most.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

tokio::task_local! {
    /// Not an extension of the request, because `kube`'s typed calls do not expose theirs.
    static ATTEMPT_TIMEOUT: Duration;
}

#[derive(Clone, Copy, Default)]
pub struct ConnectOptions {
    /// The limit on each request with its retries. Of a watch it covers only the start.
    pub request_timeout: Option<Duration>,
    /// Keeps a credential plugin from prompting and from writing to the terminal.
    pub quiet: bool,
}

/// The user's own limit. Unlike an attempt that times out, it is no sign that a server is down.
#[derive(Debug, thiserror::Error)]
#[error("the API server did not answer in time, given --request-timeout")]
struct RequestTimedOut;

/// Runs the credential plugin, if there is one, but sends nothing yet.
pub async fn connect(mut config: Config, options: ConnectOptions) -> Result<Client, Error> {
    config.headers.push(user_agent());
    let namespace = config.default_namespace.clone();
    let sessions = Sessions::start(config, options.quiet).await?;
    let service = tower::service_fn(move |request| {
        let sessions = Arc::clone(&sessions);
        async move {
            let reply = send(&sessions, request, options.request_timeout.is_some());
            let limit = options.request_timeout.unwrap_or(Duration::MAX);
            timeout(limit, reply).await.map_err(|_| RequestTimedOut)?
        }
    });
    Ok(Client::new(service, namespace))
}

/// The header that names us in the audit log.
pub fn user_agent() -> (HeaderName, HeaderValue) {
    let value = concat!("queuelens/v", env!("CARGO_PKG_VERSION"));
    (USER_AGENT, HeaderValue::from_static(value))
}

/// Limits each attempt at the requests that `future` makes. Time spent on a login, or on a pause
/// that the server asked for, does not count.
pub async fn with_attempt_timeout<F: Future>(limit: Duration, future: F) -> F::Output {
    ATTEMPT_TIMEOUT.scope(limit, future).await
}

/// Whether an attempt took longer than [`with_attempt_timeout`] allows.
pub fn is_timeout(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Service(error) if error.is::<Elapsed>())
}

async fn send(
    sessions: &Arc<Sessions>,
    request: Request<Body>,
    has_deadline: bool,
) -> Result<Response<Body>, BoxError> {
    let (head, body) = request.into_parts();
    let body = body.collect_bytes().await?;
    let limit = ATTEMPT_TIMEOUT.try_with(|limit| *limit).ok();
    let is_watch = is_watch(&head.uri);
    // A time limit must also cover a body that stalls.
    let reads_body = !is_watch && (has_deadline || limit.is_some());
    // Whoever follows a watch must learn at once that it is down, and has a backoff of its own.
    let mut retries_left = if is_watch { 0 } else { MAX_RETRIES };
    let mut may_renew = true;
    loop {
        let session = sessions.current().await?;
        let attempt = async {
            let request = Request::from_parts(head.clone(), body.clone().into());
            let (head, mut body) = session.send(request).await?.into_parts();
            if reads_body {
                body = body.collect_bytes().await?.into();
            }
            kube::Result::<_>::Ok(Response::from_parts(head, body))
        };
        let response = timeout(limit.unwrap_or(Duration::MAX), attempt).await??;
        if response.status() == StatusCode::UNAUTHORIZED && may_renew && session.is_stale() {
            may_renew = false;
        } else if let Some(pause) = retry_after(&response)
            && retries_left > 0
        {
            retries_left -= 1;
            drop(response);
            sleep(pause).await;
        } else {
            return Ok(response);
        }
    }
}

fn is_watch(uri: &Uri) -> bool {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
        .any(|(name, value)| name == "watch" && value != "false" && value != "0")
}

/// How long to wait before asking again, if the reply invites that.
fn retry_after<B>(response: &Response<B>) -> Option<Duration> {
    let header = response.headers().get(RETRY_AFTER);
    let asked = header.and_then(|value| value.to_str().ok()?.parse().ok());
    let seconds = match response.status() {
        StatusCode::TOO_MANY_REQUESTS => asked.unwrap_or(1),
        status if status.is_server_error() => asked?,
        _ => return None,
    };
    Some(Duration::from_secs(seconds)).filter(|pause| *pause <= MAX_RETRY_AFTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_throttling_and_errors_that_name_a_pause_are_retried() {
        for (status, header, seconds) in [
            (429, Some("32"), Some(32)),
            (429, None, Some(1)),
            (429, Some("18446744073709551615"), None),
            (503, Some("2"), Some(2)),
            (503, None, None),
            (403, Some("1"), None),
        ] {
            let mut response = Response::builder().status(status);
            if let Some(value) = header {
                response = response.header(RETRY_AFTER, value);
            }
            let pause = retry_after(&response.body(()).unwrap());
            assert_eq!(
                pause,
                seconds.map(Duration::from_secs),
                "{status} {header:?}"
            );
        }
    }
}
