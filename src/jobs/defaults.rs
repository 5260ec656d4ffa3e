//! The queue and the priority that Kueue gives a new job.

use std::sync::Arc;

use crate::model::{Config, Gate, Kind, Name, PriorityClass, PriorityClassRef, Rule, Workload};

/// The name of the LocalQueue and of the WorkloadPriorityClass for jobs that name none.
const DEFAULT: &str = "default";

/// A job names a priority class that is not among those given.
#[derive(Debug)]
pub struct MissingClass(pub Kind, pub Name);

/// The queue of a job that names none, given which LocalQueues its namespace has.
pub fn default_queue(config: &Config, exists: impl Fn(&str) -> bool) -> Option<&'static str> {
    (config.follows(Rule::DefaultLocalQueue) && exists(DEFAULT)).then_some(DEFAULT)
}

/// Gives a workload the value of its WorkloadPriorityClass or the default one, else that of its
/// pods' PriorityClass or the default one, else 0.
pub fn set_priority(
    workload: &mut Workload,
    classes: &[(Kind, &PriorityClass)],
    config: &Config,
) -> Result<(), MissingClass> {
    let find = |kind, name: &str| {
        let mut classes = classes.iter().copied();
        let found = classes.find(|(of, class)| *of == kind && class.meta.name == name);
        found.ok_or_else(|| MissingClass(kind, Name::unique(name)))
    };
    let default = if config.enabled(Gate::WorkloadPriorityClassDefaulting) {
        find(Kind::WorkloadPriorityClass, DEFAULT).ok()
    } else {
        None
    };
    let class = match &workload.shape.priority_class {
        Some(named) if !named.of_pods => Some(find(Kind::WorkloadPriorityClass, &named.name)?),
        _ if default.is_some() => default,
        Some(named) => Some(find(Kind::PriorityClass, &named.name)?),
        // If a race left several, the lowest counts.
        None => classes
            .iter()
            .copied()
            .filter(|(kind, class)| *kind == Kind::PriorityClass && class.global_default)
            .min_by_key(|(_, class)| class.value),
    };
    workload.priority = Some(class.map_or(0, |(_, class)| class.value));
    Arc::make_mut(&mut workload.shape).priority_class = class.map(|(kind, class)| {
        let (name, of_pods) = (class.meta.name.clone(), kind == Kind::PriorityClass);
        PriorityClassRef { name, of_pods }
    });
    Ok(())
}
