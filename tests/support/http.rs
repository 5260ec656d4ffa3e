//! A small blocking HTTP/1.1 client for servers on loopback.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, Request};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;

use super::pki::Identity;
use super::wait::WAIT_TIMEOUT;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Runs a future on the harness's own runtime, so the caller may be inside another one or none.
pub fn block_on<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    futures::executor::block_on(RUNTIME.spawn(future)).unwrap()
}

/// A connection, with or without TLS.
pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

type Sender = SendRequest<Full<Bytes>>;

/// A server's address, and the headers to send it. Clones share kept-alive connections.
#[derive(Clone)]
pub struct Http {
    pub address: SocketAddr,
    pub headers: HeaderMap,
    tls: Option<Arc<ClientConfig>>,
    idle: Arc<Mutex<Vec<Sender>>>,
}

impl Http {
    pub fn plain(port: u16) -> Self {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let client = Self {
            address,
            headers: HeaderMap::new(),
            tls: None,
            idle: Arc::default(),
        };
        client.header("host", &address.to_string())
    }

    /// Verifies that the server is `localhost` under `ca_pem`.
    pub fn tls(port: u16, ca_pem: &str, client_certificate: Option<&Identity>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            CertificateDer::pem_slice_iter(ca_pem.as_bytes()).map(Result::unwrap),
        );
        #[expect(deprecated, reason = "ring is the provider that kube brings")]
        let provider = Arc::new(ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let config = match client_certificate {
            None => builder.with_no_client_auth(),
            Some(identity) => {
                let cert = CertificateDer::from_pem_file(&identity.cert_file).unwrap();
                let key = PrivateKeyDer::from_pem_file(&identity.key_file).unwrap();
                builder.with_client_auth_cert(vec![cert], key).unwrap()
            }
        };
        Self {
            tls: Some(Arc::new(config)),
            ..Self::plain(port)
        }
    }

    /// A client that also sends this header.
    pub fn header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        let name: HeaderName = name.parse().unwrap();
        client.headers.insert(name, value.parse().unwrap());
        client
    }

    pub fn bearer(&self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.address)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, "").expect(path)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Response {
        let client = self.header("content-type", "application/json");
        client.send("POST", path, body.to_string()).expect(path)
    }

    /// Whether the server is up and answers `path` with 200.
    pub fn is_ok(&self, path: &str) -> bool {
        self.send("GET", path, "").is_ok_and(|r| r.status == 200)
    }

    /// Any request. Only a failure to get an answer is an error.
    pub fn send(&self, method: &str, path: &str, body: impl Into<Bytes>) -> Result<Response> {
        let request = self.request(method, path, body.into())?;
        let client = self.clone();
        let exchange = async move {
            let mut sender = client.sender().await?;
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = body.collect().await?.to_bytes();
            client.idle.lock().push(sender);
            Ok(Response {
                status: head.status.as_u16(),
                headers: head.headers,
                body,
            })
        };
        block_on(async { tokio::time::timeout(WAIT_TIMEOUT, exchange).await? })
    }

    /// Opens a watch, which must be granted, and collects its events in the background.
    #[track_caller]
    pub fn watch(&self, path: &str) -> Watch {
        let request = self.request("GET", path, Bytes::new()).unwrap();
        let client = self.clone();
        let opening =
            async move { anyhow::Ok(client.sender().await?.send_request(request).await?) };
        let response = block_on(opening).expect(path);
        assert_eq!(response.status(), 200, "{path}");
        let received = Arc::default();
        let reader = RUNTIME.spawn(collect(response.into_body(), Arc::clone(&received)));
        Watch { received, reader }
    }

    /// A new connection, for callers that speak HTTP themselves.
    pub async fn connect(&self) -> Result<Box<dyn Transport>> {
        let tcp = TcpStream::connect(self.address).await?;
        tcp.set_nodelay(true)?;
        let Some(config) = self.tls.clone() else {
            return Ok(Box::new(tcp));
        };
        // rustls would read the socket four kilobytes at a time.
        let tcp = BufReader::with_capacity(64 << 10, tcp);
        let handshake = TlsConnector::from(config).connect("localhost".try_into()?, tcp);
        Ok(Box::new(handshake.await.context("TLS handshake")?))
    }

    fn request(&self, method: &str, path: &str, body: Bytes) -> Result<Request<Full<Bytes>>> {
        let builder = Request::builder().method(method).uri(path);
        let mut request = builder.body(Full::new(body))?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }

    async fn sender(&self) -> Result<Sender> {
        let idle = self.idle.lock().pop();
        if let Some(mut sender) = idle
            && sender.ready().await.is_ok()
        {
            return Ok(sender);
        }
        let (sender, connection) = http1::handshake(TokioIo::new(self.connect().await?)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }
}

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    /// The response if its status is 2xx.
    pub fn result(self) -> Result<Self, Box<Self>> {
        match self.status {
            200..300 => Ok(self),
            _ => Err(Box::new(self)),
        }
    }

    /// The JSON body of a response that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        self.result().expect("the request should succeed").json()
    }

    /// The JSON body, whatever the status.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("{error} in {self:?}"),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.2000}", self.status, self.text())
    }
}

/// An open watch, closed on drop.
pub struct Watch {
    received: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Watch {
    /// Every whole event so far.
    pub fn events(&self) -> Vec<Value> {
        let received = self.received.lock();
        let events = serde_json::Deserializer::from_slice(&received).into_iter();
        events.map_while(Result::ok).collect()
    }

    pub fn received_bytes(&self) -> usize {
        self.received.lock().len()
    }

    pub fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.reader.abort();
    }
}

async fn collect(mut body: Incoming, received: Arc<Mutex<Vec<u8>>>) {
    while let Some(Ok(frame)) = body.frame().await {
        if let Some(data) = frame.data_ref() {
            received.lock().extend_from_slice(data);
        }
    }
}
