//! Writing a page of a line as JSON.
//!
//! This is the hottest code in the server, so it writes the bytes that serde would write for
//! [`PendingWorkloadsSummary`](super::PendingWorkloadsSummary) without building one.

use bytes::Bytes;
use jiff::fmt::temporal::DateTimePrinter;

use super::GROUP;
use crate::{
    api::write_json,
    apiserver::{Query, Status},
    model::Workload,
    queue::{Entry, LaneId, Line, Position},
};

const DEFAULT_LIMIT: usize = 1000;
const MAX_LIMIT: usize = 100_000;
/// A longer page is written as the client reads it.
const ROWS_PER_CHUNK: usize = DEFAULT_LIMIT;
/// Up to this many rows cost less to write than to hand to another thread.
const SHORT_ROWS: usize = 128;
const TYPICAL_ROW_BYTES: usize = 352;

#[derive(Clone, Copy, Debug)]
pub struct Window {
    offset: usize,
    limit: usize,
}

impl Window {
    pub fn parse(query: &Query) -> Result<Self, Status> {
        let parameter = |name| match query.get(name) {
            None => Ok(0),
            Some(text) => text.parse::<i64>().map_err(|error| {
                Status::bad_request(format_args!("invalid {name} {text:?}: {error}"))
            }),
        };
        let at_least_zero = |number| usize::try_from(number).unwrap_or(0);
        let limit = match parameter("limit")? {
            0 => DEFAULT_LIMIT,
            limit => at_least_zero(limit).min(MAX_LIMIT),
        };
        Ok(Self {
            offset: at_least_zero(parameter("offset")?),
            limit,
        })
    }
}

/// Equal pages have equal bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Page {
    version: &'static str,
    revision: u64,
    lane: Option<LaneId>,
    offset: usize,
    rows: usize,
    written: usize,
    is_done: bool,
}

impl Page {
    pub fn new(version: &'static str, line: &Line, lane: Option<LaneId>, window: Window) -> Self {
        let Window { offset, limit } = window;
        let length = lane.map_or(line.len(), |lane| line.lane_len(lane));
        let rows = length.saturating_sub(offset).min(limit);
        Self {
            version,
            revision: line.revision(),
            lane,
            offset,
            rows,
            written: 0,
            is_done: false,
        }
    }

    pub fn is_short(&self) -> bool {
        self.rows <= SHORT_ROWS
    }

    pub fn is_one_piece(&self) -> bool {
        self.rows <= ROWS_PER_CHUNK
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// The next piece of the document. `line` must be the one that the page was made for.
    pub fn render(&mut self, line: &Line) -> Bytes {
        let count = (self.rows - self.written).min(ROWS_PER_CHUNK);
        let offset = self.offset + self.written;

        let mut rows: Vec<(&Entry, Position)> = Vec::with_capacity(count);
        match self.lane {
            None => rows.extend(line.page(offset).take(count)),
            Some(lane) => rows.extend(line.lane_page(lane, offset).take(count)),
        }
        let mut out = Vec::with_capacity(128 + count * TYPICAL_ROW_BYTES);
        if self.written == 0 {
            out.extend_from_slice(br#"{"kind":"PendingWorkloadsSummary","apiVersion":""#);
            for part in [GROUP, "/", self.version, r#"","metadata":{},"items":["#] {
                out.extend_from_slice(part.as_bytes());
            }
        }
        for rows in rows.chunks(64) {
            warm(rows);
            for (entry, position) in rows {
                if self.written > 0 {
                    out.push(b',');
                }
                write_row(&mut out, &entry.workload, *position);
                self.written += 1;
            }
        }
        self.is_done = count == 0 || self.written == self.rows;
        if self.is_done {
            out.extend_from_slice(b"]}\n");
        }
        out.into()
    }
}

/// In a long queue each row is several cache misses, one behind the other. Touching the rows a
/// level at a time lets the processor overlap them. Without this, 50-row pages of a queue of
/// 100,000 are served a quarter slower.
fn warm(rows: &[(&Entry, Position)]) {
    let first = |text: &str| usize::from(text.bytes().next().unwrap_or(0));
    let workloads = || rows.iter().map(|(entry, _)| &entry.workload);
    let owners = || workloads().filter_map(|workload| workload.owners.first());
    let fields = workloads().fold(0, |sum, row| {
        sum ^ usize::from(row.meta.created.is_some() ^ row.priority.is_some()) ^ row.owners.len()
    });
    let names = workloads().fold(0, |sum, row| {
        sum ^ first(&row.meta.name) ^ first(&row.queue)
    });
    let flags = owners().fold(false, |sum, owner| sum ^ owner.controller);
    let texts = owners().fold(0, |sum, owner| sum ^ first(&owner.name) ^ first(&owner.uid));
    std::hint::black_box((fields, names, flags, texts));
}

fn write_row(out: &mut Vec<u8>, workload: &Workload, position: Position) {
    text(out, r#"{"metadata":{"name":"#, &workload.meta.name);
    text(out, r#","namespace":"#, &workload.meta.namespace);
    if let Some(created) = &workload.meta.created {
        out.extend_from_slice(br#","creationTimestamp":""#);
        // Writing to a `Vec` cannot fail.
        let _ = DateTimePrinter::new().print_timestamp(created, &mut *out);
        out.push(b'"');
    }
    for (index, owner) in workload.owners.iter().enumerate() {
        out.extend_from_slice(if index == 0 {
            br#","ownerReferences":["#
        } else {
            b","
        });
        text(out, r#"{"apiVersion":"#, &owner.api_version);
        text(out, r#","kind":"#, &owner.kind);
        text(out, r#","name":"#, &owner.name);
        text(out, r#","uid":"#, &owner.uid);
        out.push(b'}');
    }
    if !workload.owners.is_empty() {
        out.push(b']');
    }
    integer(out, r#"},"priority":"#, workload.priority());
    text(out, r#","localQueueName":"#, &workload.queue);
    integer(
        out,
        r#","positionInClusterQueue":"#,
        position.in_cluster_queue,
    );
    integer(out, r#","positionInLocalQueue":"#, position.in_local_queue);
    out.push(b'}');
}

#[inline(always)]
fn text(out: &mut Vec<u8>, key: &str, value: &str) {
    out.extend_from_slice(key.as_bytes());
    // Without an early exit this check is vectorized, and names almost never need escapes.
    let is_special = |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    if value
        .bytes()
        .fold(false, |any, byte| any | is_special(byte))
    {
        return write_json(out, value);
    }
    out.push(b'"');
    out.extend_from_slice(value.as_bytes());
    out.push(b'"');
}

#[inline(always)]
fn integer(out: &mut Vec<u8>, key: &str, value: impl itoa::Integer) {
    out.extend_from_slice(key.as_bytes());
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::api::visibility::PendingWorkload;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn rows_are_what_serde_would_write(
            name in any::<String>(),
            odd in r#"[a"\\\n\x00<]{0,4}"#,
            owners in 0..3_usize,
            priority: i32,
            dated: bool,
        ) {
            let owner = json!({"apiVersion": odd, "kind": odd, "name": name, "uid": odd});
            let workload = json!({
                "metadata": {
                    "name": name,
                    "namespace": odd,
                    "creationTimestamp": dated.then_some("2027-01-02T03:04:05Z"),
                    "ownerReferences": vec![owner; owners],
                },
                "spec": {"priority": priority, "queueName": odd},
            });
            let workload: Workload = serde_json::from_str(&workload.to_string()).unwrap();
            let position = Position { in_cluster_queue: 12, in_local_queue: 3 };
            let mut row = Vec::new();
            write_row(&mut row, &workload, position);
            prop_assert_eq!(row, serde_json::to_vec(&PendingWorkload::new(&workload, position))?);
        }

        #[test]
        fn no_query_escapes_the_limits(query in r"((limit|offset)=(-|%2B)?[0-9]{0,21}[.a%]?&){0,3}") {
            match Window::parse(&Query::of(&format!("/?{query}").parse()?)) {
                Ok(window) => prop_assert!(window.limit <= MAX_LIMIT),
                Err(status) => prop_assert_eq!(status.code(), 400),
            }
        }
    }
}
