//! The dominant resource share, by which fair sharing ranks the children of a cohort.

use std::cmp::Ordering;

use super::{Ledger, NodeId};

/// How much a node borrows, in thousandths of what could be lent to it, for its weight.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    unweighted: f64,
    weight: f64,
    pub is_borrowing: bool,
}

impl Ledger {
    pub fn share(&self, node: NodeId) -> Share {
        let tree = self.tree();
        let mut share = Share {
            unweighted: 0.0,
            weight: tree.node(node).weight,
            is_borrowing: false,
        };
        if tree.parent(node).is_none() {
            return share;
        }
        // A resource's flavors are adjacent, and its sum only grows along them.
        let (mut resource, mut borrowed) = (None, 0);
        for id in tree.accounts_of(node) {
            let (account, excess) = (self.account(id), self.excess(id));
            if excess <= 0 || !account.quota.is_declared {
                continue;
            }
            if resource.replace(account.resource) != Some(account.resource) {
                borrowed = 0;
            }
            borrowed += excess;
            share.is_borrowing = true;
            if account.lendable > 0 {
                let ratio = as_float(borrowed) * 1000.0 / as_float(account.lendable);
                share.unweighted = share.unweighted.max(ratio);
            }
        }
        share
    }
}

/// Kueue's sums stop at the largest `i64`.
fn as_float(amount: i128) -> f64 {
    i64::try_from(amount).unwrap_or(i64::MAX) as f64
}

impl Share {
    /// Infinite for a borrower of weight 0.
    pub fn weighted(self) -> f64 {
        if self.unweighted == 0.0 {
            return 0.0;
        }
        self.unweighted / self.weight
    }
}

impl Ord for Share {
    fn cmp(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (self.weighted(), other.weighted());
        if ours.is_infinite() && theirs.is_infinite() {
            return self.unweighted.total_cmp(&other.unweighted);
        }
        ours.total_cmp(&theirs)
    }
}

impl PartialOrd for Share {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Share {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Share {}
