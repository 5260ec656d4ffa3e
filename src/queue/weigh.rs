//! What each workload adds to a line's sums.

use super::Entry;
use crate::model::Amounts;

/// Decides what an item adds to a sum of requests.
pub trait Weigh<T = Entry> {
    /// Sums are kept with this number, so two rules with the same one must weigh every item alike.
    fn revision(&self) -> u64;

    fn add(&self, item: &T, total: &mut Amounts);
}
