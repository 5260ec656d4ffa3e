//! Whether we can answer, and what every answer must warn of.

use crate::{
    explain::words::Count,
    model::{Coverage, Health, Kind},
    queue::Manager,
};

pub struct Readiness {
    /// Why the first sync is not complete. Once it is, this stays absent.
    pub syncing: Option<String>,
    /// Why no question about queues can be answered.
    pub unavailable: Option<String>,
    pub warnings: Vec<String>,
}

impl Default for Readiness {
    fn default() -> Self {
        Self::of(&Coverage::default(), true, false)
    }
}

impl Readiness {
    /// In a cluster an absent kind is a missing CRD. In files it is just an empty list.
    pub(super) fn of(coverage: &Coverage, is_cluster: bool, was_synced: bool) -> Self {
        let syncing = if was_synced { None } else { syncing(coverage) };
        let is_missing =
            |kind: &Kind| is_cluster && coverage.health(*kind) == Some(&Health::Absent);
        let missing = Manager::CORE_KINDS.into_iter().find(is_missing);
        let missing =
            missing.map(|kind| format!("Kueue is not installed: the cluster has no {kind}"));
        Self {
            unavailable: syncing.clone().or(missing),
            syncing,
            warnings: warnings(coverage),
        }
    }
}

fn syncing(coverage: &Coverage) -> Option<String> {
    let is_forbidden = |kind| matches!(coverage.health(kind), Some(Health::Forbidden(_)));
    let unlisted = |kind: &Kind| !coverage.is_listed(*kind);
    // Each lesser kind that cannot be read costs a warning or a note, not the whole service.
    let core = Manager::CORE_KINDS.into_iter().filter(|kind| {
        unlisted(kind) && !(*kind == Kind::ClusterQueue && coverage.only_namespace.is_some())
    });
    let settings = Manager::SETTINGS_KINDS
        .into_iter()
        .filter(|kind| unlisted(kind) && !is_forbidden(*kind));
    let quota = Manager::QUOTA_KINDS
        .into_iter()
        .filter(|kind| coverage.health(*kind).is_none());
    let awaited: Vec<_> = core.chain(settings).chain(quota).collect();
    let failure = awaited
        .iter()
        .find_map(|kind| match coverage.health(*kind)? {
            Health::Forbidden(message) | Health::Broken(message) => Some(message.clone()),
            Health::Live | Health::Absent => None,
        });
    let cause = failure.or_else(|| Some(format!("still reading {}", awaited.first()?)))?;
    Some(format!("the first sync is not complete: {cause}"))
}

fn warnings(coverage: &Coverage) -> Vec<String> {
    let kinds = || {
        Manager::CORE_KINDS
            .into_iter()
            .chain(Manager::SETTINGS_KINDS)
            .chain(Manager::QUOTA_KINDS)
    };
    let mut warnings = Vec::new();
    let stale = kinds()
        .filter_map(|kind| Some((coverage.stale_since(kind)?, kind)))
        .min();
    if let Some((since, kind)) = stale {
        warnings.push(format!(
            "this answer may be stale: {kind} could not be followed since {since:.0}"
        ));
    }
    if let Some(kind) = Manager::SETTINGS_KINDS
        .into_iter()
        .find(|kind| !coverage.is_listed(*kind))
    {
        warnings.push(format!(
            "the order may be approximate: Kueue's settings are assumed, since its {} could not be read",
            kind.plural()
        ));
    }
    for kind in kinds().filter(|kind| coverage.skipped(*kind) > 0) {
        let skipped = Count(coverage.skipped(kind), kind.name());
        warnings.push(format!(
            "this answer leaves out {skipped} that could not be decoded"
        ));
    }
    warnings
}
