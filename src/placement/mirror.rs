//! The cluster's nodes and pods, kept change by change.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use imbl::OrdMap;
use jiff::Timestamp;

use super::{
    bloom::{LabelHash, PodBloom},
    fit::PodFit,
    gang::GangCache,
    node_info::{NodeInfo, PodInfo},
    node_table::{NodeResources, NodeTable},
    term::{AffinityTerm, Namespaces},
    workloads::PodIndex,
};
use crate::model::{
    Amounts, Change, Key, Kind, Name, Object, Workload,
    node::Node,
    pod::{PersistentVolumeClaim, Pod, PodProfile, Service},
};

/// With a DeviceClass's name after it, a pod can request any class's devices without a claim.
const DEVICE_CLASS_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

/// Nodes, unfinished pods and namespaces. A clone is a snapshot, and takes constant time.
#[derive(Clone, Default)]
pub struct Mirror {
    pub(crate) namespaces: Namespaces,
    node_infos: OrdMap<Name, Arc<NodeInfo>>,
    pods: OrdMap<Key, Arc<Pod>>,
    unbound: OrdMap<Key, Arc<Pod>>,
    by_workload: PodIndex,
    /// The anti-affinity terms of bound pods, which every fit must consult.
    anti_affinity_terms: imbl::HashMap<Arc<AffinityTerm>, AntiAffinityOwners>,
    /// Read only for the SQL tables that show them.
    pub(crate) services: OrdMap<Key, Arc<Service>>,
    pub(crate) claims: OrdMap<Key, Arc<PersistentVolumeClaim>>,
    /// By DeviceClass, the extended resource that it backs, if any.
    device_classes: OrdMap<Name, Option<Name>>,
    /// Worked out by the first reader, and shared by snapshots until a node changes.
    table: Arc<OnceLock<NodeTable>>,
    /// Also worked out by the first reader, but shared only until a node or a bound pod changes.
    derived: Arc<Derived>,
}

/// The pods that state one anti-affinity term.
#[derive(Clone)]
struct AntiAffinityOwners {
    bloom: PodBloom,
    /// The node of each.
    nodes: Arc<Vec<Name>>,
}

#[derive(Default)]
struct Derived {
    free: OnceLock<NodeResources>,
    free_when_idle: OnceLock<NodeResources>,
    gangs: GangCache,
}

impl Mirror {
    /// The kinds that a fit depends on.
    pub const KINDS: [Kind; 3] = [Kind::Namespace, Kind::Node, Kind::Pod];

    /// Returns whether anything that it keeps has changed.
    pub fn apply(&mut self, change: &Change) -> bool {
        match change {
            Change::Apply(object) => self.insert(object),
            Change::Delete(kind, key) => self.delete(*kind, key),
            Change::Replace(kind, objects) => self.replace(*kind, objects),
            Change::Skip(..) | Change::Health(..) => false,
        }
    }

    /// In order of name, each with the sum of its pods' requests.
    pub fn nodes(&self) -> impl Iterator<Item = (&Arc<Node>, &Amounts)> {
        self.node_infos
            .values()
            .filter_map(|info| Some((info.node.as_ref()?, &info.requested)))
    }

    /// In order of namespace and name.
    pub fn pods(&self) -> impl ExactSizeIterator<Item = &Arc<Pod>> {
        self.pods.values()
    }

    pub fn pod(&self, key: &Key) -> Option<&Arc<Pod>> {
        self.pods.get(key)
    }

    pub fn unbound_pods(&self) -> impl ExactSizeIterator<Item = &Arc<Pod>> {
        self.unbound.values()
    }

    /// The workload's pods that await a node.
    pub fn waiting_pods_of(&self, workload: &Workload) -> Vec<&Arc<Pod>> {
        let mut pods = self.unstarted_pods_of(workload);
        pods.retain(|pod| pod.awaits_node());
        pods
    }

    /// The workload's pods that do not run, and are not being deleted.
    pub fn unstarted_pods_of(&self, workload: &Workload) -> Vec<&Arc<Pod>> {
        let keys = self.by_workload.not_running(workload).into_iter();
        let pods = keys.filter_map(|key| self.pods.get(key));
        pods.filter(|pod| !pod.terminating).collect()
    }

    pub fn has_running_pod(&self, workload: &Workload) -> bool {
        self.by_workload.has_running(workload)
    }

    /// Whether one of its pods ended so lately that its job may be about to.
    pub fn has_just_lost_pod(&self, workload: &Workload, now: Timestamp) -> bool {
        self.by_workload.has_just_ended(workload, now)
    }

    /// Whether any pod's name starts with a key's, as the names of a job's pods do.
    pub fn has_pod_named_after(&self, job: &Key) -> bool {
        let next = self.pods.range::<_, Key>(job..).next();
        next.is_some_and(|(key, _)| {
            key.namespace == job.namespace && key.name.starts_with(&*job.name)
        })
    }

    /// Notes when a change, which has not been applied yet, ends a pod that had a node and was not
    /// told to stop.
    pub fn record_end(&mut self, change: &Change, now: Timestamp) {
        let key = match change {
            Change::Delete(Kind::Pod, key) => key.clone(),
            Change::Apply(Object::Pod(pod)) if pod.is_finished() => pod.meta.key(),
            _ => return,
        };
        if let Some(pod) = self.pods.get(&key)
            && pod.node.is_some()
            && !pod.terminating
        {
            self.by_workload.record_end(pod, now);
        }
    }

    /// Whether DRA can meet a request for a resource on nodes that list none of it.
    pub fn is_dra_resource(&self, resource: &Name) -> bool {
        let mut backed = self.device_classes.values().flatten();
        resource.starts_with(DEVICE_CLASS_PREFIX) || backed.any(|name| name == resource)
    }

    /// Whether nodes failed a fit for want of something that DRA may supply.
    pub fn lacks_dra_resource(&self, fit: &PodFit) -> bool {
        fit.lacking().any(|resource| self.is_dra_resource(resource))
    }

    pub fn any_node_lists(&self, resource: &Name) -> bool {
        self.table().resource(resource).is_some()
    }

    pub(crate) fn table(&self) -> &NodeTable {
        let nodes = || self.nodes().map(|(node, _)| Arc::clone(node)).collect();
        self.table.get_or_init(|| NodeTable::new(nodes()))
    }

    /// One for each row of the table.
    pub(super) fn node_infos(&self) -> impl Iterator<Item = &NodeInfo> {
        self.node_infos
            .values()
            .map(Arc::as_ref)
            .filter(|info| info.node.is_some())
    }

    pub(super) fn free(&self) -> &NodeResources {
        let taken = self.node_infos().map(|info| &info.requested);
        self.derived
            .free
            .get_or_init(|| self.table().room_after(taken))
    }

    /// What would be free if every pod that can finish did.
    pub(super) fn free_when_idle(&self) -> &NodeResources {
        let taken = self.node_infos().map(|info| &info.permanent);
        self.derived
            .free_when_idle
            .get_or_init(|| self.table().room_after(taken))
    }

    /// The anti-affinity terms of bound pods that select a pod, each with those pods' nodes.
    pub(super) fn anti_affinity_against(
        &self,
        pod: &PodProfile,
    ) -> impl Iterator<Item = (&AffinityTerm, &[Name])> {
        let bloom: PodBloom = LabelHash::all_of(pod).collect();
        self.anti_affinity_terms
            .iter()
            .filter(move |(term, owners)| {
                bloom.contains(owners.bloom) && term.pods.selects(pod, &self.namespaces)
            })
            .map(|(term, owners)| (&**term, owners.nodes.as_slice()))
    }

    pub(super) fn gangs(&self) -> &GangCache {
        &self.derived.gangs
    }

    fn insert(&mut self, object: &Object) -> bool {
        match object {
            Object::Node(node) => self.set_node(&node.meta.name, Some(node)),
            Object::Pod(pod) => {
                self.set_pod(&pod.meta.key(), Some(pod).filter(|pod| !pod.is_finished()))
            }
            Object::Namespace(namespace) => {
                let meta = &namespace.meta;
                let changed = self.namespaces.get(&meta.name) != Some(&meta.labels);
                if changed {
                    self.namespaces
                        .insert(meta.name.clone(), meta.labels.clone());
                    invalidate(&mut self.derived);
                }
                changed
            }
            Object::DeviceClass(class) => {
                let resource = class.spec.extended_resource_name.clone();
                let old = self
                    .device_classes
                    .insert(class.meta.name.clone(), resource.clone());
                old != Some(resource)
            }
            Object::Service(service) => {
                self.services
                    .insert(service.meta.key(), Arc::clone(service))
                    .as_ref()
                    != Some(service)
            }
            Object::PersistentVolumeClaim(claim) => {
                self.claims
                    .insert(claim.meta.key(), Arc::clone(claim))
                    .as_ref()
                    != Some(claim)
            }
            _ => false,
        }
    }

    fn delete(&mut self, kind: Kind, key: &Key) -> bool {
        match kind {
            Kind::Node => self.set_node(&key.name, None),
            Kind::Pod => self.set_pod(key, None),
            Kind::DeviceClass => self.device_classes.remove(&key.name).is_some(),
            Kind::Service => self.services.remove(key).is_some(),
            Kind::PersistentVolumeClaim => self.claims.remove(key).is_some(),
            Kind::Namespace => {
                invalidate(&mut self.derived);
                self.namespaces.remove(&key.name).is_some()
            }
            _ => false,
        }
    }

    fn replace(&mut self, kind: Kind, objects: &[Object]) -> bool {
        let mut gone: HashSet<Key> = match kind {
            Kind::Node => self.node_infos.keys().map(Key::cluster_scoped).collect(),
            Kind::Namespace => self.namespaces.keys().map(Key::cluster_scoped).collect(),
            Kind::Pod => self.pods.keys().cloned().collect(),
            Kind::DeviceClass => self
                .device_classes
                .keys()
                .map(Key::cluster_scoped)
                .collect(),
            Kind::Service => self.services.keys().cloned().collect(),
            Kind::PersistentVolumeClaim => self.claims.keys().cloned().collect(),
            _ => return false,
        };
        let mut changed = false;
        for object in objects {
            gone.remove(&object.meta().key());
            changed |= self.insert(object);
        }
        for key in gone {
            changed |= self.delete(kind, &key);
        }
        changed
    }

    fn set_node(&mut self, name: &Name, new: Option<&Arc<Node>>) -> bool {
        let old = self
            .node_infos
            .get(name)
            .and_then(|info| info.node.as_ref());
        if old == new {
            return false;
        }
        if !old
            .zip(new)
            .is_some_and(|(old, new)| old.offers_same_as(new))
        {
            invalidate(&mut self.table);
            invalidate(&mut self.derived);
        }
        self.edit_node_info(name, |info| info.node = new.cloned());
        true
    }

    fn set_pod(&mut self, key: &Key, new: Option<&Arc<Pod>>) -> bool {
        let old = self.pods.get(key).cloned();
        match (&old, new) {
            (None, None) => return false,
            (Some(old), Some(new)) if old.same_as(new) => {
                // The scheduler's writes to an unbound pod are conditional on its latest version.
                if new.node.is_none() {
                    self.pods.insert(key.clone(), Arc::clone(new));
                }
                return false;
            }
            (_, Some(new)) => self.pods.insert(key.clone(), Arc::clone(new)),
            (_, None) => self.pods.remove(key),
        };
        if let Some(old) = &old {
            self.by_workload.remove(old);
            if old.node.is_none() {
                self.unbound.remove(key);
            }
        }
        if let Some(new) = new {
            self.by_workload.insert(new);
            if new.node.is_none() {
                self.unbound.insert(key.clone(), Arc::clone(new));
            }
        }
        let placement = |pod: &Arc<Pod>| Some((pod.node.clone()?, PodInfo::from(&**pod)));
        let (old, new) = (old.as_ref().and_then(placement), new.and_then(placement));
        if old != new {
            invalidate(&mut self.derived);
            if let Some((node, pod)) = old {
                self.remove_pod_from_node(&node, &pod);
            }
            if let Some((node, pod)) = new {
                self.add_pod_to_node(&node, pod);
            }
        }
        true
    }

    fn add_pod_to_node(&mut self, node: &Name, pod: PodInfo) {
        for term in AffinityTerm::anti_affinity_of(&pod.profile) {
            let bloom = term.pods.label_hashes().collect();
            let owners =
                self.anti_affinity_terms
                    .entry(Arc::new(term))
                    .or_insert(AntiAffinityOwners {
                        bloom,
                        nodes: Arc::default(),
                    });
            Arc::make_mut(&mut owners.nodes).push(node.clone());
        }
        self.edit_node_info(node, |info| info.add(pod));
    }

    fn remove_pod_from_node(&mut self, node: &Name, pod: &PodInfo) {
        for term in AffinityTerm::anti_affinity_of(&pod.profile) {
            let Some(owners) = self.anti_affinity_terms.get_mut(&term) else {
                continue;
            };
            let nodes = Arc::make_mut(&mut owners.nodes);
            if let Some(index) = nodes.iter().position(|held| held == node) {
                nodes.swap_remove(index);
            }
            if nodes.is_empty() {
                self.anti_affinity_terms.remove(&term);
            }
        }
        self.edit_node_info(node, |info| info.remove(pod));
    }

    fn edit_node_info(&mut self, name: &Name, edit: impl FnOnce(&mut NodeInfo)) {
        let info = Arc::make_mut(self.node_infos.entry(name.clone()).or_default());
        edit(info);
        if info.is_empty() {
            self.node_infos.remove(name);
        }
    }
}

/// Empties a cache for this mirror, and leaves it to the snapshots that share it.
fn invalidate<T: Default>(cache: &mut Arc<T>) {
    match Arc::get_mut(cache) {
        Some(own) => *own = T::default(),
        None => *cache = Arc::default(),
    }
}
