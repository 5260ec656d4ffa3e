//! Which objects a list or a watch is about.

use std::{marker::PhantomData, sync::Arc};

use itertools::{Either, Itertools};

use super::{
    collection::{Collection, Items},
    workloads::{OWNER_KIND, OWNER_NAME},
};
use crate::{
    apiserver::{FieldRequirement, Query, Status},
    model::{Key, Meta, Name, Operator, Owner, Selector},
    queue::Term,
    store::View,
};

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";
/// Each is tested on every row of a scan.
const MAX_TERMS: usize = 100;
/// Up to this many keys from the index are sorted for each request.
const FEW_KEYS: usize = 256;

pub struct Filter<C> {
    /// From the path, or else from the field selector.
    pub namespace: Option<Name>,
    /// The one name that the field selector allows, if it has one.
    pub name: Option<Name>,
    labels: Selector,
    /// In lower case.
    search: Option<String>,
    /// The requirements on the name and namespace.
    identity: Vec<FieldRequirement>,
    /// Those on the collection's own fields.
    pub fields: Vec<FieldRequirement>,
    collection: PhantomData<C>,
}

impl<C: Collection> Filter<C> {
    pub fn parse(namespace: Option<Name>, query: &Query) -> Result<Self, Status> {
        let (identity, fields): (Vec<_>, Vec<_>) = (query.field_selector()?.into_iter())
            .partition(|term| term.field == NAME || term.field == NAMESPACE);
        if let Some(unknown) = fields
            .iter()
            .find(|term| !C::FIELDS.contains(&&*term.field))
        {
            return Err(Status::bad_request(format_args!(
                "field label not supported: {}; {} can be selected by {}",
                unknown.field,
                C::PLURAL,
                [&[NAME, NAMESPACE], C::FIELDS].concat().join(", "),
            )));
        }
        fields.iter().try_for_each(C::check)?;
        let labels = query.selector("labelSelector")?;
        let labels: Selector = labels.parse().map_err(Status::bad_request)?;
        let terms = labels.0.len() + identity.len() + fields.len();
        if terms > MAX_TERMS {
            return Err(Status::bad_request(format_args!(
                "the selectors are too long: they have {terms} terms, and may have {MAX_TERMS}"
            )));
        }
        let search = query.get("search").filter(|text| !text.is_empty());
        Ok(Self {
            namespace: namespace.or_else(|| pinned(&identity, NAMESPACE).map(Name::unique)),
            name: pinned(&identity, NAME).map(Name::unique),
            labels,
            search: search.map(|text| text.to_lowercase()),
            identity,
            fields,
            collection: PhantomData,
        })
    }

    /// The value that a field must equal, if there is one.
    pub fn pinned(&self, field: &str) -> Option<&str> {
        pinned(&self.fields, field)
    }

    /// Whether everything in [`Self::namespace`] passes, as far as its metadata goes.
    pub fn takes_any_metadata(&self) -> bool {
        let is_scope = |term: &FieldRequirement| {
            term.field == NAMESPACE && term.equal && self.namespace.as_deref() == Some(&term.value)
        };
        self.labels.0.is_empty() && self.search.is_none() && self.identity.iter().all(is_scope)
    }

    /// The one key that can match, if the request comes down to that.
    pub fn only_key(&self) -> Option<Key> {
        let is_global = C::SCOPE == crate::apiserver::catalog::Scope::Cluster;
        let namespace = self
            .namespace
            .clone()
            .or_else(|| is_global.then(Name::default))?;
        Some(Key {
            namespace,
            name: self.name.clone()?,
        })
    }

    /// The items that may match, in list order. See [`Collection::candidates`].
    pub fn candidates<'a>(&'a self, view: &'a View, from: usize) -> Items<'a, C> {
        match self.only_key() {
            Some(_) => Box::new(self.by_key(view, None).skip(from)),
            None => C::candidates(view, self, from),
        }
    }

    /// The items that may match in some state of the others, in key order, from just after a key.
    pub fn by_key<'a>(&self, view: &'a View, after: Option<&Key>) -> Items<'a, C> {
        let Some(mut keys) = self.few_keys(view) else {
            return C::by_key(view, self.namespace.as_ref(), after);
        };
        keys.retain(|key| self.reaches(key) && after.is_none_or(|after| key > after));
        let keys = keys.into_iter().sorted().dedup();
        Box::new(keys.filter_map(|key| C::get(view, &key.namespace, &key.name)))
    }

    /// Absent unless the filter comes down to a few keys.
    fn few_keys(&self, view: &View) -> Option<Vec<Key>> {
        if let Some(key) = self.only_key() {
            return Some(vec![key]);
        }
        let (index, terms) = (&view.queues.index, self.index_terms(view)?);
        let entries = match &self.namespace {
            Some(namespace) => {
                let lanes = view.queues.namespace(namespace).lanes.values();
                let lanes = lanes.map(|lane| lane.id).collect();
                let runs = terms
                    .iter()
                    .flat_map(move |term| index.runs_in(*term, &lanes));
                let unqueued = index.unqueued(&terms, Some(namespace), None);
                Either::Left(runs.flat_map(|run| run.entries()).chain(unqueued))
            }
            None => Either::Right(terms.iter().flat_map(|term| index.entries(*term))),
        };
        let entries = entries.take(FEW_KEYS + 1).collect_vec();
        let keys = entries.iter().map(|entry| entry.workload.meta.key());
        (entries.len() <= FEW_KEYS).then(|| keys.collect())
    }

    /// Terms of which every match has one: those of the requirement that finds fewest workloads.
    pub fn index_terms(&self, view: &View) -> Option<Vec<Term>> {
        if !C::IS_INDEXED {
            return None;
        }
        let labels = self
            .labels
            .0
            .iter()
            .filter(|rule| rule.operator == Operator::In);
        let labels = labels.map(|rule| {
            let values = rule.values.iter();
            values.map(|value| Term::label(&rule.key, value)).collect()
        });
        // A workload without an owner has an empty one, and no term for it.
        let owner = |field, term: fn(&str) -> Term| match self.pinned(field)? {
            "" => None,
            value => Some(vec![term(value)]),
        };
        let choices = labels
            .chain(self.name.iter().map(|name| vec![Term::name(name)]))
            .chain(owner(OWNER_KIND, Term::owner_kind))
            .chain(owner(OWNER_NAME, Term::owner_name));
        let count = |term: &Term| view.queues.index.count(*term);
        let terms = choices.min_by_key(|terms| terms.iter().map(count).sum::<usize>())?;
        let terms = terms.into_iter().chain([Term::ANY]).sorted().dedup();
        Some(terms.filter(|term| count(term) > 0).collect())
    }

    /// Whether a key is in its namespace. [`Self::matcher`] takes that for granted.
    pub fn reaches(&self, key: &Key) -> bool {
        self.namespace
            .as_ref()
            .is_none_or(|namespace| *namespace == key.namespace)
    }

    /// Whether an item, which may be from any namespace, would match in some state of the others.
    pub fn could_match(&self, view: &View, item: &Arc<C::Item>) -> bool {
        self.reaches(&C::meta(item).key()) && self.takes(item) && C::could_match(view, self, item)
    }

    pub fn matcher<'a>(&'a self, view: &'a View) -> impl FnMut(&Arc<C::Item>) -> bool {
        let mut fields_match = C::matcher(view, self);
        move |item| self.takes(item) && fields_match(item)
    }

    fn takes(&self, item: &C::Item) -> bool {
        let meta = C::meta(item);
        let value = |field: &str| {
            if field == NAME {
                &meta.name
            } else {
                &meta.namespace
            }
        };
        let is_found = |text: &String| is_found(text, meta, C::owner(item));
        self.identity
            .iter()
            .all(|term| holds(term, value(&term.field)))
            && self.labels.matches(&meta.labels)
            && self.search.as_ref().is_none_or(is_found)
    }
}

/// A search is for part of a name, the job's name or the namespace. As in `why`, a kind or a
/// namespace may come before a slash.
fn is_found(text: &str, meta: &Meta, owner: Option<&Owner>) -> bool {
    let is_named =
        |part| meta.name.contains(part) || owner.is_some_and(|job| job.name.contains(part));
    let Some((scope, part)) = text.split_once('/') else {
        return is_named(text) || meta.namespace.contains(text);
    };
    let is_of_kind = owner.is_some_and(|job| job.kind.eq_ignore_ascii_case(scope));
    (is_of_kind || scope == "workload" || meta.namespace == scope) && is_named(part)
}

pub fn holds(term: &FieldRequirement, value: &str) -> bool {
    (term.value == value) == term.equal
}

fn pinned<'a>(terms: &'a [FieldRequirement], field: &str) -> Option<&'a str> {
    terms
        .iter()
        .find(|term| term.equal && term.field == field)
        .map(|term| &*term.value)
}
