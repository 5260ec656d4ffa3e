//! Laying a TrainJob's patches over its runtime, as a strategic merge would.

use std::borrow::Cow;

use crate::model::{
    Affinity, Labels, Name,
    training::{
        JobSetSpec, JobSpec, NamedContainer, ReplicatedJob, RuntimePodSpec, Template, VolumeMount,
    },
};

/// The most jobs, containers, mounts, labels and selectors that one TrainJob's patches may hold.
/// Merging is quadratic in them.
pub const MAX_ENTRIES: usize = 4096;

/// `template` after `patches`, or `None` if they are past [`MAX_ENTRIES`].
pub fn patched<'a>(
    template: &'a Template<JobSetSpec>,
    patches: &[&Template<JobSetSpec>],
) -> Option<Cow<'a, Template<JobSetSpec>>> {
    if patches.iter().copied().map(Merge::entries).sum::<usize>() > MAX_ENTRIES {
        return None;
    }
    let mut template = Cow::Borrowed(template);
    // Kueue gives every job an empty patch, which is not worth a copy.
    for patch in patches.iter().filter(|patch| patch.entries() > 0) {
        template.to_mut().merge(patch);
    }
    Some(template)
}

trait Merge {
    fn merge(&mut self, patch: &Self);

    /// How many entries count against [`MAX_ENTRIES`].
    fn entries(&self) -> usize;
}

/// An entry of a list that merges entry by entry.
trait Keyed {
    fn key(&self) -> &Name;
}

impl<T: Merge + Keyed + Clone> Merge for Vec<T> {
    fn merge(&mut self, patch: &Self) {
        for entry in patch {
            match self.iter_mut().find(|known| known.key() == entry.key()) {
                Some(known) => known.merge(entry),
                None => self.push(entry.clone()),
            }
        }
    }

    fn entries(&self) -> usize {
        self.len() + self.iter().map(Merge::entries).sum::<usize>()
    }
}

impl Merge for Labels {
    fn merge(&mut self, patch: &Self) {
        if !patch.is_empty() {
            *self = self.iter().chain(patch.iter()).cloned().collect();
        }
    }

    fn entries(&self) -> usize {
        self.iter().count()
    }
}

impl<S: Merge + Default> Merge for Template<S> {
    fn merge(&mut self, patch: &Self) {
        self.metadata.labels.merge(&patch.metadata.labels);
        self.metadata.annotations.merge(&patch.metadata.annotations);
        self.spec.merge(&patch.spec);
    }

    fn entries(&self) -> usize {
        self.metadata.labels.entries() + self.metadata.annotations.entries() + self.spec.entries()
    }
}

impl Merge for JobSetSpec {
    fn merge(&mut self, patch: &Self) {
        self.jobs.merge(&patch.jobs);
    }

    fn entries(&self) -> usize {
        self.jobs.entries()
    }
}

impl Keyed for ReplicatedJob {
    fn key(&self) -> &Name {
        &self.name
    }
}

impl Merge for ReplicatedJob {
    fn merge(&mut self, patch: &Self) {
        self.template.merge(&patch.template);
    }

    fn entries(&self) -> usize {
        self.template.entries()
    }
}

impl Merge for JobSpec {
    fn merge(&mut self, patch: &Self) {
        self.template.merge(&patch.template);
    }

    fn entries(&self) -> usize {
        self.template.entries()
    }
}

impl Merge for RuntimePodSpec {
    fn merge(&mut self, patch: &Self) {
        self.containers.merge(&patch.containers);
        self.init_containers.merge(&patch.init_containers);
        if let Some(affinity) = &patch.affinity {
            merge_affinity(self.affinity.get_or_insert_default(), affinity);
        }
        self.rest.node_selector.merge(&patch.rest.node_selector);
        replace_unless_empty(&mut self.rest.tolerations, &patch.rest.tolerations);
        self.rest.has_placed_volumes |= patch.rest.has_placed_volumes;
    }

    fn entries(&self) -> usize {
        let containers = self.containers.entries() + self.init_containers.entries();
        containers + self.rest.node_selector.entries()
    }
}

impl Keyed for NamedContainer {
    fn key(&self) -> &Name {
        &self.name
    }
}

impl Merge for NamedContainer {
    fn merge(&mut self, patch: &Self) {
        self.volume_mounts.merge(&patch.volume_mounts);
    }

    fn entries(&self) -> usize {
        self.volume_mounts.entries()
    }
}

/// Not by name: a mount at the same path displaces the runtime's.
impl Keyed for VolumeMount {
    fn key(&self) -> &Name {
        &self.mount_path
    }
}

impl Merge for VolumeMount {
    fn merge(&mut self, patch: &Self) {
        self.name = patch.name.clone();
    }

    fn entries(&self) -> usize {
        0
    }
}

fn merge_affinity(affinity: &mut Affinity, patch: &Affinity) {
    if patch.node_affinity.required.is_some() {
        affinity.node_affinity = patch.node_affinity.clone();
    }
    replace_unless_empty(
        &mut affinity.pod_affinity.required,
        &patch.pod_affinity.required,
    );
    replace_unless_empty(
        &mut affinity.pod_anti_affinity.required,
        &patch.pod_anti_affinity.required,
    );
}

/// Trainer encodes a patch again before merging, which leaves its empty lists out.
fn replace_unless_empty<T: Clone>(list: &mut Vec<T>, patch: &[T]) {
    if !patch.is_empty() {
        *list = patch.to_vec();
    }
}
