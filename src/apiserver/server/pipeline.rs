//! The path of a request: authenticate, authorize, take a seat, route, count.
//!
//! These steps are one function rather than a stack of layers, because they share state and an
//! order, and each must fail with a `Status`. What needs neither is in [`super::layers`].

use std::{
    any::Any,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Body,
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use http::{HeaderMap, HeaderValue, Request, Version, header};
use http_body::Body as _;
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tower_http::catch_panic::{CatchPanic, ResponseForPanic};

use super::{
    Api, Delegation, Guard,
    body::Metered,
    connection::{ActiveRequest, ConnectionState},
    health::{self, HealthChecks},
    local,
    metrics::{RequestMetrics, RouteLabels},
};
use crate::apiserver::{
    Caller, Query, ServerOptions, Status, User, options,
    request_info::RequestInfo,
    shares::{Seat, Shares},
    workers::Workers,
};

/// Only a few bodies above this size are read at once.
const LARGE_REQUEST_BODY: u64 = 128 * 1024;
const LARGE_REQUESTS: u32 = 8;

pub struct Pipeline {
    pub guard: Guard,
    pub health: HealthChecks,
    /// Ends watches and closes connections.
    pub stopping: CancellationToken,
    pub connections: Shares<IpAddr>,
    requests: Seats,
    /// Apart, so that no number of strangers can keep a user waiting.
    anonymous_requests: Seats,
    watches: Shares<String>,
    request_timeout: Duration,
    workers: Arc<Workers>,
    metrics: RequestMetrics,
    protected: Router,
    open: Router,
    local_caller: Caller,
    anonymous: Arc<User>,
}

struct Seats {
    small: Shares<String>,
    large: Shares<String>,
}

/// The kinds of path, which differ in who may call them.
#[derive(Clone, Copy, PartialEq)]
enum Area {
    /// Anyone, however busy the server is.
    Health,
    /// Those whom the cluster authorizes.
    Metrics,
    /// The same.
    Protected,
    /// Anyone: webhooks, and pages.
    Open,
}

/// What is learned about a request on its way in and needed on its way out.
struct RequestState {
    route: RouteLabels,
    seat: Option<Arc<Seat>>,
    is_watch: bool,
}

impl Area {
    fn of(path: &str) -> Self {
        match path.split('/').nth(1) {
            Some("apis" | "api" | "openapi" | "version") => Self::Protected,
            _ if path == "/metrics" => Self::Metrics,
            _ if health::endpoint(path).is_some() => Self::Health,
            _ => Self::Open,
        }
    }
}

impl Pipeline {
    pub fn new(api: Api, options: &ServerOptions, guard: Guard) -> Self {
        let open = match guard.delegated() {
            Some(_) => api.webhooks,
            None => api.webhooks.merge(api.pages),
        };
        let seats = || Seats {
            small: Shares::new(options.max_requests_inflight, 4),
            large: Shares::new(LARGE_REQUESTS, 4),
        };
        Self {
            guard,
            health: HealthChecks::new(api.ready),
            stopping: CancellationToken::new(),
            connections: Shares::new(options.max_connections, 2),
            requests: seats(),
            anonymous_requests: seats(),
            watches: Shares::new(options.max_watches, 4),
            request_timeout: options.request_timeout,
            workers: Arc::default(),
            metrics: RequestMetrics::new(&api.catalog, api.metrics),
            protected: with_fallbacks(api.protected.merge(api.catalog.routes())),
            open: with_fallbacks(open),
            local_caller: Caller::local(),
            anonymous: Arc::new(User::anonymous()),
        }
    }

    pub async fn handle(
        self: &Arc<Self>,
        request: Request<Incoming>,
        active: ActiveRequest,
    ) -> http::Response<Metered> {
        let started = Instant::now();
        let connection = &active.0;
        let version = request.version();
        let query = Query::of(request.uri());
        let deadline = started + self.timeout(&query);
        let mut state = RequestState {
            route: RouteLabels::other("", "other"),
            seat: None,
            is_watch: false,
        };

        let answer = self.answer(request, &query, connection, &mut state);
        let mut response = match tokio::time::timeout_at(deadline.into(), answer).await {
            Ok(answer) => answer.into_response(),
            Err(_) => Status::timeout("the request took too long").into_response(),
        };
        self.metrics
            .record(state.route, response.status(), started.elapsed());

        // Closing an idle HTTP/1 connection later could race with the client's next request.
        if version != Version::HTTP_2
            && (connection.is_over_limit || self.health.is_shutting_down())
        {
            response
                .headers_mut()
                .insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response.map(|body| {
            if state.is_watch {
                Metered::new(self.until_stopping(body), state.seat, None, active)
            } else {
                Metered::new(body, state.seat, Some(deadline), active)
            }
        })
    }

    async fn answer(
        self: &Arc<Self>,
        mut request: Request<Incoming>,
        query: &Query,
        connection: &ConnectionState,
        state: &mut RequestState,
    ) -> Result<Response, Status> {
        let area = Area::of(query.path());
        let info = RequestInfo::parse(request.method(), query)?;
        state.route = match area {
            Area::Health => RouteLabels::other(info.verb, "health"),
            Area::Metrics => RouteLabels::other(info.verb, "metrics"),
            Area::Protected => self.metrics.route_of(&info),
            Area::Open if info.verb == "post" => RouteLabels::other(info.verb, "webhook"),
            Area::Open => RouteLabels::other(info.verb, "other"),
        };
        if connection.is_over_limit && area != Area::Health {
            return Err(Status::too_many_requests("too many connections"));
        }
        let mut caller = self.identify(&request, area, connection).await?;
        refuse_impersonation(request.headers())?;
        let router = match area {
            Area::Health => return Ok(self.health.answer(request.uri())),
            Area::Metrics => {
                caller.authorize(info.action()).await?;
                // Its cost grows with the cluster.
                let pipeline = Arc::clone(self);
                return caller.run(move |_| pipeline.scrape()).await;
            }
            Area::Protected => {
                caller.authorize(info.action()).await?;
                &self.protected
            }
            Area::Open => &self.open,
        };
        state.is_watch = info.verb == "watch";
        state.seat = self
            .seat(&request, caller.user(), connection, state.is_watch)
            .await?
            .map(Arc::new);
        caller.seat = state.seat.clone();
        request.extensions_mut().insert(caller);
        let router = CatchPanic::custom(router.clone(), PanicResponse);
        let Ok(response) = router.oneshot(request).await;
        Ok(response.map(Body::new))
    }

    async fn identify(
        &self,
        request: &Request<Incoming>,
        area: Area,
        connection: &ConnectionState,
    ) -> Result<Caller, Status> {
        let headers = request.headers();
        match &self.guard {
            Guard::Local => {
                local::refuse_other_sites(request.uri(), headers)?;
                Ok(self.local_caller.clone())
            }
            Guard::Private(secret) => {
                local::refuse_other_sites(request.uri(), headers)?;
                if matches!(area, Area::Metrics | Area::Protected) {
                    local::require_secret(secret, headers)?;
                }
                Ok(self.local_caller.clone())
            }
            Guard::Proxy(owners) => {
                let user = match area {
                    // A proxy cannot tell who may read them.
                    Area::Metrics => return Err(Status::no_such_path()),
                    Area::Protected => owners.identify(headers).await?,
                    Area::Health | Area::Open => self.anonymous.clone(),
                };
                Ok(self.local_caller.on_behalf_of(Arc::unwrap_or_clone(user)))
            }
            Guard::Cluster(delegation) => {
                self.authenticate(delegation, request, area, connection)
                    .await
            }
        }
    }

    async fn authenticate(
        &self,
        delegation: &Delegation,
        request: &Request<Incoming>,
        area: Area,
        connection: &ConnectionState,
    ) -> Result<Caller, Status> {
        let authenticator = &delegation.authenticator;
        let user = match authenticator
            .authenticate(&connection.peer, request.headers())
            .await
        {
            Ok(Some(user)) => user,
            // Refusing a webhook call would stop the cluster from admitting the object.
            _ if area == Area::Open => self.anonymous.clone(),
            unknown => {
                // Strangers do not get to keep a connection on which streams are nearly free.
                if request.version() == Version::HTTP_2 {
                    connection.closing.cancel();
                }
                unknown?;
                self.anonymous.clone()
            }
        };
        Ok(Caller::new(
            user,
            delegation.authorizer.clone(),
            self.workers.clone(),
        ))
    }

    /// kube-apiserver probes us as `system:masters`, and must never find us full.
    async fn seat(
        &self,
        request: &Request<Incoming>,
        user: &User,
        connection: &ConnectionState,
        is_watch: bool,
    ) -> Result<Option<Seat>, Status> {
        let address = user
            .is_anonymous()
            .then(|| connection.peer.address.to_string());
        let client = address.as_deref().unwrap_or(user.client());
        if is_watch {
            let seat = self.watches.try_take(client);
            return seat
                .map(Some)
                .ok_or_else(|| Status::too_many_requests("too many watches"));
        }
        let seats = if user.is_anonymous() {
            &self.anonymous_requests
        } else {
            &self.requests
        };
        let length = request.body().size_hint().upper();
        let shares = if length.is_none_or(|length| length > LARGE_REQUEST_BODY) {
            &seats.large
        } else if user.is_privileged() {
            return Ok(None);
        } else {
            &seats.small
        };
        // Callers of a proxy share the connections from its Ingress. One whose requests waited
        // here could hold them all.
        let seat = if matches!(self.guard, Guard::Proxy(_)) && !user.is_anonymous() {
            shares.try_take(client)
        } else {
            shares.take(client, self.request_timeout / 4).await
        };
        seat.map(Some)
            .ok_or_else(|| Status::too_many_requests("too many requests"))
    }

    /// A client can only shorten the timeout.
    fn timeout(&self, query: &Query) -> Duration {
        let asked = query
            .get("timeout")
            .and_then(|text| options::duration(&text).ok());
        let asked = asked.filter(|timeout| !timeout.is_zero());
        asked.map_or(self.request_timeout, |asked| {
            asked.min(self.request_timeout)
        })
    }

    fn until_stopping(&self, body: Body) -> Body {
        let stopping = self.stopping.clone().cancelled_owned();
        Body::from_stream(body.into_data_stream().take_until(stopping))
    }

    fn scrape(&self) -> Response {
        let in_use = [
            (
                "open_connections",
                "Connections open",
                self.connections.in_use(),
            ),
            ("open_watches", "Watches open", self.watches.in_use()),
            (
                "requests_in_flight",
                "Requests that hold a seat",
                self.requests.small.in_use() + self.anonymous_requests.small.in_use(),
            ),
        ];
        let in_use = in_use.map(|(name, help, count)| (name, help, count as i64));
        let expiry = self.guard.delegated().map(|delegation| {
            let help = "When the serving certificate expires";
            (
                "certificate_expiry_timestamp_seconds",
                help,
                delegation.tls.expiry(),
            )
        });
        self.metrics.answer(in_use.into_iter().chain(expiry))
    }
}

#[derive(Clone)]
struct PanicResponse;

impl ResponseForPanic for PanicResponse {
    type ResponseBody = Body;

    fn response_for_panic(&mut self, _: Box<dyn Any + Send>) -> Response {
        Status::bug().into_response()
    }
}

/// Makes every miss a `Status`, and builds the routes once instead of on each request.
fn with_fallbacks(router: Router) -> Router {
    router
        .method_not_allowed_fallback(async || Status::method_not_allowed())
        .fallback(async || Status::no_such_path())
        .with_state(())
}

/// kube-apiserver resolves impersonation before it proxies, so only direct clients send it.
/// Ignoring it would answer with the wrong user's rights.
fn refuse_impersonation(headers: &HeaderMap) -> Result<(), Status> {
    if !headers
        .keys()
        .any(|name| name.as_str().starts_with("impersonate-"))
    {
        return Ok(());
    }
    Err(if headers.contains_key("impersonate-user") {
        Status::forbidden("impersonation works only through kube-apiserver")
    } else {
        Status::bad_request("impersonation needs an Impersonate-User header")
    })
}
