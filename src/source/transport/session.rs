//! Keeping one credential in use until it expires or the cluster stops accepting it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use http::{Request, Response, StatusCode, header::AUTHORIZATION};
use jiff::Timestamp;
use kube::{Client, Config, client::Body};
use tokio::sync::Mutex;
use tower::BoxError;

use super::{
    connector,
    credential::{Credential, Error, Origin},
};

/// How long to leave a plugin alone after it has failed, or has given a credential that never worked.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// A credential, and the connections that present it.
pub struct Session {
    credential: Credential,
    client: Client,
    started: Instant,
    was_accepted: AtomicBool,
    was_refused: AtomicBool,
}

pub struct Sessions {
    config: Config,
    quiet: bool,
    /// Locked during a renewal, so that requests share one run of the plugin.
    state: Arc<Mutex<State>>,
}

struct State {
    session: Arc<Session>,
    failure: Option<(Instant, Arc<Error>)>,
}

impl Session {
    async fn start(config: &Config, quiet: bool, last: Option<&Self>) -> Result<Arc<Self>, Error> {
        let credential = Credential::fetch(&config.auth_info, quiet).await?;
        // A connection keeps the certificate that it was opened with.
        let client = match last {
            Some(last) if last.credential.identity == credential.identity => last.client.clone(),
            _ => connector::client(config, &credential)?,
        };
        Ok(Arc::new(Self {
            credential,
            client,
            started: Instant::now(),
            was_accepted: AtomicBool::new(false),
            was_refused: AtomicBool::new(false),
        }))
    }

    pub async fn send(&self, mut request: Request<Body>) -> kube::Result<Response<Body>> {
        if let Some(bearer) = &self.credential.bearer {
            request.headers_mut().insert(AUTHORIZATION, bearer.clone());
        }
        let response = self.client.send(request).await?;
        match response.status() {
            StatusCode::UNAUTHORIZED => self.was_refused.store(true, Relaxed),
            _ => self.was_accepted.store(true, Relaxed),
        }
        Ok(response)
    }

    /// Whether it is time to fetch the credential again.
    pub fn is_stale(&self) -> bool {
        let Credential {
            origin, expires, ..
        } = &self.credential;
        let has_expired = expires.is_some_and(|expires| expires <= Timestamp::now());
        let may_change = *origin != Origin::Inline
            && (self.was_accepted.load(Relaxed) || self.started.elapsed() > PAUSE_AFTER_FAILURE);
        has_expired || (self.was_refused.load(Relaxed) && may_change)
    }
}

impl Sessions {
    pub async fn start(config: Config, quiet: bool) -> Result<Arc<Self>, Error> {
        let state = State {
            session: Session::start(&config, quiet, None).await?,
            failure: None,
        };
        Ok(Arc::new(Self {
            config,
            quiet,
            state: Arc::new(Mutex::new(state)),
        }))
    }

    pub async fn current(self: &Arc<Self>) -> Result<Arc<Session>, BoxError> {
        let mut state = Arc::clone(&self.state).lock_owned().await;
        let has_just_failed = match &state.failure {
            Some((time, _)) => time.elapsed() < PAUSE_AFTER_FAILURE,
            None => false,
        };
        if state.session.is_stale() && !has_just_failed {
            // A task of its own, so that a login outlives a request that gives up on it.
            let sessions = Arc::clone(self);
            let renewal = tokio::spawn(async move {
                sessions.renew(&mut state).await;
                state
            });
            state = renewal.await?;
        }
        match &state.failure {
            Some((_, error)) if state.session.credential.origin == Origin::Plugin => {
                Err(Arc::clone(error).into())
            }
            // What a file held may well be good after the file has gone.
            _ => Ok(Arc::clone(&state.session)),
        }
    }

    async fn renew(&self, state: &mut State) {
        match Session::start(&self.config, self.quiet, Some(&state.session)).await {
            Ok(session) => (state.session, state.failure) = (session, None),
            Err(error) => state.failure = Some((Instant::now(), Arc::new(error))),
        }
    }
}
