//! What to say of a name that nothing has.

use itertools::Itertools;

use super::{
    Finder,
    served::Row,
    subject::{Reading, Wanted},
};
use crate::{
    app::{
        Failure,
        client::{List, PENDING, RUNNING, Url, if_allowed, if_found},
        omissions,
        queues::place,
    },
    jobs::JobKind,
    model::{Name, did_you_mean, nearest},
    source::Search,
};

/// How many workloads of each resource are fetched to compare their names.
const MAX_ROWS: usize = 2000;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Candidate {
    namespace: Name,
    kind: Name,
    name: Name,
}

impl Finder {
    pub(super) async fn not_found(&self) -> anyhow::Result<Failure> {
        omissions::warn_of_records(&self.connection, &self.records);
        let (subject, Some(reading)) = (&self.subject, self.readings.first()) else {
            return Ok(Failure::NotFound(format!("found no {}", self.subject)));
        };
        let mut candidates = self.elsewhere(reading).await?;
        for reading in &self.readings {
            candidates.extend(self.candidates(reading).await?);
        }
        let near = nearest(&reading.name, candidates.into_iter().unique(), |it| {
            &it.name
        });
        let near = near.iter().map(|it| {
            let name = format!("{}/{}", it.kind.to_lowercase(), it.name);
            match &self.scope {
                Some(scope) if it.namespace == **scope => name,
                _ => format!("{name} -n {}", it.namespace),
            }
        });
        let suggestion = did_you_mean(&near.collect_vec());

        let namespace = reading.namespace.as_deref();
        let is_named =
            namespace.is_some_and(|it| subject.to_string().starts_with(&format!("{it}/")));
        let place = if is_named {
            String::new()
        } else {
            place(namespace)
        };
        let unread = [
            (
                self.jobs(reading).await?.is_none(),
                "jobs",
                "has no Workload yet",
            ),
            (
                self.workloads(namespace).await?.is_none(),
                "Workloads",
                "has finished",
            ),
        ];
        let unread = unread.iter().filter(|it| it.0).collect_vec();
        let (kinds, stages) = (unread.iter().map(|it| it.1), unread.iter().map(|it| it.2));
        let (kinds, stages) = (kinds.format(" or "), stages.format(" or "));
        Ok(Failure::NotFound(if self.connection.is_saved() {
            format!("the files hold no {subject}{place}, nor a Workload for it{suggestion}")
        } else if unread.is_empty() || self.connection.demo {
            format!("found no {subject}{place}{suggestion}")
        } else {
            format!(
                "{subject} neither waits nor runs{place}, and you may not read {kinds} to see if \
                 it {stages}{suggestion}"
            )
        }))
    }

    /// The same name in other namespaces, for those who may see them.
    async fn elsewhere(&self, reading: &Reading) -> anyhow::Result<Vec<Candidate>> {
        let mut found = Vec::new();
        for field in ["status.owner.name", "metadata.name"] {
            let url = |plural| Url::new(None, plural).field(field, Some(&reading.name));
            found.extend(self.rows(url).await?);
        }
        Ok(found)
    }

    async fn candidates(&self, reading: &Reading) -> anyhow::Result<Vec<Candidate>> {
        let namespace = reading.namespace.as_deref();
        let mut found = Vec::new();
        match self.workloads(namespace).await? {
            Some(workloads) => {
                for workload in workloads {
                    let owners = workload.owners.iter().map(|it| (&it.kind, &it.name));
                    found.extend(names(&workload.meta.namespace, &workload.meta.name, owners));
                }
            }
            None => found = self.rows(|plural| Url::new(namespace, plural)).await?,
        }
        let kind = reading.kind.job_kind().or(JobKind::named("job"));
        if let (Some(kind), false) = (kind, reading.kind == Wanted::Workload) {
            let search = Search {
                api_version: kind.api_version,
                kind: kind.name,
                namespace,
                ..Search::default()
            };
            let jobs = self.records.manifests(search).await?.into_iter().flatten();
            found.extend(jobs.map(|job| Candidate {
                namespace: job.meta.namespace,
                kind: job.kind,
                name: job.meta.name,
            }));
        }
        Ok(found)
    }

    async fn rows(&self, url: impl Fn(&'static str) -> Url) -> anyhow::Result<Vec<Candidate>> {
        let mut found = Vec::new();
        // A suggestion is not worth reading a large cluster for.
        let Some(client) = self.client.get() else {
            return Ok(found);
        };
        for plural in [PENDING, RUNNING] {
            let url = url(plural).with("limit", Some(MAX_ROWS));
            let list = if_found(if_allowed(client.get::<List<Row>>(&url).await))?;
            for row in list.flatten().into_iter().flat_map(|list| list.items) {
                let owner = row.status.owner.iter().map(|it| (&it.kind, &it.name));
                found.extend(names(&row.metadata.namespace, &row.metadata.name, owner));
            }
        }
        Ok(found)
    }
}

/// Those of a Workload's owners, and its own.
fn names<'a>(
    namespace: &Name,
    workload: &Name,
    owners: impl Iterator<Item = (&'a Name, &'a Name)>,
) -> Vec<Candidate> {
    let owners = owners.map(|(kind, name)| (kind.clone(), name.clone()));
    let all = owners.chain([("Workload".into(), workload.clone())]);
    all.map(|(kind, name)| Candidate {
        namespace: namespace.clone(),
        kind,
        name,
    })
    .collect()
}
