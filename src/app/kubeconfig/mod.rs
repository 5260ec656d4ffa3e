//! Finding the cluster and the user as kubectl does: in flags, in kubeconfig files, or in the pod.
//!
//! `kube` only parses the files. Its own loader fails on a missing file and on an empty entry in
//! `NO_PROXY`, and after any failure it takes the pod's ServiceAccount.

mod flags;
mod proxy;

use std::{env, io::ErrorKind, path::PathBuf};

use anyhow::{Context as _, anyhow, bail, ensure};
use http::{Uri, uri::Scheme};
use itertools::Itertools;
use kube::{
    Config,
    config::{AuthInfo, Cluster, Context, ExecAuthCluster, Kubeconfig, KubeconfigError},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

pub use self::flags::Flags;
use super::Failure;
use crate::source::transport::pem_certificates;

impl Flags {
    pub fn config(&self) -> anyhow::Result<Config> {
        let pod = Config::incluster().ok().map(|mut pod| {
            if let Some(namespace) = given(&env::var("POD_NAMESPACE").ok()) {
                pod.default_namespace = namespace.into();
            }
            pod
        });
        self.resolve(&self.read_files()?, pod)
    }

    /// The file of `--kubeconfig`, or else those of `KUBECONFIG` that exist, or `~/.kube/config`.
    pub fn read_files(&self) -> anyhow::Result<Kubeconfig> {
        let paths = match (&self.kubeconfig, env::var_os("KUBECONFIG")) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(list)) if !list.is_empty() => env::split_paths(&list).collect(),
            (None, _) => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        };
        let mut merged = Kubeconfig::default();
        for path in paths {
            let mut file = match Kubeconfig::read_from(&path) {
                Ok(file) => file,
                Err(KubeconfigError::ReadConfig(error, _))
                    if error.kind() == ErrorKind::NotFound && self.kubeconfig.is_none() =>
                {
                    continue;
                }
                Err(KubeconfigError::ReadConfig(error, _)) => {
                    bail!("cannot read the kubeconfig {}: {error}", path.display())
                }
                Err(error) => {
                    // The lines after the first quote the file, which holds secrets.
                    let error = error.to_string();
                    bail!("{}: {}", path.display(), error.lines().take(1).format(""))
                }
            };
            file.current_context.take_if(|name| name.is_empty());
            merged = merged.merge(file)?;
        }
        Ok(merged)
    }

    fn resolve(&self, files: &Kubeconfig, pod: Option<Config>) -> anyhow::Result<Config> {
        let context_name = given(&self.context).or(given(&files.current_context));
        let context = match context_name {
            Some(name) => {
                let entry = files.contexts.iter().find(|entry| entry.name == name);
                let entry = entry.ok_or_else(|| undefined("context", name))?;
                entry.context.clone().unwrap_or_default()
            }
            None => Context::default(),
        };
        let context = overlay(
            &context,
            json!({"cluster": self.cluster, "user": self.user}),
        )?;
        let cluster = files
            .clusters
            .iter()
            .find(|entry| entry.name == context.cluster);
        let user_name = given(&context.user);
        let user = files
            .auth_infos
            .iter()
            .find(|entry| Some(&*entry.name) == user_name);
        if let (None, Some(name)) = (user, given(&self.user)) {
            return Err(undefined("user", name));
        }
        let has_server = given(&self.server).is_some();
        let needs_cluster = given(&self.cluster).is_some() || !has_server;
        if cluster.is_none() && needs_cluster && !context.cluster.is_empty() {
            return Err(undefined("cluster", &context.cluster));
        }

        let names_nothing = !has_server && cluster.is_none() && user_name.is_none();
        let mut config = match &pod {
            Some(pod) if names_nothing => {
                let cluster = Cluster {
                    server: Some(pod.cluster_url.to_string()),
                    certificate_authority: pod
                        .root_cert_file
                        .as_ref()
                        .map(|path| path.display().to_string()),
                    ..Cluster::default()
                };
                self.config_of(&cluster, &pod.auth_info)?
            }
            _ => {
                let cluster = cluster.and_then(|entry| entry.cluster.clone());
                let user = user.and_then(|entry| entry.auth_info.clone());
                let mut config =
                    self.config_of(&cluster.unwrap_or_default(), &user.unwrap_or_default())?;
                if config.proxy_url.is_none() {
                    config.proxy_url =
                        proxy::from_environment(&config.cluster_url, |name| env::var(name).ok())?;
                }
                config
            }
        };
        let pod_namespace = pod.as_ref().map(|pod| pod.default_namespace.trim());
        if let Some(namespace) = given(&context.namespace).or(pod_namespace) {
            config.default_namespace = namespace.into();
        }
        Ok(config)
    }

    fn config_of(&self, cluster: &Cluster, user: &AuthInfo) -> anyhow::Result<Config> {
        let (cluster, mut user) = (self.override_cluster(cluster)?, self.override_user(user)?);
        let Some(server) = &cluster.server else {
            bail!("found no cluster; give --kubeconfig, or try --demo or --from without one");
        };
        let is_insecure = cluster.insecure_skip_tls_verify == Some(true);
        // `kube` has no other public way to load a cluster's CA.
        let loaded = ExecAuthCluster::try_from(&cluster).map_err(|error| anyhow!("{error}"))?;
        let ca = loaded.certificate_authority_data.as_deref();
        ensure!(
            !is_insecure || ca.is_none(),
            "a certificate authority and insecure-skip-tls-verify cannot be used together"
        );

        let mut config = Config::new(server_url(server)?);
        if let Some(pem) = ca {
            let roots = pem_certificates("certificate authority", pem)?;
            config.root_cert = Some(roots.iter().map(|root| root.to_vec()).collect());
        }
        if cluster.certificate_authority_data.is_none() {
            config.root_cert_file = cluster.certificate_authority.map(PathBuf::from);
        }
        config.accept_invalid_certs = is_insecure;
        config.tls_server_name = cluster.tls_server_name;
        config.disable_compression = cluster.disable_compression == Some(true);
        let proxy = cluster.proxy_url.map(|url| url.parse()).transpose();
        config.proxy_url = proxy.context("the cluster's proxy-url is not a URL")?;

        if let Some(plugin) = &mut user.exec
            && plugin.provide_cluster_info
        {
            plugin.cluster = Some(loaded);
        }
        config.auth_info = if config.cluster_url.scheme() == Some(&Scheme::HTTPS) {
            user
        } else {
            // Like kubectl, we send no credential in the clear.
            AuthInfo {
                impersonate: user.impersonate,
                impersonate_uid: user.impersonate_uid,
                impersonate_groups: user.impersonate_groups,
                impersonate_user_extra: user.impersonate_user_extra,
                ..AuthInfo::default()
            }
        };
        Ok(config)
    }

    fn override_cluster(&self, cluster: &Cluster) -> anyhow::Result<Cluster> {
        let mut cluster = cluster.clone();
        let sets_trust = self.insecure_skip_tls_verify == Some(true)
            || given(&self.certificate_authority).is_some();
        if sets_trust {
            cluster.insecure_skip_tls_verify = None;
            cluster.certificate_authority = None;
            cluster.certificate_authority_data = None;
        }
        if given(&self.server).is_some() {
            cluster.tls_server_name = None;
        }
        let flags = json!({
            "server": self.server,
            "certificate-authority": self.certificate_authority,
            "insecure-skip-tls-verify": self.insecure_skip_tls_verify,
            "tls-server-name": self.tls_server_name,
            "disable-compression": self.disable_compression,
        });
        overlay(&cluster, flags)
    }

    fn override_user(&self, user: &AuthInfo) -> anyhow::Result<AuthInfo> {
        let mut user = user.clone();
        if given(&self.token).is_some() {
            user.token_file = None;
        }
        if given(&self.client_certificate).is_some() {
            user.client_certificate_data = None;
        }
        if given(&self.client_key).is_some() {
            user.client_key_data = None;
        }
        let flags = json!({
            "token": self.token,
            "client-certificate": self.client_certificate,
            "client-key": self.client_key,
            "as": self.as_user,
            "as-uid": self.as_uid,
            "as-groups": self.as_group,
        });
        let user = overlay(&user, flags)?;
        let adds_to_a_user = user.impersonate_uid.is_some() || user.impersonate_groups.is_some();
        if adds_to_a_user && user.impersonate.is_none() {
            bail!(Failure::Usage("--as-group and --as-uid need --as".into()));
        }
        Ok(user)
    }
}

/// A kubeconfig entry with some fields replaced. On both sides an empty value counts as absent.
fn overlay<T>(entry: &T, flags: Value) -> anyhow::Result<T>
where
    T: Default + Serialize + DeserializeOwned,
{
    let is_set = |value: &Value| !value.is_null() && value != "" && *value != json!([]);
    let mut fields: Map<_, _> = serde_json::from_value(json!(T::default()))?;
    for layer in [json!(entry), flags] {
        let layer: Map<_, _> = serde_json::from_value(layer)?;
        fields.extend(layer.into_iter().filter(|(_, value)| is_set(value)));
    }
    Ok(serde_json::from_value(fields.into())?)
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

fn undefined(what: &str, name: &str) -> anyhow::Error {
    anyhow!("the kubeconfig has no {what} {name:?}")
}

/// To kubectl, a bare `host:port` means plain HTTP.
fn server_url(server: &str) -> anyhow::Result<Uri> {
    let url = if server.contains("://") {
        server.parse::<Uri>()
    } else {
        format!("http://{server}").parse()
    };
    url.ok()
        .filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .with_context(|| format!("the server {server:?} is not an http or https URL"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "
        contexts: [{name: work, context: {cluster: work, user: me}}, {name: torn, context: {cluster: gone}}]
        clusters: [{name: work, cluster: {server: 'https://localhost:1'}}]
        users: [{name: me, user: {token: '', tokenFile: mine}}]";

    /// The token file that would be used in a pod, and the user that it would act as.
    fn in_a_pod(flags: Flags) -> Result<[Option<String>; 2], String> {
        let mut pod = Config::new("https://localhost:2".parse().unwrap());
        pod.auth_info.token_file = Some("the pod's".into());
        let config = flags.resolve(&Kubeconfig::from_yaml(FILE).unwrap(), Some(pod));
        let user = config.map_err(|error| error.to_string())?.auth_info;
        assert!(user.token.is_none());
        Ok([user.token_file, user.impersonate])
    }

    #[test]
    fn a_pod_s_service_account_is_used_only_when_nothing_else_is_named() {
        let with = |change: fn(&mut Flags)| {
            let mut flags = Flags::default();
            change(&mut flags);
            in_a_pod(flags)
        };
        let some = |text: &str| Some(text.to_owned());
        assert_eq!(with(|_| {}), Ok([some("the pod's"), None]));
        assert_eq!(
            with(|flags| flags.as_user = Some("alice".into())),
            Ok([some("the pod's"), some("alice")])
        );
        assert_eq!(
            with(|flags| flags.context = Some("work".into())),
            Ok([some("mine"), None])
        );
        assert_eq!(
            with(|flags| flags.server = Some("https://localhost:3".into())),
            Ok([None, None])
        );
        assert!(with(|flags| flags.context = Some("torn".into())).is_err());
        assert!(with(|flags| flags.context = Some("typo".into())).is_err());
        assert!(with(|flags| flags.user = Some("me".into())).is_err());
    }
}
