//! Connections to the API server: through a proxy, with TLS and a client certificate.

use std::{sync::Arc, time::Duration};

use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::{
            self,
            connect::{
                HttpConnector,
                proxy::{SocksV5, Tunnel},
            },
        },
        proxy::matcher::Matcher,
    },
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt},
};
use rustls::{
    ClientConfig, InconsistentKeys,
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceBuilder, ServiceExt, util::BoxCloneSyncService};
use tower_http::decompression::DecompressionLayer;

use super::credential::{Credential, Error, Identity, pem_certificates};

/// Opens a stream to the API server. The TLS that it may have is a proxy's.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// A client that presents the credential's certificate. Its token is for the caller to add.
pub fn client(config: &Config, credential: &Credential) -> Result<Client, Error> {
    let invalid = |error| Error::invalid("kubeconfig", error);
    // `kube` is left with basic authentication, auth providers and impersonation.
    let mut config = config.clone();
    let user = &mut config.auth_info;
    (user.exec, user.token, user.token_file) = (None, None, None);
    (user.client_certificate, user.client_certificate_data) = (None, None);
    (user.client_key, user.client_key_data) = (None, None);
    let authorization = match credential.bearer {
        Some(_) => None,
        None => config.auth_layer().map_err(invalid)?,
    };

    config.auth_info.auth_provider = None;
    let mut tls = config.rustls_client_config().map_err(invalid)?;
    let dialer = dialer(&config, tls.clone())?;
    if let Some(identity) = &credential.identity {
        let key = certified_key(identity, &tls)?;
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(key));
    }
    let mut https = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into();
        let name = name.map_err(|error| Error::invalid("TLS server name", error))?;
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let pool = legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(https.enable_http1().wrap_connector(dialer));

    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(authorization)
        .layer(config.extra_headers_layer().map_err(invalid)?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service, config.default_namespace))
}

fn certified_key(identity: &Identity, tls: &ClientConfig) -> Result<CertifiedKey, Error> {
    let chain = pem_certificates("client certificate", &identity.certificate)?;
    let key = PrivateKeyDer::from_pem_slice(&identity.key)
        .map_err(|_| Error::invalid("client key", "it is not a private key in PEM"))?;
    let key = tls.crypto_provider().key_provider.load_private_key(key);
    let key = key.map_err(|error| Error::invalid("client key", error))?;
    let certified = CertifiedKey::new(chain, key);
    match certified.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(Error::invalid(
            "client key",
            "it does not belong to the certificate",
        )),
        // rustls cannot parse X.509 v1, which MicroK8s issues and kube-apiserver accepts.
        _ => Ok(certified),
    }
}

fn dialer(config: &Config, tls: ClientConfig) -> Result<Dialer, Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    // A watch may be quiet for a minute, so this is what notices a route that drops packets.
    tcp.set_keepalive(Some(Duration::from_secs(15)));
    tcp.set_keepalive_interval(Some(Duration::from_secs(5)));
    tcp.set_keepalive_retries(Some(3));
    tcp.set_connect_timeout(config.connect_timeout);
    let Some(url) = &config.proxy_url else {
        let direct = tcp.map_response(MaybeHttpsStream::Http);
        return Ok(Dialer::new(direct.map_err(BoxError::from)));
    };
    // The URL may hold a password, so no message quotes it.
    let unknown = || Error::invalid("proxy", "its URL must be http, https or socks5");
    let matcher = Matcher::builder().all(url.to_string()).build_lossy();
    let proxy = matcher.intercept(&config.cluster_url).ok_or_else(unknown)?;
    match proxy.uri().scheme_str() {
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            let socks = socks.map_response(MaybeHttpsStream::Http);
            Ok(Dialer::new(socks.map_err(BoxError::from)))
        }
        Some("http" | "https") => {
            let https = HttpsConnectorBuilder::new().with_tls_config(tls);
            let https = https.https_or_http().enable_http1().wrap_connector(tcp);
            let mut tunnel = Tunnel::new(proxy.uri().clone(), https);
            if let Some(authorization) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(authorization.clone());
            }
            Ok(Dialer::new(tunnel.map_err(BoxError::from)))
        }
        _ => Err(unknown()),
    }
}
