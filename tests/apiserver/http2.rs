//! One HTTP/2 connection, like the one that kube-apiserver keeps to an aggregated server.

use std::{net::Ipv4Addr, sync::Arc};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Empty;
use hyper::{
    body::Incoming,
    client::conn::http2::{Builder, SendRequest},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::{fixture::Fixture, support::Identity};

pub struct Http2<'a> {
    fixture: &'a Fixture,
    sender: SendRequest<Empty<Bytes>>,
}

impl<'a> Http2<'a> {
    /// Presents `identity`, without checking that its key belongs to its certificate.
    pub fn connect(fixture: &'a Fixture, identity: &Identity) -> anyhow::Result<Self> {
        #[expect(deprecated, reason = "ring is the provider that kube brings")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(
            fixture.pki.ca.pem.as_bytes(),
        )?)?;
        let chain = vec![CertificateDer::from_pem_file(&identity.cert_file)?];
        let key = PrivateKeyDer::from_pem_file(&identity.key_file)?;
        let pair = CertifiedKey::new(chain, provider.key_provider.load_private_key(key)?);
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)));
        config.alpn_protocols = vec![b"h2".into()];
        let sender = fixture.runtime.block_on(async {
            let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, fixture.port)).await?;
            let connector = TlsConnector::from(Arc::new(config));
            let stream = connector.connect("localhost".try_into()?, socket).await?;
            let builder = Builder::new(TokioExecutor::new());
            let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            anyhow::Ok(sender)
        })?;
        Ok(Self { fixture, sender })
    }

    /// The head of the response. Its body is left unread.
    pub fn get_as(&mut self, user: &str, path: &str) -> anyhow::Result<Response<Incoming>> {
        let request = Request::get(format!("https://localhost{path}"));
        let request = request.header("x-remote-user", user).body(Empty::new())?;
        Ok(self
            .fixture
            .runtime
            .block_on(self.sender.send_request(request))?)
    }

    pub fn status_as(&mut self, user: &str, path: &str) -> u16 {
        self.get_as(user, path).unwrap().status().as_u16()
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }
}
