//! A certificate that someone else writes to files.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use rustls::sign::CertifiedKey;
use tokio::task::JoinSet;

use super::{Serving, TlsError, certified_key};

/// Polling sees the kubelet's symlink swaps, which file notifications can miss.
const POLL: Duration = Duration::from_secs(2);

pub async fn serve(
    certificate: PathBuf,
    key: PathBuf,
    upkeep: &mut JoinSet<()>,
) -> Result<Arc<Serving>, TlsError> {
    let serving = Serving::new(load(&certificate, &key).await?);
    upkeep.spawn(reload(certificate, key, serving.clone()));
    Ok(serving)
}

/// A pair that is half written does not match, and is left for the next poll.
async fn reload(certificate: PathBuf, key: PathBuf, serving: Arc<Serving>) {
    loop {
        tokio::time::sleep(POLL).await;
        match load(&certificate, &key).await {
            Ok(pair) => serving.replace(pair),
            Err(error) => tracing::warn!(%error, "keeping the previous certificate"),
        }
    }
}

async fn load(certificate: &Path, key: &Path) -> Result<CertifiedKey, TlsError> {
    certified_key(&read(certificate).await?, &read(key).await?)
}

async fn read(path: &Path) -> Result<Vec<u8>, TlsError> {
    let content = tokio::fs::read(path).await;
    content.map_err(|error| TlsError::Read(path.into(), error))
}
