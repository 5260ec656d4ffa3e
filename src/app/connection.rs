//! The flags that say where the objects come from. Every command has them.

use std::path::PathBuf;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::Failure;
use crate::{
    model::{Gates, Version},
    queue::Overrides,
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Source")]
pub struct Connection {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The namespace to look in [default: the context's, or all with --from and --demo]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Look in all namespaces
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Read saved objects instead of a cluster: a file, a folder, or - for standard input
    #[arg(long, global = true, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// Read a simulated GPU cluster
    #[arg(long, global = true)]
    pub demo: bool,
    /// Do not read nodes and pods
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
}

impl Connection {
    /// Clap cannot see a conflict between flags given before and after the command.
    pub fn validate(&self) -> Result<(), Failure> {
        let cluster = self.kubeconfig.is_some() || self.context.is_some();
        if [self.demo, !self.from.is_empty(), cluster]
            .into_iter()
            .filter(|given| *given)
            .count()
            > 1
        {
            let message = "give only one source: --demo, --from, or --kubeconfig and --context";
            return Err(Failure::Usage(message.into()));
        }
        Ok(())
    }

    pub fn is_cluster(&self) -> bool {
        !self.demo && self.from.is_empty()
    }

    /// Found as kubectl finds it, or else from the pod's service account.
    pub async fn kube_config(&self) -> anyhow::Result<kube::Config> {
        let options = KubeConfigOptions {
            context: self.context.clone(),
            ..Default::default()
        };
        Ok(match &self.kubeconfig {
            Some(path) => {
                kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
            None if self.context.is_some() => kube::Config::from_kubeconfig(&options).await?,
            None => kube::Config::infer().await.context(
                "found no cluster; give --kubeconfig, or try --demo or --from without one",
            )?,
        })
    }

    /// The one namespace to look in, if there is one.
    pub fn scope(&self, context_namespace: Option<&str>) -> Option<String> {
        let namespace = self.namespace.as_deref().filter(|name| !name.is_empty());
        namespace
            .or(context_namespace)
            .filter(|_| !self.all_namespaces)
            .map(str::to_owned)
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
