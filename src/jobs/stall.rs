//! Why a job with quota does not run, as far as the job's own spec and status tell.

use super::Job;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Its own controller refuses it, with this message.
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
        // A job that was never submitted has no status, and one under MultiKueue no local pods.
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
