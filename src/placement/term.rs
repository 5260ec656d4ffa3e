//! Which pods an affinity term or a spread constraint is about.

use super::bloom::LabelHash;
use crate::model::{
    Labels, Name, Namespace, Operator, PodAffinityTerm, Requirement, Selector, SpreadConstraint,
    pod::PodProfile,
};

/// The labels of each namespace.
pub(crate) type Namespaces = imbl::HashMap<Name, Labels>;

/// An affinity term, resolved against the pod that states it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AffinityTerm {
    pub pods: PodQuery,
    pub topology_key: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PodQuery {
    /// Absent selects nothing.
    pub selector: Option<Selector>,
    namespaces: Vec<Name>,
    namespace_selector: Option<Selector>,
}

impl AffinityTerm {
    pub fn new(term: &PodAffinityTerm, owner: &PodProfile) -> Self {
        let mut selector = term.label_selector.clone();
        if let Some(selector) = &mut selector {
            add_label_keys(selector, &term.match_label_keys, Operator::In, owner);
            add_label_keys(selector, &term.mismatch_label_keys, Operator::NotIn, owner);
        }
        let mut namespaces = term.namespaces.clone();
        if namespaces.is_empty() && term.namespace_selector.is_none() {
            namespaces.push(owner.namespace.clone());
        }
        Self {
            pods: PodQuery {
                selector,
                namespaces,
                namespace_selector: term.namespace_selector.clone(),
            },
            topology_key: term.topology_key.clone(),
        }
    }

    pub fn affinity_of(profile: &PodProfile) -> impl Iterator<Item = Self> {
        profile
            .needs
            .affinity()
            .iter()
            .map(|term| Self::new(term, profile))
    }

    /// As kube-scheduler reads it for the pod that is being placed. A namespace selector that
    /// accepts a namespace without labels, such as a lone `NotIn`, then covers every namespace.
    pub fn when_incoming(mut self) -> Self {
        if let Some(selector) = &mut self.pods.namespace_selector
            && selector.matches(&Labels::default())
        {
            *selector = Selector::default();
        }
        self
    }

    pub fn anti_affinity_of(profile: &PodProfile) -> impl Iterator<Item = Self> {
        profile
            .needs
            .anti_affinity()
            .iter()
            .map(|term| Self::new(term, profile))
    }
}

/// Adds the owner's values of `keys`, unless the API server did when it created the pod.
fn add_label_keys(selector: &mut Selector, keys: &[Name], operator: Operator, owner: &PodProfile) {
    for key in keys {
        let is_added = |rule: &Requirement| {
            rule.key == *key && rule.operator == operator && rule.values.len() == 1
        };
        if let Some(value) = owner.labels.get(key)
            && !selector.0.iter().any(is_added)
        {
            selector.0.push(Requirement {
                key: key.clone(),
                operator,
                values: vec![value.clone()],
            });
        }
    }
}

impl PodQuery {
    pub fn of_spread(constraint: &SpreadConstraint, owner: &PodProfile) -> Self {
        let mut selector = constraint.label_selector.clone();
        if let Some(selector) = &mut selector {
            add_label_keys(selector, &constraint.match_label_keys, Operator::In, owner);
        }
        Self {
            selector,
            namespaces: vec![owner.namespace.clone()],
            namespace_selector: None,
        }
    }

    pub fn selects(&self, pod: &PodProfile, namespaces: &Namespaces) -> bool {
        self.selector
            .as_ref()
            .is_some_and(|selector| selector.matches(&pod.labels))
            && self.covers(&pod.namespace, namespaces)
    }

    pub fn covers(&self, namespace: &Name, namespaces: &Namespaces) -> bool {
        let accepts = |rule: &Requirement| match rule.key.as_str() {
            // Saved files may lack the label, or the whole Namespace.
            Namespace::NAME_LABEL => rule.accepts(Some(namespace)),
            key => {
                let labels = namespaces.get(namespace);
                rule.accepts(labels.and_then(|labels| labels.get(key)).map(Name::as_str))
            }
        };
        self.namespaces.contains(namespace)
            || self
                .namespace_selector
                .as_ref()
                .is_some_and(|rules| rules.0.iter().all(accepts))
    }

    /// The hashes of the labels and namespace that every selected pod has.
    pub fn label_hashes(&self) -> impl Iterator<Item = LabelHash> {
        let namespace = match (&*self.namespaces, &self.namespace_selector) {
            ([namespace], None) => Some(LabelHash::namespace(namespace)),
            _ => None,
        };
        let labels = self.value_rules().filter_map(|rule| match &*rule.values {
            [value] => Some(LabelHash::label(&rule.key, value)),
            _ => None,
        });
        labels.chain(namespace)
    }

    /// Lists of label hashes, of which every selected pod has one in full.
    pub fn alternatives(&self) -> Vec<Vec<LabelHash>> {
        const MOST: usize = 8;
        let choice = self
            .value_rules()
            .find(|rule| (2..=MOST).contains(&rule.values.len()));
        match choice {
            _ if self.selector.is_none() => Vec::new(),
            Some(rule) => rule
                .values
                .iter()
                .map(|value| {
                    self.label_hashes()
                        .chain([LabelHash::label(&rule.key, value)])
                        .collect()
                })
                .collect(),
            None => vec![self.label_hashes().collect()],
        }
    }

    pub fn rules(&self) -> &[Requirement] {
        self.selector.as_ref().map_or(&[], |selector| &selector.0)
    }

    fn value_rules(&self) -> impl Iterator<Item = &Requirement> {
        self.rules()
            .iter()
            .filter(|rule| rule.operator == Operator::In)
    }
}
