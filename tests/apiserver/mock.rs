//! The three things that the server asks of kube-apiserver: a ConfigMap and two kinds of review.

use std::{convert::Infallible, net::Ipv4Addr, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures::stream;
use http::StatusCode;
use parking_lot::Mutex;
use queuelens::apiserver::{Query, Status};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch};

type Policy = Box<dyn Fn(&Value) -> bool + Send>;

/// It accepts the token `token-NAME` for the user NAME, and at first allows all but strangers.
pub struct Mock {
    /// The ConfigMap's data, or null while there is none.
    pub config: watch::Sender<Value>,
    pub state: Mutex<MockState>,
}

pub struct MockState {
    /// The spec of every SubjectAccessReview so far.
    pub access_reviews: Vec<Value>,
    pub token_reviews: usize,
    /// What every request fails with, during an outage.
    pub failure: Option<StatusCode>,
    policy: Policy,
}

impl Mock {
    pub fn new(config: Value) -> Arc<Self> {
        Arc::new(Self {
            config: watch::Sender::new(config),
            state: Mutex::new(MockState {
                access_reviews: Vec::new(),
                token_reviews: 0,
                failure: None,
                policy: Box::new(|spec| spec["user"] != "system:anonymous"),
            }),
        })
    }

    pub async fn listen(self: Arc<Self>) -> kube::Client {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new()
            .route(
                "/api/v1/namespaces/kube-system/configmaps",
                get(config_maps),
            )
            .route(
                "/apis/authentication.k8s.io/v1/tokenreviews",
                post(review_token),
            )
            .route(
                "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                post(review_access),
            )
            .with_state(self);
        tokio::spawn(async { axum::serve(listener, router).await });
        let config = kube::Config::new(url.parse().unwrap());
        let client = queuelens::source::transport::connect(config, Default::default());
        client.await.unwrap()
    }

    pub fn allow(&self, policy: impl Fn(&Value) -> bool + Send + 'static) {
        self.state.lock().policy = Box::new(policy);
    }

    pub fn configure(&self, key: &str, value: &str) {
        self.config.send_modify(|data| data[key] = value.into());
    }

    pub fn access_reviews(&self) -> Vec<Value> {
        self.state.lock().access_reviews.clone()
    }

    pub fn last_review(&self) -> Value {
        self.access_reviews().pop().expect("a SubjectAccessReview")
    }

    fn outage(&self) -> Result<(), Status> {
        let failure = self.state.lock().failure;
        failure.map_or(Ok(()), |code| {
            Err(Status::new(code, "Mock", "out of order"))
        })
    }
}

async fn config_maps(State(mock): State<Arc<Mock>>, query: Query) -> Result<Response, Status> {
    mock.outage()?;
    let name = "extension-apiserver-authentication";
    assert_eq!(
        query.get("fieldSelector").unwrap(),
        format!("metadata.name={name}")
    );
    let object = move |data: &Value| {
        let metadata = json!({"name": name, "resourceVersion": "1"});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    };
    let mut changes = mock.config.subscribe();
    if !query.flag("watch") {
        let data = changes.borrow();
        let items = Vec::from_iter((!data.is_null()).then(|| object(&data)));
        let list = json!({"metadata": {"resourceVersion": "1"}, "items": items});
        return Ok(Json(list).into_response());
    }
    changes.mark_changed();
    let events = stream::unfold(changes, move |mut changes| async move {
        changes.changed().await.ok()?;
        let data = changes.borrow_and_update().clone();
        let kind = if data.is_null() {
            "DELETED"
        } else {
            "MODIFIED"
        };
        let line = format!("{{\"type\":\"{kind}\",\"object\":{}}}\n", object(&data));
        Some((Ok::<_, Infallible>(line), changes))
    });
    Ok(Body::from_stream(events).into_response())
}

async fn review_token(
    State(mock): State<Arc<Mock>>,
    Json(mut review): Json<Value>,
) -> Result<Json<Value>, Status> {
    mock.state.lock().token_reviews += 1;
    mock.outage()?;
    let owner = review["spec"]["token"]
        .as_str()
        .unwrap()
        .strip_prefix("token-");
    let user = json!({"username": owner, "uid": "42", "groups": ["staff"]});
    review["status"] = json!({"authenticated": owner.is_some(), "user": user});
    Ok(Json(review))
}

async fn review_access(
    State(mock): State<Arc<Mock>>,
    Json(mut review): Json<Value>,
) -> Result<Json<Value>, Status> {
    mock.state
        .lock()
        .access_reviews
        .push(review["spec"].clone());
    mock.outage()?;
    review["status"] = json!({"allowed": (mock.state.lock().policy)(&review["spec"])});
    Ok(Json(review))
}
