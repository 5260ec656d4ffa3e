//! kubectl's flags for choosing a cluster and a user.

use std::{path::PathBuf, time::Duration};

use clap::ValueHint::FilePath;

#[derive(Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Cluster and user, as in kubectl")]
pub struct Flags {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub user: Option<String>,
    /// Act as this user or ServiceAccount
    #[arg(long = "as", global = true, value_name = "USER")]
    pub as_user: Option<String>,
    /// With --as: act as a member of this group; repeatable
    #[arg(long, global = true, value_name = "GROUP", hide_short_help = true)]
    pub as_group: Vec<String>,
    /// With --as: act with this UID
    #[arg(long, global = true, value_name = "UID", hide_short_help = true)]
    pub as_uid: Option<String>,
    /// The address of the API server
    #[arg(short, long, global = true, value_name = "URL", hide_short_help = true)]
    pub server: Option<String>,
    /// The bearer token to log in with
    #[arg(long, global = true, hide_short_help = true)]
    pub token: Option<String>,
    /// The client certificate to log in with
    #[arg(long, global = true, value_name = "FILE", value_hint = FilePath, hide_short_help = true)]
    pub client_certificate: Option<String>,
    /// The key of that certificate
    #[arg(long, global = true, value_name = "FILE", value_hint = FilePath, hide_short_help = true)]
    pub client_key: Option<String>,
    /// The CA that signed the API server's certificate
    #[arg(long, global = true, value_name = "FILE", value_hint = FilePath, hide_short_help = true)]
    pub certificate_authority: Option<String>,
    /// The name to expect in the API server's certificate
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub tls_server_name: Option<String>,
    /// Do not check the API server's certificate
    #[arg(long, global = true, value_name = "BOOL", hide_short_help = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub insecure_skip_tls_verify: Option<bool>,
    /// Ask for uncompressed replies
    #[arg(long, global = true, value_name = "BOOL", hide_short_help = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub disable_compression: Option<bool>,
    /// Give up on a request after this long, such as 5s; 0 adds no limit
    // `serve` has a flag of this name for the requests that it answers, which hides this one.
    #[arg(long, global = true, value_name = "DURATION", hide_short_help = true)]
    #[arg(value_parser = seconds_or_duration)]
    pub request_timeout: Option<Duration>,
}

impl Flags {
    /// Whether any of them makes sense only with a cluster.
    pub fn name_a_cluster(&self) -> bool {
        let neutral = Self {
            request_timeout: self.request_timeout,
            ..Self::default()
        };
        *self != neutral
    }
}

fn seconds_or_duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Ok(Duration::from_secs(seconds)),
        Err(_) => crate::apiserver::duration(text),
    }
}
