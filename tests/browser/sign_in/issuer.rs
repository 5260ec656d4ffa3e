//! An OpenID Connect issuer on loopback, which signs in whoever clicks a name.

use std::{collections::HashMap, io, net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::{RawQuery, State},
    response::Html,
    routing::{get, post},
    serve::Listener,
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair},
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::support::{Identity, http::block_on};

pub const CLIENT_ID: &str = "kubernetes";
/// Each user's name and group.
const USERS: [(&str, &str); 3] = [("ana", "vision"), ("ben", "speech"), ("guest", "")];

/// It serves until the test program ends.
pub struct Issuer {
    pub url: String,
    /// Plain HTTP, since the browser does not have the cluster's CA.
    login_url: String,
    key: EcdsaKeyPair,
}

struct TlsListener(TcpListener, TlsAcceptor);

impl Issuer {
    pub fn start(identity: &Identity) -> Arc<Self> {
        let acceptor = acceptor(identity);
        let (algorithm, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
        let pkcs8 = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(algorithm, pkcs8.as_ref(), &random).unwrap();
        block_on(async {
            let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
            let (secure, plain) = (bind().await, bind().await);
            let issuer = Arc::new(Self {
                url: format!("https://{}", secure.local_addr().unwrap()),
                login_url: format!("http://{}/", plain.local_addr().unwrap()),
                key,
            });
            let api = Router::new()
                .route("/.well-known/openid-configuration", get(configuration))
                .route("/keys", get(keys))
                .route("/token", post(token))
                .with_state(Arc::clone(&issuer));
            let login = Router::new().route("/", get(login_page));
            tokio::spawn(axum::serve(TlsListener(secure, acceptor), api).into_future());
            tokio::spawn(axum::serve(plain, login).into_future());
            issuer
        })
    }

    /// Only a member of a group has the claim `staff`.
    pub fn id_token(&self, user: &str) -> String {
        let (_, group) = USERS.iter().find(|(name, _)| *name == user).unwrap();
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "iss": self.url,
            "aud": CLIENT_ID,
            "sub": user,
            "email": format!("{user}@example.com"),
            "email_verified": true,
            "groups": [group],
            "staff": if group.is_empty() { "no" } else { "yes" },
            "iat": now,
            "exp": now + 3600,
        });
        let header = json!({"alg": "ES256", "kid": "only"});
        let signed = format!(
            "{}.{}",
            encode(header.to_string()),
            encode(claims.to_string())
        );
        let signature = self.key.sign(&SystemRandom::new(), signed.as_bytes());
        format!("{signed}.{}", encode(signature.unwrap()))
    }
}

async fn configuration(State(issuer): State<Arc<Issuer>>) -> Json<Value> {
    Json(json!({
        "issuer": issuer.url,
        "authorization_endpoint": issuer.login_url,
        "token_endpoint": format!("{}/token", issuer.url),
        "jwks_uri": format!("{}/keys", issuer.url),
        "id_token_signing_alg_values_supported": ["ES256"],
    }))
}

async fn keys(State(issuer): State<Arc<Issuer>>) -> Json<Value> {
    // An uncompressed point: a tag, then the two coordinates.
    let (x, y) = issuer.key.public_key().as_ref()[1..].split_at(32);
    let key = json!({"kty": "EC", "crv": "P-256", "kid": "only", "x": encode(x), "y": encode(y)});
    Json(json!({"keys": [key]}))
}

/// The authorization code is the user's name.
async fn login_page(RawQuery(query): RawQuery) -> Html<String> {
    let query = parameters(&query.unwrap_or_default());
    let link = |(user, _): (&str, &str)| {
        let answer = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("code", user), ("state", &query["state"])])
            .finish();
        format!(
            "<p><a href='{}?{answer}'>I am {user}</a>",
            query["redirect_uri"]
        )
    };
    Html(USERS.map(link).concat())
}

async fn token(State(issuer): State<Arc<Issuer>>, form: String) -> Json<Value> {
    Json(json!({
        "token_type": "Bearer",
        "access_token": "not-for-the-cluster",
        "expires_in": 3600,
        "id_token": issuer.id_token(&parameters(&form)["code"]),
    }))
}

fn parameters(text: &str) -> HashMap<String, String> {
    form_urlencoded::parse(text.as_bytes())
        .into_owned()
        .collect()
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn acceptor(identity: &Identity) -> TlsAcceptor {
    let certificate = CertificateDer::from_pem_file(&identity.cert_file).unwrap();
    let key = PrivateKeyDer::from_pem_file(&identity.key_file).unwrap();
    #[expect(deprecated, reason = "ring is the provider that kube brings")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let versions =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = versions.unwrap().with_no_client_auth();
    Arc::new(config.with_single_cert(vec![certificate], key).unwrap()).into()
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (socket, address) = Listener::accept(&mut self.0).await;
            if let Ok(stream) = self.1.accept(socket).await {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}
