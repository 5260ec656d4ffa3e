//! What to say of a name that nothing has.

use itertools::Itertools;

use super::{
    Finder,
    served::Row,
    subject::{JobQuery, KindFilter},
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
        let (subject, Some(query)) = (&self.subject, self.queries.first()) else {
            return Ok(Failure::NotFound(format!("found no {}", self.subject)));
        };
        let mut candidates = self.elsewhere(query).await?;
        for query in &self.queries {
            candidates.extend(self.candidates(query).await?);
        }
        let near = nearest(&query.name, candidates.into_iter().unique(), |candidate| {
            &candidate.name
        });
        let near = near.iter().map(|candidate| {
            let name = format!("{}/{}", candidate.kind.to_lowercase(), candidate.name);
            match &self.scope {
                Some(scope) if candidate.namespace == **scope => name,
                _ => format!("{name} -n {}", candidate.namespace),
            }
        });
        let suggestion = did_you_mean(&near.collect_vec());

        let namespace = query.namespace.as_deref();
        let is_named = namespace
            .is_some_and(|namespace| subject.to_string().starts_with(&format!("{namespace}/")));
        let place = if is_named {
            String::new()
        } else {
            place(namespace)
        };
        let (mut unread, mut stages) = (Vec::new(), Vec::new());
        if self.jobs(query).await?.is_none() {
            unread.push("jobs");
            stages.push("has no Workload yet");
        }
        if self.workloads(namespace).await?.is_none() {
            unread.push("Workloads");
            stages.push("has finished");
        }
        let (kinds, stages) = (unread.join(" or "), stages.join(" or "));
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
    async fn elsewhere(&self, query: &JobQuery) -> anyhow::Result<Vec<Candidate>> {
        let mut found = Vec::new();
        for field in ["status.owner.name", "metadata.name"] {
            let url = |plural| Url::new(None, plural).field(field, Some(&query.name));
            found.extend(self.rows(url).await?);
        }
        Ok(found)
    }

    async fn candidates(&self, query: &JobQuery) -> anyhow::Result<Vec<Candidate>> {
        let namespace = query.namespace.as_deref();
        let mut found = Vec::new();
        match self.workloads(namespace).await? {
            Some(workloads) => {
                for workload in workloads {
                    let owners = workload
                        .owners
                        .iter()
                        .map(|owner| (&owner.kind, &owner.name));
                    found.extend(names(&workload.meta.namespace, &workload.meta.name, owners));
                }
            }
            None => found = self.rows(|plural| Url::new(namespace, plural)).await?,
        }
        let kind = query.kind.job_kind().or(JobKind::named("job"));
        if let Some(kind) = kind
            && query.kind != KindFilter::Workload
        {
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
                let owner = row
                    .status
                    .owner
                    .iter()
                    .map(|owner| (&owner.kind, &owner.name));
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
