//! A kubeconfig user's token and certificate: inline, in files, or from a credential plugin.

use std::{
    io::{self, IsTerminal},
    process::{Command, Stdio},
};

use base64::prelude::*;
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;

/// The kubelet rotates a pod's token well before it expires.
const REREAD_FILES_AFTER: SignedDuration = SignedDuration::from_mins(1);

/// No message quotes a token or a key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {path}: {error}")]
    File { path: String, error: io::Error },
    #[error("the credential plugin {command} {problem}")]
    Plugin { command: String, problem: String },
    #[error("cannot use the {what}: {problem}")]
    Invalid { what: &'static str, problem: String },
}

impl Error {
    pub(super) fn invalid(what: &'static str, problem: impl ToString) -> Self {
        let problem = problem.to_string();
        Self::Invalid { what, problem }
    }
}

pub struct Credential {
    /// The value of the `Authorization` header.
    pub bearer: Option<HeaderValue>,
    pub identity: Option<Identity>,
    pub expires: Option<Timestamp>,
    pub origin: Origin,
}

/// A client certificate and its key, in PEM.
#[derive(PartialEq)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

#[derive(PartialEq)]
pub enum Origin {
    Inline,
    Files,
    Plugin,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredential {
    api_version: Option<String>,
    status: ExecStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExecStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl Credential {
    /// As in kubectl, the plugin runs only for a user who has no other credential.
    pub async fn fetch(user: &AuthInfo, quiet: bool) -> Result<Self, Error> {
        let own = Self::read(user)?;
        let has_own = own.bearer.is_some() || own.identity.is_some() || user.username.is_some();
        match user.exec.clone() {
            Some(plugin) if !has_own => {
                let run = tokio::task::spawn_blocking(move || Self::from_plugin(&plugin, quiet));
                run.await
                    .map_err(|error| Error::invalid("credential plugin", error))?
            }
            _ => Ok(own),
        }
    }

    fn read(user: &AuthInfo) -> Result<Self, Error> {
        // As in client-go, the file comes first, since it may have been rotated.
        let token = match (user.token_file.as_deref().map(read_file), &user.token) {
            (None | Some(Err(_)), Some(token)) => Some(token.expose_secret().into()),
            (from_file, _) => from_file.transpose()?,
        };
        let pem = |what, data: Option<&str>, file: &Option<String>| match data {
            Some(data) => match BASE64_STANDARD.decode(data) {
                Ok(pem) => Ok(Some(pem)),
                Err(_) => Err(Error::invalid(what, "its data is not base64")),
            },
            None => file.as_deref().map(read_file).transpose(),
        };
        let certificate = user.client_certificate_data.as_deref();
        let key = user.client_key_data.as_ref().map(|key| key.expose_secret());
        let identity = Identity::of(
            pem("client certificate", certificate, &user.client_certificate)?,
            pem("client key", key, &user.client_key)?,
        )?;
        let (origin, expires) = if user.token_file.is_some() || user.client_certificate.is_some() {
            (Origin::Files, Some(Timestamp::now() + REREAD_FILES_AFTER))
        } else {
            (Origin::Inline, None)
        };
        Ok(Self {
            bearer: token.as_deref().map(bearer).transpose()?,
            identity,
            expires,
            origin,
        })
    }

    fn from_plugin(plugin: &ExecConfig, quiet: bool) -> Result<Self, Error> {
        let failed = |problem| Error::Plugin {
            command: plugin.command.clone().unwrap_or_default(),
            problem,
        };
        let status = run(plugin, quiet).map_err(failed)?;
        let given = |text: Option<String>| text.filter(|text| !text.is_empty()).map(Vec::from);
        let identity = Identity::of(
            given(status.client_certificate_data),
            given(status.client_key_data),
        )?;
        let token = given(status.token);
        if token.is_none() && identity.is_none() {
            return Err(failed("gave neither a token nor a certificate".into()));
        }
        // An expiry in the past means that the clocks disagree. Then only a 401 can tell.
        let expires = status.expiration_timestamp;
        Ok(Self {
            bearer: token.as_deref().map(bearer).transpose()?,
            identity,
            expires: expires.filter(|expires| *expires > Timestamp::now()),
            origin: Origin::Plugin,
        })
    }
}

impl Identity {
    fn of(certificate: Option<Vec<u8>>, key: Option<Vec<u8>>) -> Result<Option<Self>, Error> {
        match (certificate, key) {
            (Some(certificate), Some(key)) => Ok(Some(Self { certificate, key })),
            (Some(_), None) => Err(Error::invalid("client certificate", "it has no key")),
            (None, _) => Ok(None),
        }
    }
}

/// Follows the `client.authentication.k8s.io` protocol. An error is the rest of a sentence that
/// starts with the plugin's name.
fn run(plugin: &ExecConfig, quiet: bool) -> Result<ExecStatus, String> {
    let has_terminal = !quiet && io::stdin().is_terminal();
    let interactive = match plugin.interactive_mode {
        Some(ExecInteractiveMode::Never) => false,
        Some(ExecInteractiveMode::Always) if !has_terminal => {
            return Err("must prompt, but standard input is not a terminal".into());
        }
        _ => has_terminal,
    };
    let mut request = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": interactive},
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let variables = plugin.env.iter().flatten();
    let inherit_if = |wanted| {
        if wanted {
            Stdio::inherit()
        } else {
            Stdio::null()
        }
    };
    let output = Command::new(plugin.command.as_deref().unwrap_or_default())
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(inherit_if(interactive))
        .stderr(inherit_if(!quiet))
        .output();
    let output = output.map_err(|error| match &plugin.install_hint {
        Some(hint) => format!("cannot be run: {error}\n{hint}"),
        None => format!("cannot be run: {error}"),
    })?;
    if !output.status.success() {
        return Err(format!("failed ({})", output.status));
    }
    // client-go takes YAML too. The parser's message would quote the secret.
    let reply: ExecCredential = serde_saphyr::from_slice(&output.stdout)
        .map_err(|_| "did not print an ExecCredential with a status")?;
    if reply.api_version != plugin.api_version {
        return Err("answered in another apiVersion than the kubeconfig names".into());
    }
    Ok(reply.status)
}

fn read_file(path: &str) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|error| Error::File {
        path: path.into(),
        error,
    })
}

fn bearer(token: &[u8]) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::from_bytes(&[b"Bearer ", token.trim_ascii()].concat())
        .map_err(|_| Error::invalid("token", "it holds a control character"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// At least one. `what` names them in an error.
pub fn pem_certificates(
    what: &'static str,
    pem: &[u8],
) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Error::invalid(what, "it is not a certificate in PEM")),
    }
}
