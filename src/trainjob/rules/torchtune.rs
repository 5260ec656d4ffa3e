//! torchtune, which has recipes for only some mixes of model, method and hardware.

use super::{FieldError, NUM_NODES, NUM_PROC_PER_NODE, RuleInput, Verdict};
use crate::model::{Quantities, ResourceRequirements, training::ReplicatedJob};

const LLAMA_1B: &str = "llama3_2/1B";
const LLAMA_3B: &str = "llama3_2/3B";
const LLAMA_70B: &str = "llama3_3/70B";
const QWEN: &str = "qwen2_5/1.5B";
const MODELS: [&str; 4] = [LLAMA_1B, LLAMA_3B, LLAMA_70B, QWEN];

const RUNTIME_OWNED_ARGS: [&str; 4] = [
    "checkpointer.checkpoint_dir",
    "output_dir",
    "tokenizer.merges_file",
    "tokenizer.path",
];

const RUNTIME_NAME: &str = "spec.runtimeRef.name";

pub fn check(input: &RuleInput<'_>, verdict: &mut Verdict) {
    let trainer = input.trainer();
    if input.policy(|policy| &policy.torch).is_none() || trainer.command != ["tune", "run"] {
        return;
    }
    let model = model_of(input.runtime_name());
    if !MODELS.contains(&model.as_str()) {
        let why = format!(
            "must name a supported pretrained model ({}), as torchtune-llama3.2-1b does",
            MODELS.join(", ")
        );
        verdict.deny(FieldError::invalid(RUNTIME_NAME, input.runtime_name(), why));
    }
    // Trainer does not consult the runtime's own number of nodes here.
    match trainer.num_nodes.unwrap_or(1) {
        1 if uses_qlora(&trainer.args) => check_qlora(input, &model, verdict),
        nodes @ 2.. => check_several_nodes(nodes, &model, &trainer.args, verdict),
        _ => {}
    }
    for (index, arg) in trainer.args.iter().enumerate() {
        let key = arg.split_once('=').map_or(arg.as_str(), |(key, _)| key);
        if RUNTIME_OWNED_ARGS.contains(&key) {
            let path = format!("spec.trainer.args[{index}]");
            let why = format_args!("{key} is immutable: the runtime sets it");
            verdict.deny(FieldError::invalid(&path, arg.as_str(), why));
        }
    }
}

fn check_several_nodes(nodes: i32, model: &str, args: &[String], verdict: &mut Verdict) {
    if model != LLAMA_70B {
        let why = format_args!("must be 1, since only {LLAMA_70B} is tuned on several nodes");
        verdict.deny(FieldError::invalid(NUM_NODES, nodes, why));
    }
    let uses_lora = args
        .iter()
        .any(|arg| arg.contains("model.lora_attn_modules"));
    if uses_lora || uses_qlora(args) {
        let why = "LoRA and QLoRA run on one node only";
        verdict.deny(FieldError::invalid(NUM_NODES, nodes, why));
    }
}

fn check_qlora(input: &RuleInput<'_>, model: &str, verdict: &mut Verdict) {
    let processes = input.trainer().num_proc_per_node;
    let is_single_device = processes == Some(1) || gpus_per_node(input) == Some(1);
    match model {
        QWEN => {
            let why = format_args!("{model} has no QLoRA recipe");
            verdict.deny(FieldError::invalid(RUNTIME_NAME, input.runtime_name(), why));
        }
        LLAMA_1B | LLAMA_3B if !is_single_device => {
            let why = format!("QLoRA of {model} needs one process or one GPU per node");
            let resources = input.trainer().resources_per_node.as_ref();
            let stated_gpus = resources.and_then(gpus);
            verdict.deny(FieldError::invalid(NUM_PROC_PER_NODE, processes, &why));
            verdict.deny(FieldError::invalid(
                "spec.trainer.resourcesPerNode",
                stated_gpus,
                why,
            ));
        }
        _ => {}
    }
}

/// `torchtune-llama3.2-1b` tunes `llama3_2/1B`. Empty if the name has another form.
fn model_of(runtime: &str) -> String {
    match runtime.splitn(4, '-').collect::<Vec<_>>()[..] {
        [_, family, size] => format!("{}/{}", family.replace('.', "_"), size.to_uppercase()),
        _ => String::new(),
    }
}

fn uses_qlora(args: &[String]) -> bool {
    let is_on = |option| {
        let mut settings = args.iter().filter_map(|arg| arg.split_once('='));
        settings
            .any(|(key, value)| key.contains(option) && value.trim().eq_ignore_ascii_case("true"))
    };
    is_on("model.quantize_base") && !is_on("model.use_dora")
}

/// Any `resourcesPerNode`, even one without GPUs, hides the runtime's.
fn gpus_per_node(input: &RuleInput<'_>) -> Option<i64> {
    let of_runtime = || {
        let jobs = input.template.spec.jobs.iter();
        jobs.filter(|job| job.name == ReplicatedJob::NODE || job.is_trainer())
            .find_map(|job| job.pod().container(ReplicatedJob::NODE))
            .map(|container| &container.rest.resources)
    };
    let of_job = input.trainer().resources_per_node.as_ref();
    gpus(of_job.or_else(of_runtime)?)
}

fn gpus(resources: &ResourceRequirements) -> Option<i64> {
    // Among several such names Trainer picks at random. We prefer `…/gpu` to the likes of `gpumem`.
    let count = |quantities: &Quantities| {
        let named = quantities
            .iter()
            .map(|(name, amount)| (name.to_lowercase(), amount.units()));
        named
            .filter(|(name, count)| name.contains("gpu") && *count != 0)
            .min_by_key(|(name, _)| !name.ends_with("gpu"))
            .map(|(_, count)| count)
    };
    count(&resources.requests).or_else(|| count(&resources.limits))
}
