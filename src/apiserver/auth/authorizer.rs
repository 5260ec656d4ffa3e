//! Authorization through SubjectAccessReviews.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use k8s_openapi::api::authorization::v1::{
    FieldSelectorAttributes, LabelSelectorAttributes, NonResourceAttributes, ResourceAttributes,
    SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::Client;

use super::{
    User,
    review::{self, Cache, CacheKey, ReviewError, Reviewer},
};
use crate::apiserver::{
    Attributes, Status,
    request_info::AccessRequest,
    server::Throttle,
    status::{non_empty, qualified},
};

/// After reviewing this many objects for a user one by one, ask about all of them.
const REVIEWS_BY_NAME: u32 = 8;

/// Decides what users may do.
pub struct Authorizer {
    reviewer: Reviewer,
    decisions: Cache<Decision>,
    grants: Cache<Arc<CollectionGrant>>,
    log: Throttle,
}

#[derive(Clone)]
enum Decision {
    Allow,
    Deny { reason: Option<String> },
}

/// Whether a user who gets many objects by name may read all those of a namespace, or of the cluster.
///
/// Each name would cost a review. But someone who may both get and list without naming an object
/// can already read every one, so two reviews stand for them all.
#[derive(Default)]
struct CollectionGrant {
    reviews: AtomicU32,
    allowed: AtomicBool,
}

impl Authorizer {
    pub fn new(client: Client) -> Self {
        Self {
            reviewer: Reviewer::new(client),
            decisions: review::cache(),
            grants: review::cache(),
            log: Throttle::default(),
        }
    }

    pub(in crate::apiserver) async fn authorize(
        &self,
        user: &User,
        action: AccessRequest<'_>,
    ) -> Result<(), Status> {
        if user.is_privileged() {
            return Ok(());
        }
        for scope in scopes(action) {
            let grant = self.grants.get(&CacheKey::of((user, scope))).await;
            if grant.is_some_and(|grant| grant.allowed.load(Relaxed)) {
                return Ok(());
            }
        }
        let key = CacheKey::of((user, action));
        let decision = match self.decisions.get(&key).await {
            Some(decision) => decision,
            None => Box::pin(self.decide(key, user, action)).await?,
        };
        match decision {
            Decision::Allow => Ok(()),
            Decision::Deny { reason } => Err(forbidden(user, action, reason)),
        }
    }

    /// Requests with the same question share one review. A failure is not remembered.
    async fn decide(
        &self,
        key: CacheKey,
        user: &User,
        action: AccessRequest<'_>,
    ) -> Result<Decision, Status> {
        let review = async {
            for scope in scopes(action) {
                self.count_towards_grant(user, scope).await;
            }
            self.review(user, action).await
        };
        let decision = self.decisions.try_get_with(key, review).await;
        decision.map_err(|error| {
            if self.log.allows() {
                tracing::error!(user = user.name, %error, "cannot authorize a request");
            }
            match *error {
                ReviewError::Busy => Status::too_many_requests(&error),
                ReviewError::Forbidden => Status::internal(&error),
                _ => Status::internal("the request could not be authorized; see the server's log"),
            }
        })
    }

    /// These reviews bypass the cache of decisions, so that the two lifetimes do not add up.
    async fn count_towards_grant(&self, user: &User, scope: Attributes<'_>) {
        let entry = self.grants.entry(CacheKey::of((user, scope)));
        let grant = entry.or_default().await.into_value();
        if grant.reviews.fetch_add(1, Relaxed) != REVIEWS_BY_NAME {
            return;
        }
        for verb in ["get", "list"] {
            let decision = self.review(user, Attributes { verb, ..scope }.into()).await;
            if !matches!(decision, Ok(Decision::Allow)) {
                return;
            }
        }
        grant.allowed.store(true, Relaxed);
    }

    async fn review(
        &self,
        user: &User,
        action: AccessRequest<'_>,
    ) -> Result<Decision, ReviewError> {
        let review = SubjectAccessReview {
            spec: specification(user, action),
            ..Default::default()
        };
        let review = self.reviewer.create(review, user.client()).await?;
        let status = review.status.unwrap_or_default();
        if status.allowed && status.denied != Some(true) {
            return Ok(Decision::Allow);
        }
        let reason = status.reason.filter(|reason| !reason.is_empty());
        Ok(Decision::Deny { reason })
    }
}

/// For a `get` of one object, the collections that hold it: the cluster's, then its namespace's.
fn scopes(action: AccessRequest<'_>) -> impl Iterator<Item = Attributes<'_>> {
    let object = match action {
        AccessRequest::Resource { attributes, .. } => Some(attributes),
        AccessRequest::Path { .. } => None,
    };
    let object = object.filter(|object| object.verb == "get" && object.subresource.is_empty());
    let within = |object, namespace| Attributes {
        namespace,
        name: "",
        ..object
    };
    let cluster = object.map(|object| within(object, ""));
    let namespaced = object.filter(|object| !object.namespace.is_empty());
    cluster
        .into_iter()
        .chain(namespaced.map(|object| within(object, object.namespace)))
}

fn specification(user: &User, action: AccessRequest<'_>) -> SubjectAccessReviewSpec {
    let mut spec = SubjectAccessReviewSpec {
        user: Some(user.name.clone()),
        uid: non_empty(&user.uid),
        groups: Some(user.groups.clone()),
        extra: (!user.extra.is_empty()).then(|| user.extra.clone()),
        ..Default::default()
    };
    match action {
        AccessRequest::Path { verb, path } => {
            spec.non_resource_attributes = Some(NonResourceAttributes {
                verb: non_empty(verb),
                path: non_empty(path),
            });
        }
        // kube-apiserver parses raw selectors before it consults its authorizers.
        AccessRequest::Resource {
            attributes,
            field_selector,
            label_selector,
        } => {
            spec.resource_attributes = Some(ResourceAttributes {
                verb: non_empty(attributes.verb),
                group: non_empty(attributes.group),
                version: non_empty(attributes.version),
                resource: non_empty(attributes.resource),
                subresource: non_empty(attributes.subresource),
                namespace: non_empty(attributes.namespace),
                name: non_empty(attributes.name),
                field_selector: non_empty(field_selector).map(|raw| FieldSelectorAttributes {
                    raw_selector: Some(raw),
                    requirements: None,
                }),
                label_selector: non_empty(label_selector).map(|raw| LabelSelectorAttributes {
                    raw_selector: Some(raw),
                    requirements: None,
                }),
            });
        }
    }
    spec
}

/// The refusal, in kube-apiserver's words.
fn forbidden(user: &User, action: AccessRequest<'_>, reason: Option<String>) -> Status {
    let user = &user.name;
    let reason = reason
        .map(|reason| format!(": {reason}"))
        .unwrap_or_default();
    let asked = match action {
        AccessRequest::Resource { attributes, .. } => attributes,
        AccessRequest::Path { verb, path } => {
            return Status::forbidden(format_args!(
                "forbidden: User {user:?} cannot {verb} path {path:?}{reason}"
            ));
        }
    };
    let Attributes { verb, group, .. } = asked;
    let object = match asked.name {
        "" => qualified(group, asked.resource),
        name => format!("{} {name:?}", qualified(group, asked.resource)),
    };
    let resource = match asked.subresource {
        "" => asked.resource.to_owned(),
        subresource => format!("{}/{subresource}", asked.resource),
    };
    let place = match asked.namespace {
        "" => "at the cluster scope".to_owned(),
        namespace => format!("in the namespace {namespace:?}"),
    };
    Status::forbidden(format_args!(
        "{object} is forbidden: User {user:?} cannot {verb} resource {resource:?} in API group \
         {group:?} {place}{reason}"
    ))
    .about(group, asked.resource, asked.name)
}
