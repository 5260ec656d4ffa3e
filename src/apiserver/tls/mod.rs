//! The serving certificate, wherever it comes from, and the TLS settings.

mod bundle;
mod files;
mod issue;
mod secret;

use std::{
    io,
    ops::RangeInclusive,
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use arc_swap::ArcSwap;
use kube::Client;
use rustls::{
    CipherSuite, DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::{
        ClientHello, ResolvesServerCert,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::CertifiedKey,
};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use self::issue::{Issued, ServiceName};
use super::ServerOptions;

/// Accepts TLS connections with a certificate that is kept current.
pub struct Tls {
    pub acceptor: TlsAcceptor,
    serving: Arc<Serving>,
    _upkeep: JoinSet<()>,
}

/// Why there is no certificate to serve.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),
    #[error("the {0} is not valid PEM: {1}")]
    Pem(&'static str, rustls::pki_types::pem::Error),
    #[error("the certificate and private key cannot be used together: {0}")]
    Unusable(#[from] rustls::Error),
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("the Secret {1} does not exist; run: kubectl -n {0} create secret generic {1}")]
    NoSecret(String, String),
    #[error("the Secret {0}/{1} holds someone else's certificate; use --tls-cert-file to serve it")]
    ForeignSecret(String, String),
    #[error("cannot use the Secret {0}/{1}, on which the server needs get and update: {2}")]
    Secret(String, String, Box<kube::Error>),
    #[error("kube-apiserver did not answer a request for the Secret {0}/{1}")]
    Timeout(String, String),
}

/// The certificate that new connections get.
#[derive(Debug)]
struct Serving(ArcSwap<CertifiedKey>);

/// Asks for a client certificate and checks only that the client holds its key. Whose it is gets
/// decided for each request, because the CAs can change while a connection is open.
#[derive(Debug)]
struct AnyClient;

impl Tls {
    pub async fn start(options: &ServerOptions, client: &Client) -> Result<Self, TlsError> {
        let mut upkeep = JoinSet::new();
        let service = ServiceName {
            name: options.tls_service.clone(),
            namespace: client.default_namespace().into(),
        };
        let files = (&options.tls_cert_file, &options.tls_private_key_file);
        let serving = if let (Some(certificate), Some(key)) = files {
            files::serve(certificate.clone(), key.clone(), &mut upkeep).await?
        } else if let Some(name) = &options.tls_secret {
            secret::serve(name, service, options, client, &mut upkeep).await?
        } else {
            tracing::warn!("no client can verify this server: set --tls-secret or --tls-cert-file");
            Serving::new(Issued::temporary(&service)?.certified_key()?)
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(Arc::new(AnyClient))
            .with_cert_resolver(serving.clone());
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        config.ignore_client_order = true;
        Ok(Self {
            acceptor: Arc::new(config).into(),
            serving,
            _upkeep: upkeep,
        })
    }

    /// When the certificate expires, in Unix seconds.
    pub fn expiry(&self) -> i64 {
        let validity = self.serving.0.load().cert.first().and_then(validity);
        validity.map_or(0, |validity| *validity.end())
    }
}

/// The cryptography in use, preferring AES-128 as Go does: it is the cheapest cipher on server processors.
pub fn provider() -> Arc<CryptoProvider> {
    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        #[expect(deprecated, reason = "ring is the provider that kube brings")]
        let mut provider = crypto::ring::default_provider();
        let suites = &mut provider.cipher_suites;
        suites.sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
        Arc::new(provider)
    });
    PROVIDER.clone()
}

/// The Unix seconds during which a certificate is valid.
pub fn validity(certificate: &CertificateDer) -> Option<RangeInclusive<i64>> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let validity = certificate.validity();
    Some(validity.not_before.timestamp()..=validity.not_after.timestamp())
}

fn certified_key(chain: &[u8], key: &[u8]) -> Result<CertifiedKey, TlsError> {
    let invalid = |error| TlsError::Pem("certificate", error);
    CertificateDer::from_pem_slice(chain).map_err(invalid)?;
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>();
    let key = PrivateKeyDer::from_pem_slice(key);
    let key = key.map_err(|error| TlsError::Pem("private key", error))?;
    Ok(CertifiedKey::from_der(
        chain.map_err(invalid)?,
        key,
        &provider(),
    )?)
}

impl Serving {
    fn new(certificate: CertifiedKey) -> Arc<Self> {
        Arc::new(Self(ArcSwap::from_pointee(certificate)))
    }

    fn replace(&self, certificate: CertifiedKey) {
        if self.0.load().cert != certificate.cert {
            tracing::info!("serving a new certificate");
            self.0.store(Arc::new(certificate));
        }
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.load_full())
    }
}

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = provider().signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, &algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = provider().signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, &algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}
