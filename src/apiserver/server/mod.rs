//! The server: listening, the path of a request, and shutting down.

mod body;
mod connection;
mod health;
mod layers;
mod local;
mod malformed;
mod metrics;
mod pipeline;
mod throttle;

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use prometheus_client::registry::Registry;
use tokio::{
    net::{TcpListener, TcpSocket},
    signal::unix::{SignalKind, signal},
};
use tokio_util::task::TaskTracker;

pub use self::throttle::Throttle;
use self::{connection::Acceptor, pipeline::Pipeline};
use super::{
    Catalog, ServerOptions,
    auth::{Authenticator, Authorizer, Secret, TokenOwners, TrustError},
    tls::{Tls, TlsError},
};

const DEFAULT_PORT: u16 = 8082;
const BACKLOG: u32 = 4096;

/// Whom the server answers.
pub enum Mode {
    /// The person at this machine: plain HTTP on loopback, with no authentication.
    Local,
    /// The same, but everything except health, webhooks and pages needs this bearer token.
    Private(Secret),
    /// A cluster's users, over plain HTTP, for routes that send their bearer tokens on. It
    /// authorizes nothing. The client has no credentials.
    Proxy(kube::Client),
    /// A cluster's users: always TLS, with authentication and authorization delegated to it.
    Cluster(kube::Client),
}

/// What the server serves.
pub struct Api {
    pub catalog: Catalog,
    /// Routes under `/apis`. Each request is authenticated, and authorized by its path.
    pub protected: Router,
    /// Routes that anyone who can reach the port may call. A caller whose credentials are missing
    /// or do not hold is anonymous.
    pub webhooks: Router,
    /// Routes for a browser, which anyone may call. [`Mode::Cluster`] leaves them out.
    pub pages: Router,
    /// Whether to take traffic, or why not yet.
    pub ready: Box<dyn Fn() -> Result<(), String> + Send + Sync>,
    /// Served at `/metrics`, after the server's own.
    pub metrics: Registry,
}

/// A server that has its port, and is ready to serve.
pub struct Server {
    options: ServerOptions,
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
}

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}; choose another address with --listen")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("{0} is not a loopback address, and without a cluster there is no authentication")]
    NotLoopback(SocketAddr),
    #[error("the --tls flags need a cluster; without one the server speaks plain HTTP on loopback")]
    TlsWithoutCluster,
    #[error(transparent)]
    Trust(#[from] TrustError),
    #[error(transparent)]
    Tls(#[from] TlsError),
}

/// How callers are identified, for each [`Mode`].
enum Guard {
    Local,
    Private(Secret),
    Proxy(TokenOwners),
    Cluster(Delegation),
}

/// The certificate, and the checks that are delegated to the cluster.
struct Delegation {
    tls: Tls,
    authenticator: Authenticator,
    authorizer: Arc<Authorizer>,
}

impl Default for Api {
    fn default() -> Self {
        Self {
            catalog: Catalog::default(),
            protected: Router::new(),
            webhooks: Router::new(),
            pages: Router::new(),
            ready: Box::new(|| Ok(())),
            metrics: Registry::default(),
        }
    }
}

impl Server {
    /// Takes the port and, on a cluster, reads its CAs and gets a certificate.
    pub async fn bind(options: ServerOptions, mode: Mode) -> Result<Self, StartError> {
        // Some container runtimes start a process with room for only 1,024 files.
        if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
        let (listener, address) = match mode {
            Mode::Local | Mode::Private(_) => listen_locally(&options)?,
            Mode::Proxy(_) | Mode::Cluster(_) => listen_in_cluster(&options)?,
        };
        let guard = match mode {
            Mode::Local => Guard::Local,
            Mode::Private(secret) => Guard::Private(secret),
            Mode::Proxy(client) => Guard::Proxy(TokenOwners::new(client)),
            Mode::Cluster(client) => Guard::Cluster(Delegation::start(client, &options).await?),
        };
        Ok(Self {
            options,
            listener,
            address,
            guard,
        })
    }

    /// Where the server listens, with the real port if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address with its scheme.
    pub fn url(&self) -> String {
        match self.guard.delegated() {
            Some(_) => format!("https://{}", self.address),
            None => format!("http://{}", self.address),
        }
    }

    /// Serves until `shutdown` completes. Then it fails `/readyz`, keeps serving for the shutdown
    /// delay, ends watches and lets other requests finish.
    pub async fn serve(self, api: Api, shutdown: impl Future<Output = ()>) {
        let pipeline = Arc::new(Pipeline::new(api, &self.options, self.guard));
        let connections = TaskTracker::new();
        let acceptor = Arc::new(Acceptor::new(pipeline.clone(), &self.options));
        let accept = async {
            loop {
                match self.listener.accept().await {
                    Ok((socket, client)) => acceptor.admit(socket, client, &connections),
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        let leave = async {
            shutdown.await;
            tracing::info!(delay = ?self.options.shutdown_delay_duration, "shutting down");
            pipeline.health.begin_shutdown();
            tokio::time::sleep(self.options.shutdown_delay_duration).await;
        };
        tokio::select! {
            () = accept => {}
            () = leave => {}
        }
        drop(self.listener);
        pipeline.stopping.cancel();
        connections.close();
        let drained = tokio::time::timeout(self.options.request_timeout, connections.wait());
        if drained.await.is_err() {
            tracing::warn!(
                connections = connections.len(),
                "gave up waiting for clients"
            );
        }
    }
}

impl Guard {
    fn delegated(&self) -> Option<&Delegation> {
        match self {
            Self::Cluster(delegation) => Some(delegation),
            Self::Local | Self::Private(_) | Self::Proxy(_) => None,
        }
    }
}

impl Delegation {
    async fn start(client: kube::Client, options: &ServerOptions) -> Result<Self, StartError> {
        Ok(Self {
            authenticator: Authenticator::start(client.clone()).await?,
            tls: Tls::start(options, &client).await?,
            authorizer: Arc::new(Authorizer::new(client)),
        })
    }
}

/// A future that completes on SIGTERM or Ctrl-C.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

fn listen_in_cluster(options: &ServerOptions) -> Result<(TcpListener, SocketAddr), StartError> {
    let default = (Ipv6Addr::UNSPECIFIED, DEFAULT_PORT).into();
    let address = options.listen.unwrap_or(default);
    match listen(address) {
        // `[::]` means every interface, also on a node without IPv6.
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED => {
            listen((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        result => result,
    }
}

fn listen_locally(options: &ServerOptions) -> Result<(TcpListener, SocketAddr), StartError> {
    let default = (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into();
    let address = options.listen.unwrap_or(default);
    if !address.ip().is_loopback() {
        return Err(StartError::NotLoopback(address));
    }
    if options.tls_cert_file.is_some() || options.tls_secret.is_some() {
        return Err(StartError::TlsWithoutCluster);
    }
    listen(address)
}

fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let bind = || {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        Ok((socket.listen(BACKLOG)?, bound))
    };
    bind().map_err(|error| StartError::Listen(address, error))
}
