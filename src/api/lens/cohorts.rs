//! `cohortsummaries`, also of the cohorts that exist only by being named.

use std::{ops::Bound, sync::Arc};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    CohortSummary,
    collection::{Collection, Items, Reader, differing},
    filter::{Filter, holds},
    queues::used,
};
use crate::{
    apiserver::{catalog::Scope, table::Column},
    explain::{Detail, report::CohortStatus},
    model::{Cohort, Key, Meta, Name},
    store::{Journal, View},
};

pub struct Cohorts;

impl Collection for Cohorts {
    const KIND: &str = "CohortSummary";
    const PLURAL: &str = "cohortsummaries";
    const SCOPE: Scope = Scope::Cluster;
    const COLUMNS: &[Column] = &[
        Column::NAME,
        Column::text("Parent", "The cohort above it."),
        Column::integer(
            "Members",
            "How many ClusterQueues and cohorts are directly in it.",
        ),
        Column::text(
            "Used",
            "Reserved and nominal quota of GPUs, or else of its first resource.",
        ),
    ];
    const FIELDS: &[&str] = &["status.parentName"];

    type Item = Cohort;
    type Status = CohortStatus;
    type Id = (Name, Box<str>);
    type Cursor = Key;

    fn journal(view: &View) -> &Journal<Cohort> {
        &view.state.journals.cohorts
    }

    fn meta(cohort: &Cohort) -> &Meta {
        &cohort.meta
    }

    fn id(cohort: &Cohort) -> Self::Id {
        (cohort.meta.name.clone(), cohort.meta.uid.clone())
    }

    fn get<'a>(view: &'a View, _: &str, name: &str) -> Option<&'a Arc<Cohort>> {
        view.queues.all_cohorts.get(name)
    }

    fn by_key<'a>(view: &'a View, _: Option<&Name>, after: Option<&Key>) -> Items<'a, Self> {
        let start = after.map_or(Bound::Unbounded, |key| Bound::Excluded(key.name.clone()));
        let cohorts = view
            .queues
            .all_cohorts
            .range::<_, Name>((start, Bound::Unbounded));
        Box::new(cohorts.map(|(_, cohort)| cohort))
    }

    fn changed(old: &View, new: &View, _: Option<&Name>) -> Vec<Key> {
        let names = differing(&old.queues.all_cohorts, &new.queues.all_cohorts);
        names.map(Key::cluster_scoped).collect()
    }

    fn matcher<'a>(_: &'a View, filter: &'a Filter<Self>) -> impl FnMut(&Arc<Cohort>) -> bool {
        |cohort| {
            filter
                .fields
                .iter()
                .all(|term| holds(term, &cohort.spec.parent_name))
        }
    }

    fn status(view: &View, cohort: &Arc<Cohort>, _: Detail, _: Reader) -> Option<CohortStatus> {
        Some(view.cohort_status(cohort))
    }

    fn cells(
        CohortSummary {
            metadata, status, ..
        }: &CohortSummary,
        _: Timestamp,
    ) -> Vec<Value> {
        vec![
            json!(metadata.name),
            json!(status.parent_name),
            json!(status.members.len()),
            json!(used(&status.flavors)),
        ]
    }
}
