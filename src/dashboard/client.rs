//! The shared dashboard's connection to the cluster, which has no credentials.

use http::{Uri, uri::Scheme};
use kube::{Client, Config};

use crate::source::transport;

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("{0} does not use TLS, so callers' tokens cannot be sent there")]
    NotTls(Uri),
    #[error(
        "insecure-skip-tls-verify is set for {0}, so callers' tokens cannot be sent there; give \
         the cluster's CA instead"
    )]
    Unverified(Uri),
    #[error("cannot make a client for the cluster")]
    Client(#[source] Box<kube::Error>),
}

/// Takes from `source` only where the cluster is and how to recognise it.
pub fn client_without_credentials(source: Config) -> Result<Client, ConnectError> {
    // Plain HTTP is most often `kubectl proxy`, which would add its user's credentials.
    if source.cluster_url.scheme() != Some(&Scheme::HTTPS) {
        return Err(ConnectError::NotTls(source.cluster_url));
    }
    if source.accept_invalid_certs {
        return Err(ConnectError::Unverified(source.cluster_url));
    }
    let mut config = Config::new(source.cluster_url);
    config.root_cert = source.root_cert;
    config.root_cert_file = source.root_cert_file;
    config.tls_server_name = source.tls_server_name;
    config.proxy_url = source.proxy_url;
    // The page asks again by itself, and a retry would hold the caller's seat.
    config.default_retry = false;
    config.disable_compression = true;
    config.headers.push(transport::user_agent());
    Client::try_from(config).map_err(|error| ConnectError::Client(error.into()))
}
