//! A limited resource of which no one client can take more than a share.

use std::{borrow::Borrow, hash::Hash, sync::Arc, time::Duration};

use dashmap::DashMap;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Idle clients are forgotten whenever this many more have been seen.
const PRUNE_EVERY: usize = 1024;

pub struct Shares<K> {
    total: usize,
    share: usize,
    free: Arc<Semaphore>,
    clients: DashMap<K, Arc<Semaphore>, foldhash::fast::RandomState>,
}

/// One unit of the resource, given back when dropped.
pub struct Seat {
    _of_client: OwnedSemaphorePermit,
    _of_total: OwnedSemaphorePermit,
}

impl<K: Hash + Eq> Shares<K> {
    /// `total` seats, which it takes `clients` clients to fill.
    pub fn new(total: u32, clients: u32) -> Self {
        Self {
            total: total as usize,
            share: total.div_ceil(clients) as usize,
            free: Arc::new(Semaphore::new(total as usize)),
            clients: DashMap::default(),
        }
    }

    pub fn in_use(&self) -> usize {
        self.total - self.free.available_permits()
    }

    /// Takes a seat if one is free now.
    pub fn try_take<Q>(&self, client: &Q) -> Option<Seat>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        Some(Seat {
            _of_client: self.share_of(client).try_acquire_owned().ok()?,
            _of_total: self.free.clone().try_acquire_owned().ok()?,
        })
    }

    /// Waits for a seat. A client queues behind its own requests first, so a long backlog delays
    /// only its owner.
    pub async fn take<Q>(&self, client: &Q, max_wait: Duration) -> Option<Seat>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(seat) = self.try_take(client) {
            return Some(seat);
        }
        let queue = async {
            Some(Seat {
                _of_client: self.share_of(client).acquire_owned().await.ok()?,
                _of_total: self.free.clone().acquire_owned().await.ok()?,
            })
        };
        Box::pin(tokio::time::timeout(max_wait, queue)).await.ok()?
    }

    fn share_of<Q>(&self, client: &Q) -> Arc<Semaphore>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(share) = self.clients.get(client) {
            return share.clone();
        }
        if self.clients.len().is_multiple_of(PRUNE_EVERY) {
            self.clients.retain(|_, share| Arc::strong_count(share) > 1);
        }
        let entry = self.clients.entry(client.to_owned());
        let share = entry.or_insert_with(|| Arc::new(Semaphore::new(self.share)));
        share.clone()
    }
}
