//! XGBoost.

use super::{Error, Review, Verdict};

const RESERVED_ENV: &[&str] = &[
    "DMLC_NUM_WORKER",
    "DMLC_TASK_ID",
    "DMLC_TRACKER_PORT",
    "DMLC_TRACKER_URI",
];

pub fn check(review: &Review<'_>, verdict: &mut Verdict) {
    if review.policy(|policy| &policy.xgboost).is_none() {
        return;
    }
    for (index, variable) in review.trainer().env.iter().enumerate() {
        if RESERVED_ENV.contains(&variable.name.as_str()) {
            let why = format_args!("{} is reserved: XGBoost's runtime sets it", variable.name);
            verdict.deny(Error::forbidden(&format!("spec.trainer.env[{index}]"), why));
        }
    }
}
