//! What only a job itself shows of why it does not run, although it has quota.

use super::Job;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Its own controller refuses it, in these words.
    Rejected(String),
    Suspended,
    NoPods,
    /// It has this many pods.
    NoneReady(u64),
}

impl Job {
    /// For a job whose Workload is admitted.
    pub fn stall(&self) -> Option<Stall> {
        if let Some(message) = self.rejection() {
            return Some(Stall::Rejected(message.into()));
        }
        // A manifest tells nothing of the present, nor a job here of its pods in another cluster.
        if !self.is_submitted() || self.other_controller().is_some() {
            return None;
        }
        if self.is_held() && !self.is("Pod") {
            return Some(Stall::Suspended);
        }
        if !self.is("Job") || self.count("ready") != Some(0) || self.count("succeeded") > Some(0) {
            return None;
        }
        Some(match self.count("active") {
            None | Some(0) => Stall::NoPods,
            Some(pods) => Stall::NoneReady(pods),
        })
    }
}
