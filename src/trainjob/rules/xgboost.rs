//! XGBoost.

use super::{FieldError, RuleInput, Verdict};

const RESERVED_ENV: &[&str] = &[
    "DMLC_NUM_WORKER",
    "DMLC_TASK_ID",
    "DMLC_TRACKER_PORT",
    "DMLC_TRACKER_URI",
];

pub fn check(input: &RuleInput<'_>, verdict: &mut Verdict) {
    if input.policy(|policy| &policy.xgboost).is_none() {
        return;
    }
    for (index, variable) in input.trainer().env.iter().enumerate() {
        if RESERVED_ENV.contains(&variable.name.as_str()) {
            let why = format_args!("{} is reserved: XGBoost's runtime sets it", variable.name);
            verdict.deny(FieldError::forbidden(
                &format!("spec.trainer.env[{index}]"),
                why,
            ));
        }
    }
}
