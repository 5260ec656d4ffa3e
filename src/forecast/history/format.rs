//! The stored form of a history: gzipped JSON, as `docs/forecasts.md` describes it.
//!
//! Every later release must read what this one writes. To change anything here, add a version.

use std::{
    borrow::Cow,
    io::{self, Read, Write},
    sync::Arc,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{History, Log, MAX_RECORDS, Outcome, Record, template::WorkloadTemplate};
use crate::{forecast::Seconds, model::Name};

pub const VERSION: u32 = 1;
/// Half of what a ConfigMap may hold.
pub const MAX_BYTES: usize = 512 << 10;
const MAX_JSON_BYTES: usize = 8 << 20;
/// No template that we keep is longer, even if every character in it needs an escape.
const MAX_TEMPLATE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("it cannot be decompressed: {0}")]
    Gzip(#[from] io::Error),
    #[error("it is not the expected JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it is larger than any that queuelens writes")]
    TooLarge,
    #[error("a workload has an invalid {0}")]
    Invalid(&'static str),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredHistory<'a> {
    #[serde(borrow)]
    groups: Vec<StoredLog<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct StoredLog<'a> {
    cluster_queue: Name,
    namespace: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    complete_since: Option<i64>,
    #[serde(borrow)]
    templates: Vec<Cow<'a, RawValue>>,
    workloads: Vec<StoredRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredRecord {
    id: String,
    ended: i64,
    ran: Seconds,
    waited: Seconds,
    outcome: Outcome,
    template: usize,
}

/// At most [`MAX_BYTES`]. If the history does not fit, those who take the most room in it lose
/// their oldest records.
pub fn encode(history: &mut History) -> io::Result<Vec<u8>> {
    loop {
        let groups = history
            .logs
            .iter()
            .map(|(key, log)| StoredLog::new(key, log));
        let groups = groups.collect::<Result<_, _>>()?;
        let json = serde_json::to_vec(&StoredHistory { groups })?;
        if json.len() <= MAX_JSON_BYTES {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            gzip.write_all(&json)?;
            let bytes = gzip.finish()?;
            if bytes.len() <= MAX_BYTES {
                return Ok(bytes);
            }
        }
        let footprint: usize = history.logs.values().map(Log::footprint).sum();
        history.trim(footprint / 4 * 3, usize::MAX, Log::footprint);
    }
}

/// Reads all of a history, or none of it.
pub fn decode(bytes: &[u8]) -> Result<History, Damage> {
    let mut json = Vec::new();
    GzDecoder::new(bytes)
        .take(MAX_JSON_BYTES as u64 + 1)
        .read_to_end(&mut json)?;
    if json.len() > MAX_JSON_BYTES {
        return Err(Damage::TooLarge);
    }
    let StoredHistory { groups } = serde_json::from_slice(&json)?;
    let lengths = groups
        .iter()
        .map(|group| group.workloads.len().max(group.templates.len()));
    if lengths.sum::<usize>() > MAX_RECORDS {
        return Err(Damage::TooLarge);
    }
    let mut history = History::default();
    for group in groups {
        let log = group.to_log()?;
        if log.len() > 0 {
            let key = (group.cluster_queue, group.namespace);
            history.logs.entry(key).or_default().merge(&log);
        }
    }
    Ok(history)
}

impl StoredLog<'_> {
    fn new((cluster_queue, namespace): &(Name, Name), log: &Log) -> serde_json::Result<Self> {
        let (mut templates, mut workloads) = (Vec::new(), Vec::new());
        let mut indexes = HashMap::default();
        for record in log.records() {
            let template = *indexes.entry(&record.template).or_insert(templates.len());
            if template == templates.len() {
                templates.push(Cow::Owned(to_raw_value(&record.template.to_json())?));
            }
            workloads.push(StoredRecord {
                id: format!("{:016x}", record.id),
                ended: record.ended,
                ran: record.ran,
                waited: record.waited,
                outcome: record.outcome,
                template,
            });
        }
        Ok(Self {
            cluster_queue: cluster_queue.clone(),
            namespace: namespace.clone(),
            complete_since: log.complete_since(),
            templates,
            workloads,
        })
    }

    fn to_log(&self) -> Result<Log, Damage> {
        let templates = self.templates.iter().map(|json| template(json));
        let templates = templates.collect::<Result<Vec<_>, _>>()?;
        let mut log = Log::default();
        log.drop_before(self.complete_since);
        for row in &self.workloads {
            Timestamp::from_second(row.ended).map_err(|_| Damage::Invalid("end"))?;
            let template = templates.get(row.template);
            log.insert(Arc::new(Record {
                ended: row.ended,
                id: u64::from_str_radix(&row.id, 16).map_err(|_| Damage::Invalid("id"))?,
                outcome: row.outcome,
                ran: row.ran,
                waited: row.waited,
                template: Arc::clone(template.ok_or(Damage::Invalid("template"))?),
            }));
        }
        Ok(log)
    }
}

fn template(json: &RawValue) -> Result<Arc<WorkloadTemplate>, Damage> {
    if json.get().len() > MAX_TEMPLATE_BYTES {
        return Err(Damage::TooLarge);
    }
    WorkloadTemplate::of(&serde_json::from_str(json.get())?).ok_or(Damage::Invalid("template"))
}
