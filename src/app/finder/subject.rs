//! The ways to name a job.

use std::fmt;

use crate::{
    app::Failure,
    jobs::JobKind,
    model::{Owner, Workload},
};

const WORKLOAD_WORDS: [&str; 10] = [
    "workload",
    "workloads",
    "kwl",
    "wl",
    "pendingworkload",
    "pendingworkloads",
    "pw",
    "runningworkload",
    "runningworkloads",
    "rw",
];

/// What the user typed.
#[derive(Clone, clap::Args)]
pub struct JobName {
    /// A job, one of its pods or its Workload: NAME, KIND/NAME or NAMESPACE/NAME
    #[arg(id = "subject", value_name = "NAME")]
    first: String,
    /// The name, if the first word is its kind, as in `job train-42`
    #[arg(id = "subject-name", value_name = "NAME")]
    second: Option<String>,
}

/// One way to understand a [`JobName`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct JobQuery {
    /// Absent for all.
    pub namespace: Option<String>,
    pub kind: KindFilter,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum KindFilter {
    Any,
    Workload,
    /// In lower case. It need not be one that we know.
    Kind(String),
}

impl fmt::Display for JobName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.second {
            Some(name) => write!(f, "{}/{name}", self.first),
            None => f.write_str(&self.first),
        }
    }
}

impl JobName {
    /// The likeliest first. A query without a namespace is for the caller's default.
    pub(super) fn queries(&self) -> Result<Vec<JobQuery>, Failure> {
        let text = self.to_string();
        let parts: Vec<_> = text.split('/').collect();
        let query = |namespace: Option<&str>, kind, name: &str| JobQuery {
            namespace: namespace.map(str::to_owned),
            kind,
            name: name.into(),
        };
        let invalid =
            || Failure::Usage(format!("{text:?} is not NAME, KIND/NAME or NAMESPACE/NAME"));
        if parts.iter().any(|part| matches!(*part, "" | "." | "..")) {
            return Err(invalid());
        }
        Ok(match parts[..] {
            [name] => vec![query(None, KindFilter::Any, name)],
            [prefix, name] => {
                let kind = KindFilter::of(prefix);
                let is_known = kind == KindFilter::Workload || kind.job_kind().is_some();
                let mut queries = vec![query(None, kind, name)];
                if self.second.is_none() && !prefix.contains('.') {
                    let in_namespace = query(Some(prefix), KindFilter::Any, name);
                    queries.insert(usize::from(is_known), in_namespace);
                }
                queries
            }
            [namespace, kind, name] => vec![query(Some(namespace), KindFilter::of(kind), name)],
            _ => return Err(invalid()),
        })
    }
}

impl KindFilter {
    /// From a kind, or a resource such as `jobs.batch`.
    pub fn of(word: &str) -> Self {
        let word = word.split('.').next().unwrap_or(word).to_lowercase();
        if WORKLOAD_WORDS.contains(&&*word) {
            return Self::Workload;
        }
        Self::Kind(JobKind::named(&word).map_or(word, |kind| kind.name.to_lowercase()))
    }

    pub fn job_kind(&self) -> Option<&'static JobKind> {
        match self {
            Self::Kind(word) => JobKind::named(word),
            Self::Any | Self::Workload => None,
        }
    }

    pub fn matches_workloads(&self) -> bool {
        matches!(self, Self::Any | Self::Workload)
    }

    pub fn matches(&self, kind: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Workload => false,
            Self::Kind(word) => [Some(&**word), word.strip_suffix('s')]
                .into_iter()
                .flatten()
                .any(|word| word.eq_ignore_ascii_case(kind)),
        }
    }
}

impl JobQuery {
    pub fn of(namespace: &str, kind: &str, name: &str) -> Self {
        Self {
            namespace: Some(namespace.into()),
            kind: KindFilter::of(kind),
            name: name.into(),
        }
    }

    /// Whether it names a Workload, or one of its owners.
    pub fn matches(&self, workload: &Workload) -> bool {
        let is_it = |owner: &Owner| owner.name == *self.name && self.kind.matches(&owner.kind);
        self.kind.matches_workloads() && workload.meta.name == *self.name
            || workload.owners.iter().any(is_it)
    }
}
