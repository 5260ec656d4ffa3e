//! The server's command-line flags.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::{Args, Parser, value_parser};

const TLS: &str = "TLS";
const LIMITS: &str = "Limits";

/// How to listen, which certificate to serve and how much load to take.
#[derive(Args, Clone, Debug)]
#[group(id = "apiserver")]
pub struct ServerOptions {
    /// Address to listen on [default: port 8082, of every interface on a cluster and of 127.0.0.1
    /// otherwise]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<SocketAddr>,

    /// Serving certificate and its chain, in PEM; read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file", help_heading = TLS)]
    pub tls_cert_file: Option<PathBuf>,

    /// Private key of --tls-cert-file, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert_file", help_heading = TLS)]
    pub tls_private_key_file: Option<PathBuf>,

    /// Issue and rotate a certificate that replicas share through this Secret, in the server's
    /// own namespace
    #[arg(long, value_name = "NAME", conflicts_with = "tls_cert_file", help_heading = TLS)]
    pub tls_secret: Option<String>,

    /// The Service that a self-issued certificate is for
    #[arg(long, value_name = "NAME", default_value = env!("CARGO_PKG_NAME"), help_heading = TLS)]
    pub tls_service: String,

    /// How often to replace the certificate in --tls-secret
    #[arg(long, value_name = "DURATION", default_value = "2160h", help_heading = TLS)]
    #[arg(value_parser = positive_duration)]
    pub tls_rotate_every: Duration,

    /// With --tls-secret: APIServices whose caBundle to keep current while they point at
    /// --tls-service
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = TLS)]
    pub tls_api_services: Vec<String>,

    /// The same for mutating and validating webhook configurations
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = TLS)]
    pub tls_webhook_configurations: Vec<String>,

    /// Requests served at once; one user may take a quarter
    #[arg(long, value_name = "N", default_value_t = 400, help_heading = LIMITS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_requests_inflight: u32,

    /// Open watches; one user may take a quarter
    #[arg(long, value_name = "N", default_value_t = 4096, help_heading = LIMITS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_watches: u32,

    /// Open connections; one address may take half
    #[arg(long, value_name = "N", default_value_t = 4096, help_heading = LIMITS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_connections: u32,

    /// The longest that a request other than a watch may take
    #[arg(long, value_name = "DURATION", default_value = "60s", help_heading = LIMITS)]
    #[arg(value_parser = positive_duration)]
    pub request_timeout: Duration,

    /// How long to keep serving after SIGTERM, while /readyz fails
    #[arg(long, value_name = "DURATION", default_value = "0s", help_heading = LIMITS)]
    #[arg(value_parser = duration)]
    pub shutdown_delay_duration: Duration,
}

impl ServerOptions {
    /// The defaults, on the given address.
    pub fn listening_on(address: SocketAddr) -> Self {
        #[derive(Parser)]
        struct Defaults {
            #[command(flatten)]
            options: ServerOptions,
        }
        Self {
            listen: Some(address),
            ..Defaults::parse_from([""]).options
        }
    }
}

/// Reads a duration such as `90s` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration, String> {
    /// Deadlines are computed from durations, and must not overflow.
    const TEN_YEARS: Duration = Duration::from_hours(87_600);
    let parsed = text.parse::<jiff::SignedDuration>().ok();
    parsed
        .and_then(|duration| Duration::try_from(duration).ok())
        .filter(|duration| *duration <= TEN_YEARS)
        .ok_or_else(|| "expected a duration such as 30s or 1h30m, up to 87600h".into())
}

/// Reads a duration of a second or more.
pub fn positive_duration(text: &str) -> Result<Duration, String> {
    let duration = duration(text)?;
    if duration.as_secs() == 0 {
        return Err("must be at least 1s".into());
    }
    Ok(duration)
}
