//! One connection, from accepting it to closing it.

use std::{
    convert::Infallible,
    net::{IpAddr, SocketAddr},
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::service_fn;

use super::{
    Throttle, body::cut_if_stalled, layers, malformed::RefuseMalformed, pipeline::Pipeline,
};
use crate::apiserver::{ServerOptions, auth::Peer, shares::Shares};

const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);

/// Connections past the limit, which live just long enough for a health check or a 429.
const OVER_LIMIT_CONNECTIONS: u32 = 256;
const OVER_LIMIT_LIFETIME: Duration = Duration::from_secs(5);

/// What one connection may make the server hold.
struct ConnectionLimits {
    header_bytes: u32,
    headers: usize,
    streams: u32,
    /// Streams that may be cancelled before they are read, and streams that may be malformed,
    /// before the connection is closed.
    resets: usize,
}

/// kube-apiserver sends everyone's requests down one connection, with a header for each group.
const FRONT_PROXY: ConnectionLimits = ConnectionLimits {
    header_bytes: 1024 * 1024,
    headers: 4096,
    streams: 1000,
    resets: usize::MAX,
};

/// Anyone else has proved nothing yet.
const DIRECT: ConnectionLimits = ConnectionLimits {
    header_bytes: 64 * 1024,
    headers: 100,
    streams: 100,
    resets: 20,
};

/// Turns sockets into served connections.
pub struct Acceptor {
    pipeline: Arc<Pipeline>,
    over_limit: Shares<IpAddr>,
    /// How long a client may leave a response unread, or a ping unanswered.
    stall_timeout: Duration,
    /// How long a connection stays open without a request.
    idle_timeout: Duration,
    /// The same, once it has been told to close.
    drain_timeout: Duration,
    log: Throttle,
}

/// What the requests of one connection share.
pub struct ConnectionState {
    pub peer: Peer,
    /// Whether the connection is past the limit.
    pub is_over_limit: bool,
    /// Closes the connection once its requests are answered.
    pub closing: CancellationToken,
    begun: AtomicU64,
    ended: AtomicU64,
}

/// Keeps a connection from counting as idle.
pub struct ActiveRequest(pub Arc<ConnectionState>);

/// Runs each HTTP/2 stream as a task that can be cut off alone.
#[derive(Clone)]
struct StreamExecutor {
    stall_timeout: Duration,
}

impl Acceptor {
    pub fn new(pipeline: Arc<Pipeline>, options: &ServerOptions) -> Self {
        Self {
            pipeline,
            over_limit: Shares::new(OVER_LIMIT_CONNECTIONS, 4),
            stall_timeout: options.request_timeout / 2,
            idle_timeout: options.request_timeout * 3 / 2,
            drain_timeout: options.request_timeout / 12,
            log: Throttle::default(),
        }
    }

    pub fn admit(self: &Arc<Self>, socket: TcpStream, client: SocketAddr, tasks: &TaskTracker) {
        let client = client.ip().to_canonical();
        let this = self.clone();
        if let Some(seat) = self.pipeline.connections.try_take(&client) {
            tasks.spawn(async move {
                this.open(socket, client, false).await;
                drop(seat);
            });
        } else if let Some(seat) = self.over_limit.try_take(&client) {
            tasks.spawn(async move {
                this.open(socket, client, true).await;
                drop(seat);
            });
        } else if self.log.allows() {
            tracing::warn!(%client, "dropped a connection; see --max-connections");
        }
    }

    async fn open(&self, socket: TcpStream, client: IpAddr, is_over_limit: bool) {
        // Fails only on a socket that is already closed, which the first read reports.
        let _ = socket.set_nodelay(true);
        let connection = |chain| ConnectionState {
            peer: Peer::new(client, chain),
            is_over_limit,
            closing: self.pipeline.stopping.child_token(),
            begun: AtomicU64::new(0),
            ended: AtomicU64::new(0),
        };
        let Some(delegation) = self.pipeline.guard.delegated() else {
            let protocol = self.protocol(&DIRECT).http1_only();
            return Box::pin(self.serve(socket, protocol, connection(Vec::new()))).await;
        };
        let deadline = if is_over_limit {
            OVER_LIMIT_LIFETIME
        } else {
            HANDSHAKE_DEADLINE
        };
        let handshake = timeout(deadline, delegation.tls.acceptor.accept(socket));
        let stream = match self.pipeline.stopping.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => stream,
            Some(Ok(Err(error))) if self.log.allows() => {
                return tracing::warn!(%client, %error, "a TLS handshake failed");
            }
            _ => return,
        };
        let (_, session) = stream.get_ref();
        let mut connection = connection(session.peer_certificates().unwrap_or_default().to_vec());
        let is_proxy = delegation.authenticator.is_front_proxy(&connection.peer);
        // If kube-apiserver's probe were turned away, the whole API would become unavailable.
        connection.is_over_limit &= !is_proxy;
        let protocol = self.protocol(if is_proxy { &FRONT_PROXY } else { &DIRECT });
        if session.alpn_protocol() == Some(b"h2") {
            let stream = RefuseMalformed::new(stream);
            Box::pin(self.serve(stream, protocol.http2_only(), connection)).await;
        } else {
            Box::pin(self.serve(stream, protocol.http1_only(), connection)).await;
        }
    }

    fn protocol(&self, limits: &ConnectionLimits) -> Builder<StreamExecutor> {
        let mut builder = Builder::new(StreamExecutor {
            stall_timeout: self.stall_timeout,
        });
        builder
            .http1()
            // `ConnectionState::idle` covers slow headers too, without a timer for each request.
            .header_read_timeout(None)
            .max_buf_size(limits.header_bytes as usize)
            .max_headers(limits.headers)
            .http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(self.stall_timeout)
            .keep_alive_timeout(self.stall_timeout)
            .max_header_list_size(limits.header_bytes)
            .max_concurrent_streams(limits.streams)
            .max_pending_accept_reset_streams(limits.resets)
            .max_local_error_reset_streams(limits.resets)
            .max_send_buf_size(64 * 1024);
        builder
    }

    async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        protocol: Builder<StreamExecutor>,
        connection: ConnectionState,
    ) {
        let connection = Arc::new(connection);
        let (pipeline, shared) = (self.pipeline.clone(), connection.clone());
        let service = service_fn(move |request| {
            let pipeline = pipeline.clone();
            let active = ActiveRequest::begin(&shared);
            async move { Ok::<_, Infallible>(pipeline.handle(request, active).await) }
        });
        let service = TowerToHyperService::new(layers::around(service));
        let serve = async {
            let mut http = pin!(protocol.serve_connection(TokioIo::new(stream), service));
            tokio::select! {
                biased;
                _ = &mut http => return,
                () = connection.closing.cancelled() => {}
                () = connection.idle(self.idle_timeout) => {}
            }
            http.as_mut().graceful_shutdown();
            tokio::select! {
                _ = http => {}
                () = connection.idle(self.drain_timeout) => {}
            }
        };
        let lifetime = if connection.is_over_limit {
            OVER_LIMIT_LIFETIME
        } else {
            Duration::MAX
        };
        let _ = timeout(lifetime, cut_if_stalled(serve, self.stall_timeout)).await;
    }
}

impl ConnectionState {
    /// Completes once there has been no request for `duration`.
    async fn idle(&self, duration: Duration) {
        const CHECKS: u32 = 6;
        let mut quiet_checks = 0;
        while quiet_checks < CHECKS {
            let ended = self.ended.load(Relaxed);
            sleep(duration / CHECKS).await;
            if self.begun.load(Relaxed) == ended {
                quiet_checks += 1;
            } else {
                quiet_checks = 0;
            }
        }
    }
}

impl ActiveRequest {
    fn begin(connection: &Arc<ConnectionState>) -> Self {
        connection.begun.fetch_add(1, Relaxed);
        Self(connection.clone())
    }
}

impl Drop for ActiveRequest {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Relaxed);
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for StreamExecutor {
    fn execute(&self, stream: F) {
        tokio::spawn(cut_if_stalled(Box::pin(stream), self.stall_timeout));
    }
}
