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
pub struct Subject {
    /// A job, one of its pods or its Workload: NAME, KIND/NAME or NAMESPACE/NAME
    #[arg(id = "subject", value_name = "NAME")]
    first: String,
    /// The name, if the first word is its kind, as in `job train-42`
    #[arg(id = "subject-name", value_name = "NAME")]
    second: Option<String>,
}

/// One way to understand a [`Subject`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reading {
    /// Absent for all.
    pub namespace: Option<String>,
    pub kind: Wanted,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Wanted {
    Any,
    Workload,
    /// In lower case. It need not be one that we know.
    Kind(String),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.second {
            Some(name) => write!(f, "{}/{name}", self.first),
            None => f.write_str(&self.first),
        }
    }
}

impl Subject {
    /// The likeliest first. A reading without a namespace is for the caller's default.
    pub(super) fn readings(&self) -> Result<Vec<Reading>, Failure> {
        let text = self.to_string();
        let parts: Vec<_> = text.split('/').collect();
        let reading = |namespace: Option<&str>, kind, name: &str| Reading {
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
            [name] => vec![reading(None, Wanted::Any, name)],
            [prefix, name] => {
                let kind = Wanted::of(prefix);
                let is_known = kind == Wanted::Workload || kind.job_kind().is_some();
                let mut readings = vec![reading(None, kind, name)];
                if self.second.is_none() && !prefix.contains('.') {
                    let in_namespace = reading(Some(prefix), Wanted::Any, name);
                    readings.insert(usize::from(is_known), in_namespace);
                }
                readings
            }
            [namespace, kind, name] => vec![reading(Some(namespace), Wanted::of(kind), name)],
            _ => return Err(invalid()),
        })
    }
}

impl Wanted {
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

    pub fn takes_workloads(&self) -> bool {
        matches!(self, Self::Any | Self::Workload)
    }

    pub fn takes(&self, kind: &str) -> bool {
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

impl Reading {
    pub fn of(namespace: &str, kind: &str, name: &str) -> Self {
        Self {
            namespace: Some(namespace.into()),
            kind: Wanted::of(kind),
            name: name.into(),
        }
    }

    /// Whether it names a Workload, or one of its owners.
    pub fn names(&self, workload: &Workload) -> bool {
        let is_it = |owner: &Owner| owner.name == *self.name && self.kind.takes(&owner.kind);
        self.kind.takes_workloads() && workload.meta.name == *self.name
            || workload.owners.iter().any(is_it)
    }
}
