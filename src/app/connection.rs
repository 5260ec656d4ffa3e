//! The flags that say where the objects come from. Every command has them.

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use tokio::sync::OnceCell;

use super::{Failure, Spinner, kubeconfig};
use crate::{
    model::{Gates, Version},
    queue::Overrides,
    source::{ClusterClient, Records, transport},
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Source")]
pub struct Connection {
    /// The namespace to look in [default: the context's, or all with --from and --demo]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Look in all namespaces
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Instead of a cluster, read what `kubectl get -o json` saved: a file, a folder, or - for
    /// standard input
    #[arg(long, global = true, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// Instead of a cluster, use a simulated one with GPUs
    #[arg(long, global = true)]
    pub demo: bool,
    /// Do not read nodes and pods: faster, but nothing is said about room on nodes
    #[arg(long, global = true)]
    pub no_nodes: bool,
    /// Where Kueue's ConfigMap and Deployment are
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        default_value = "kueue-system"
    )]
    pub kueue_namespace: String,
    /// A Kueue Configuration to use instead of the ConfigMap's
    #[arg(long, global = true, value_name = "FILE")]
    pub kueue_config: Option<PathBuf>,
    /// Kueue's version, if its Deployment's image does not tell
    #[arg(long, global = true, value_name = "VERSION")]
    pub kueue_version: Option<Version>,
    /// Kueue feature gates to assume, such as PriorityBoost=true
    #[arg(
        long,
        global = true,
        value_name = "NAME=BOOL,…",
        visible_alias = "feature-gates"
    )]
    pub kueue_feature_gates: Option<Gates>,
    #[command(flatten)]
    pub kubectl: kubeconfig::Flags,
    /// Leaves the terminal alone, for a shell that is completing a word.
    #[arg(skip)]
    pub quiet: bool,
    /// Shared by all clones, so that a process logs in once.
    #[arg(skip)]
    pub client: Arc<OnceCell<kube::Client>>,
}

impl Connection {
    /// Clap cannot see a conflict between flags given before and after the command.
    pub fn validate(&self) -> Result<(), Failure> {
        let cluster = self.kubectl.name_a_cluster();
        if [self.demo, self.is_saved(), cluster]
            .into_iter()
            .filter(|given| *given)
            .count()
            > 1
        {
            let message =
                "give only one source: --demo, --from, or flags for a cluster such as --context";
            return Err(Failure::Usage(message.into()));
        }
        Ok(())
    }

    pub fn is_cluster(&self) -> bool {
        !self.demo && !self.is_saved()
    }

    /// Whether the source is files, which never change and may leave anything out.
    pub fn is_saved(&self) -> bool {
        !self.from.is_empty()
    }

    pub async fn cluster(&self) -> anyhow::Result<ClusterClient> {
        let options = transport::ConnectOptions {
            request_timeout: self
                .kubectl
                .request_timeout
                .filter(|limit| !limit.is_zero()),
            quiet: self.quiet,
        };
        let connect =
            async || anyhow::Ok(transport::connect(self.kubectl.config()?, options).await?);
        Ok(ClusterClient::new(
            self.client.get_or_try_init(connect).await?.clone(),
        ))
    }

    /// Start it after [`Self::cluster`], or it would draw over a credential plugin's prompt.
    pub fn spinner(&self) -> Option<Spinner> {
        (!self.quiet).then(|| Spinner::start("reading objects"))
    }

    /// The one namespace to look in, if there is one.
    pub async fn scope(&self) -> anyhow::Result<Option<String>> {
        Ok(match self.named_namespace() {
            Some(namespace) => Some(namespace.into()),
            None if self.is_cluster() && !self.all_namespaces => {
                Some(self.cluster().await?.client().default_namespace().into())
            }
            None => None,
        })
    }

    /// The namespace of `-n`, unless `-A` overrides it.
    pub fn named_namespace(&self) -> Option<&str> {
        match self.namespace.as_deref() {
            Some(namespace) if !namespace.is_empty() && !self.all_namespaces => Some(namespace),
            _ => None,
        }
    }

    /// The source's objects, for what the API does not tell. The demo has none.
    pub(super) async fn records(&self) -> anyhow::Result<Records> {
        if self.is_cluster() {
            return Ok(Records::Cluster(self.cluster().await?));
        }
        let _spinner = self.spinner();
        Ok(Records::Saved(self.read_saved(&[])?))
    }

    pub fn overrides(&self) -> anyhow::Result<Overrides> {
        let read = |path: &PathBuf| {
            let parse = || anyhow::Ok(std::fs::read_to_string(path)?.parse()?);
            parse().with_context(|| path.display().to_string())
        };
        Ok(Overrides {
            config: self.kueue_config.as_ref().map(read).transpose()?,
            gates: self.kueue_feature_gates.clone().unwrap_or_default(),
            version: self.kueue_version,
        })
    }
}
