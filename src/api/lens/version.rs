//! Resource versions that mean the same to every replica.
//!
//! No replica keeps the state that a version was given for. A version says when that was, how far
//! the writes had come, and what the client was told, which is enough to tell it the rest.

use std::{fmt, hash::Hash};

use jiff::{SignedDuration, Timestamp};

use super::collection::Collection;
use crate::{
    apiserver::Status,
    model::{Meta, digest},
    store::{Journal, View},
};

/// How far replicas may be from each other, in their clocks and in the writes that they have seen.
pub const MAX_LAG: SignedDuration = SignedDuration::from_secs(30);

/// On the wire it is one number: the time in milliseconds, then the other fields in these widths.
const POSITION_BITS: u32 = 36;
const SUM_BITS: u32 = 24;

#[derive(Clone, Copy)]
pub struct ResourceVersion {
    pub time: Timestamp,
    /// The low bits of the journal's digest.
    position: u64,
    /// Whether the client may hold objects from other moments, which `held` does not count.
    pub is_mixed: bool,
    pub held: Checksum,
}

/// Sums over a set of objects, which are the same in any order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Checksum {
    identities: u32,
    contents: u32,
}

/// A digest of what can change in an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint(u32);

impl ResourceVersion {
    pub fn new<C: Collection>(view: &View, held: Checksum) -> Self {
        Self {
            time: view.time,
            position: low_bits(C::journal(view).digest().into(), POSITION_BITS),
            is_mixed: false,
            held,
        }
    }

    /// Refuses a version from a time that has not come yet, on any sound clock.
    pub fn parse(mut number: u128) -> Result<Self, Status> {
        let too_large = move || {
            let message = format!("Too large resource version: {number}");
            Status::timeout(&message).cause("ResourceVersionTooLarge", &message)
        };
        let mut take = |bits| {
            let field = low_bits(number, bits);
            number >>= bits;
            field
        };
        let held = Checksum {
            contents: take(SUM_BITS) as u32,
            identities: take(SUM_BITS) as u32,
        };
        let (is_mixed, position) = (take(1) == 1, take(POSITION_BITS));
        match Timestamp::from_millisecond(number as i64) {
            Ok(time) if time <= Timestamp::now() + 2 * MAX_LAG => Ok(Self {
                time,
                position,
                is_mixed,
                held,
            }),
            _ => Err(too_large()),
        }
    }

    pub fn number(self) -> u128 {
        let fields = [
            (self.position, POSITION_BITS),
            (self.is_mixed.into(), 1),
            (self.held.identities.into(), SUM_BITS),
            (self.held.contents.into(), SUM_BITS),
        ];
        let time = u128::from(self.time.as_millisecond().unsigned_abs());
        let append = |number, (field, bits): (u64, u32)| number << bits | u128::from(field);
        fields.into_iter().fold(time, append)
    }

    /// How many of a journal's writes came after it. Absent if it is ahead of them or too old.
    pub fn writes_behind<T>(self, journal: &Journal<T>) -> Option<usize> {
        journal.count_since_digest(|digest| low_bits(digest.into(), POSITION_BITS) == self.position)
    }

    pub fn too_old(self) -> Status {
        Status::expired(format_args!("too old resource version: {self}"))
    }
}

impl fmt::Display for ResourceVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(itoa::Buffer::new().format(self.number()))
    }
}

impl Checksum {
    pub fn of(meta: &Meta, fingerprint: Fingerprint) -> Self {
        Self {
            identities: low_sum(digest((&meta.namespace, &meta.name, &meta.uid)) as u32),
            contents: low_sum(fingerprint.0),
        }
    }

    /// Puts in the objects of `other` that are out, and takes out those that are in.
    pub fn toggle(&mut self, other: Self) {
        self.identities ^= other.identities;
        self.contents ^= other.contents;
    }

    pub fn has_same_identities(self, other: Self) -> bool {
        self.identities == other.identities
    }
}

impl Fingerprint {
    /// Differs from every object's.
    pub const UNKNOWN: Self = Self(0);

    pub fn of(meta: &Meta, status: &impl Hash) -> Self {
        Self((digest((meta, status)) as u32).max(1))
    }
}

fn low_bits(number: u128, bits: u32) -> u64 {
    number as u64 & ((1 << bits) - 1)
}

fn low_sum(digest: u32) -> u32 {
    digest & ((1 << SUM_BITS) - 1)
}
