//! The embedded page, and the proxy through which it reads a cluster.
//!
//! The page's files are served as they are written, so building queuelens needs no Node.js.

mod account;
mod client;
mod proxy;
mod sign_in;

use axum::{Router, routing::get};
use http::{HeaderValue, header};
use tower_http::set_header::SetResponseHeaderLayer;

pub use self::{
    client::{ConnectError, client_without_credentials},
    sign_in::OneTimeSecret,
};
use self::{proxy::Upstream, sign_in::SignIn};
use crate::apiserver::Api;

/// Only our own files may load, and no string may become markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/assets/", $name), include_str!(concat!("web/", $name)))),*]
    };
}

const PAGE: (&str, &str) = ("/", include_str!("web/index.html"));
const ASSETS: &[(&str, &str)] = assets![
    "api.js",
    "base.css",
    "chrome.js",
    "cohorts.js",
    "dom.js",
    "fit.js",
    "fixes.js",
    "format.js",
    "icon.svg",
    "job.css",
    "job.js",
    "line.css",
    "line.js",
    "main.js",
    "overview.js",
    "parts.css",
    "parts.js",
    "queue.js",
    "reasons.js",
    "request.js",
    "route.js",
    "rows.js",
    "running.js",
    "session.css",
    "session.js",
    "states.js",
    "summary.js",
    "trend.js",
    "try.js",
    "views.css",
    "waiting.js",
];

/// The page, for a server that has the API itself and lets anyone read it.
pub fn open_pages() -> Router {
    pages(SignIn::None)
}

/// The dashboard of the one user whose credentials `client` has.
pub fn private_api(client: kube::Client, secret: OneTimeSecret) -> Api {
    Api {
        protected: proxy::routes(Upstream::AsUser(client)),
        pages: pages(SignIn::Address(secret)),
        ..Api::default()
    }
}

/// The dashboard of everyone who has a token. `client` has no credentials.
pub fn shared_api(client: kube::Client) -> Api {
    let forwarded = proxy::routes(Upstream::AsCaller(client.clone()));
    Api {
        protected: forwarded.merge(account::routes(client)),
        pages: pages(SignIn::Token),
        ..Api::default()
    }
}

/// The page at `/`, its files under `/assets`, and `/sign-in`.
fn pages(sign_in: SignIn) -> Router {
    let files = ASSETS.iter().chain([&PAGE]);
    let router = files.fold(Router::new(), |router, &(path, body)| {
        router.route(
            path,
            get(([(header::CONTENT_TYPE, content_type(path))], body)),
        )
    });
    with_policy(router, POLICY).merge(as_data(sign_in.routes()))
}

/// Whatever these routes send is data, even if someone opens it in a tab.
fn as_data(router: Router) -> Router {
    with_policy(router, "default-src 'none'; sandbox")
}

/// Gives each route's responses a content security policy, and has browsers believe their type.
fn with_policy(router: Router, policy: &'static str) -> Router {
    let set =
        |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    router.route_layer((
        set(header::CONTENT_SECURITY_POLICY, policy),
        set(header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ))
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    }
}
