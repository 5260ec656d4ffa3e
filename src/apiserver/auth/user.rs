//! An identity.

use std::collections::BTreeMap;

use k8s_openapi::api::authentication::v1::UserInfo;

const ANONYMOUS: &str = "system:anonymous";
const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";

/// A user, as Kubernetes describes one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct User {
    pub name: String,
    /// Empty if unknown.
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// Whether the request came without credentials.
    pub fn is_anonymous(&self) -> bool {
        self.name == ANONYMOUS
    }

    /// The name under which its requests are limited. Whoever owns a namespace can make any number
    /// of ServiceAccounts there, so they count as one.
    pub fn client(&self) -> &str {
        match self.name.rsplit_once(':') {
            Some((namespace, _)) if namespace.starts_with("system:serviceaccount:") => namespace,
            _ => &self.name,
        }
    }

    /// Whether the user is in `system:masters`, which Kubernetes neither authorizes nor limits.
    pub(crate) fn is_privileged(&self) -> bool {
        self.is_in("system:masters")
    }

    pub(crate) fn anonymous() -> Self {
        Self {
            name: ANONYMOUS.into(),
            groups: vec![UNAUTHENTICATED.into()],
            ..Self::default()
        }
    }

    /// Adds the group that everyone with valid credentials is in.
    pub(super) fn authenticated(mut self) -> Self {
        if !self.is_anonymous() && !self.is_in(AUTHENTICATED) && !self.is_in(UNAUTHENTICATED) {
            self.groups.push(AUTHENTICATED.into());
        }
        self
    }

    fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }
}

impl From<UserInfo> for User {
    fn from(info: UserInfo) -> Self {
        Self {
            name: info.username.unwrap_or_default(),
            uid: info.uid.unwrap_or_default(),
            groups: info.groups.unwrap_or_default(),
            extra: info.extra.unwrap_or_default(),
        }
    }
}
