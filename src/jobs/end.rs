//! How each kind of job tells that it is over.

use jiff::Timestamp;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    pub succeeded: bool,
    pub at: Option<Timestamp>,
    /// Its controller's message, which may be empty.
    pub message: String,
}

impl End {
    fn new(succeeded: bool, at: &Value, message: &Value) -> Self {
        Self {
            succeeded,
            at: at.as_str().and_then(|time| time.parse().ok()),
            message: message.as_str().unwrap_or_default().into(),
        }
    }
}

pub(super) fn by_conditions(status: &Value) -> Option<End> {
    let conditions = status["conditions"].as_array()?.iter();
    conditions
        .filter(|condition| condition["status"] == "True")
        .find_map(|condition| {
            let succeeded = match condition["type"].as_str()? {
                "Complete" | "Completed" | "Succeeded" => true,
                "Failed" => false,
                _ => return None,
            };
            let at = &condition["lastTransitionTime"];
            Some(End::new(succeeded, at, &condition["message"]))
        })
}

pub(super) fn of_ray_job(status: &Value) -> Option<End> {
    let is_over = matches!(
        status["jobDeploymentStatus"].as_str()?,
        "Complete" | "Failed"
    );
    let succeeded = status["jobStatus"] == "SUCCEEDED";
    is_over.then(|| End::new(succeeded, &status["endTime"], &status["message"]))
}

pub(super) fn of_spark_application(status: &Value) -> Option<End> {
    let state = &status["applicationState"];
    let succeeded = match state["state"].as_str()? {
        "COMPLETED" => true,
        "FAILED" | "SUBMISSION_FAILED" => false,
        _ => return None,
    };
    let at = &status["terminationTime"];
    Some(End::new(succeeded, at, &state["errorMessage"]))
}

pub(super) fn of_app_wrapper(status: &Value) -> Option<End> {
    Some(End::new(by_phase(status)?, &Value::Null, &Value::Null))
}

pub(super) fn of_pod(status: &Value) -> Option<End> {
    let at = &status["containerStatuses"][0]["state"]["terminated"]["finishedAt"];
    Some(End::new(by_phase(status)?, at, &status["message"]))
}

fn by_phase(status: &Value) -> Option<bool> {
    match status["phase"].as_str()? {
        "Succeeded" => Some(true),
        "Failed" => Some(false),
        _ => None,
    }
}

/// A service runs until it is deleted.
pub(super) fn never(_status: &Value) -> Option<End> {
    None
}
