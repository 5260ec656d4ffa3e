//! The embedded page.

pub fn routes() -> axum::Router {
    axum::Router::new()
}
