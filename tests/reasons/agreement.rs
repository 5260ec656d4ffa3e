//! Hides from queuelens what Kueue concluded about each workload, then checks that it agrees.

use itertools::Itertools;
use queuelens::explain::report::{FlavorFit, PendingWorkloadStatus, Reason, ResourceFit};
use queuelens::model::{Amounts, Quantities, Quantity};
use serde_json::Value;

use crate::support::Server;
use crate::support::objects::LENS;

/// How much was checked, so that a test cannot pass by checking nothing.
#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    /// Workloads for which we give Kueue's cause.
    pub same_cause: usize,
    /// Those for which we also see what Kueue stopped short of. See [`sees_further`].
    pub further_cause: usize,
    /// Those for which Kueue gave no cause, and we do.
    pub only_ours: usize,
    /// Kueue's shortfalls, ceilings and refused flavors that we match.
    pub findings: usize,
    /// Pod sets whose figures differ for an earlier one's flavor. See [`follows_a_choice`].
    pub other_choices: usize,
    /// Workloads whose requests Kueue wrote down, and we match.
    pub requests: usize,
}

/// Panics with every disagreement. The cluster must have been at rest.
pub fn check(objects: &[Value]) -> Tally {
    let server = Server::from_objects(objects.iter().cloned().map(without_conclusions));
    let mut tally = Tally::default();
    let mut disagreements = Vec::new();
    for workload in objects.iter().filter(|object| is_waiting(object)) {
        let [namespace, name] = ["namespace", "name"].map(|key| text(&workload["metadata"][key]));
        let path = format!("/apis/{LENS}/namespaces/{namespace}/pendingworkloads/{name}");
        let ours = serde_json::from_value(server.http.get(&path).ok()["status"].take()).unwrap();
        if let Err(problem) = tally.add(workload, &ours) {
            let theirs = &quota_reserved(workload);
            disagreements.push(format!(
                "{namespace}/{name}: {problem}\n  Kueue: {} {}\n  ours: {} {}",
                theirs["reason"], theirs["message"], ours.reason, ours.message
            ));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    tally
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn condition<'a>(workload: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = workload["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    conditions
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

fn quota_reserved(workload: &Value) -> &Value {
    condition(workload, "QuotaReserved")
}

fn is_waiting(object: &Value) -> bool {
    object["kind"] == "Workload"
        && quota_reserved(object)["status"] != "True"
        && condition(object, "Finished")["status"] != "True"
}

fn without_conclusions(mut object: Value) -> Value {
    if object["kind"] != "Workload" {
        object.as_object_mut().unwrap().remove("status");
    } else if let Some(status) = object["status"].as_object_mut() {
        status.remove("resourceRequests");
        if let Some(Value::Array(conditions)) = status.get_mut("conditions") {
            // A hold is no conclusion of Kueue's: the job's controller sets it.
            conditions.retain(|condition| {
                let is_denial = ["QuotaReserved", "Admitted"].contains(&text(&condition["type"]));
                !is_denial || condition["status"] == "True" || condition["reason"] == "OnHold"
            });
        }
    }
    object
}

impl Tally {
    fn add(&mut self, workload: &Value, ours: &PendingWorkloadStatus) -> Result<(), String> {
        let denial = quota_reserved(workload);
        let message = text(&denial["message"]);
        // At rest, Kueue has admitted whatever it could.
        if matches!(ours.reason, Reason::Unknown | Reason::PendingEvaluation) {
            return Err("we give no reason".into());
        }
        match their_reason(denial) {
            None => self.only_ours += 1,
            Some(theirs) if is_same(theirs, message, ours) => self.same_cause += 1,
            Some(theirs) if sees_further(theirs, message, ours) => self.further_cause += 1,
            Some(_) => return Err("the causes differ".into()),
        }
        if let Some(theirs) = their_requests(workload) {
            if theirs != nonzero(ours.requests.0.clone()) {
                return Err(format!("it requests {theirs}, not {}", ours.requests.0));
            }
            self.requests += 1;
        }
        // Kueue's figures are for the full size.
        if !is_shrunk(ours) {
            for (pod_set, findings) in pod_set_findings(message) {
                match check_findings(pod_set, findings, ours) {
                    Ok(count) => self.findings += count,
                    Err(_) if follows_a_choice(pod_set, ours) => self.other_choices += 1,
                    Err(problem) => return Err(problem),
                }
            }
        }
        Ok(())
    }
}

/// Without `UnadmittedWorkloadsObservability`, only the message tells.
fn their_reason(denial: &Value) -> Option<Reason> {
    let says = |words| text(&denial["message"]).contains(words);
    match text(&denial["reason"]) {
        "" | "PendingEvaluation" => None,
        "Inadmissible" if says("is inactive") => Some(Reason::Suspended),
        "Inadmissible" => Some(Reason::Misconfigured),
        "Pending" if says("insufficient unused quota") => Some(Reason::WaitingForQuota),
        "Pending" if says("maximum capacity") => Some(Reason::ExceedsMaxQuota),
        "Pending" if says("doesn't match ClusterQueue selector") => Some(Reason::Misconfigured),
        "Pending" => {
            assert_eq!(denial["message"], "Pending", "an unknown message");
            None
        }
        _ => Some(serde_json::from_value(denial["reason"].clone()).unwrap()),
    }
}

fn is_same(theirs: Reason, message: &str, ours: &PendingWorkloadStatus) -> bool {
    // Kueue calls a queue inactive whether it is stopped or lacks a flavor.
    if theirs == Reason::Suspended && ours.message.contains("uses ResourceFlavor") {
        return true;
    }
    // Of several faults in a pod template, Kueue's controller and scheduler name different ones.
    let same_words = [
        ("doesn't match ClusterQueue selector", "namespaceSelector"),
        ("spec.podSets", "limit"),
        ("doesn't exist", "does not exist"),
    ];
    let our_words = ours.message.to_lowercase();
    let mut said = same_words
        .iter()
        .filter(|(theirs, _)| message.contains(theirs));
    theirs == ours.reason && said.all(|(_, ours)| our_words.contains(&ours.to_lowercase()))
}

/// Where a different cause is right.
fn sees_further(theirs: Reason, message: &str, ours: &PendingWorkloadStatus) -> bool {
    use Reason::{ExceedsMaxQuota, NoMatchingFlavor, WaitingForQuota};
    let failures = pod_set_findings(message).collect::<Vec<_>>();
    let was_tried = |flavor: &FlavorFit| {
        failures.iter().any(|(pod_set, findings)| {
            is_for(flavor, pod_set) && findings.contains(&format!("flavor {}", flavor.name))
        })
    };
    let mut untried = ours.flavors.iter().filter(|flavor| !was_tried(flavor));
    match (theirs, ours.reason) {
        // A hold on the workload itself comes before its queue and its quota.
        (_, Reason::Deactivated | Reason::BackingOff) => true,
        // Kueue gives up at the first pod set and resource group that fails. A later one is worse.
        (WaitingForQuota, ExceedsMaxQuota | NoMatchingFlavor)
        | (ExceedsMaxQuota, NoMatchingFlavor) => {
            ours.message.contains("has no quota") || untried.any(|flavor| !could_fit(flavor))
        }
        // Kueue reports only on its last attempt: at the full size, with one flavor for each earlier
        // pod set, and without the flavors that it got past before.
        (ExceedsMaxQuota | NoMatchingFlavor, WaitingForQuota)
        | (NoMatchingFlavor, ExceedsMaxQuota) => failures.last().is_some_and(|(pod_set, _)| {
            let is_alternative = |flavor: &FlavorFit| {
                let mut tried = ours.flavors.iter().filter(|other| was_tried(other));
                is_for(flavor, pod_set)
                    && flavor.ineligible.is_none()
                    && tried.any(|other| other.resources[0].name == flavor.resources[0].name)
            };
            is_shrunk(ours) || follows_a_choice(pod_set, ours) || untried.any(is_alternative)
        }),
        _ => false,
    }
}

fn is_for(flavor: &FlavorFit, pod_set: &str) -> bool {
    flavor.pod_sets.iter().any(|name| name == pod_set)
}

fn could_fit(flavor: &FlavorFit) -> bool {
    flavor.ineligible.is_none()
        && flavor
            .resources
            .iter()
            .all(|fit| fit.requested <= fit.ceiling)
}

/// Whether an earlier pod set could take one of several flavors. Which one Kueue gave it depends
/// on the attempts before, and moves this pod set's figures.
fn follows_a_choice(pod_set: &str, ours: &PendingWorkloadStatus) -> bool {
    let earlier = ours
        .flavors
        .iter()
        .take_while(|flavor| !is_for(flavor, pod_set));
    let usable = earlier.filter(|flavor| could_fit(flavor));
    !usable
        .map(|flavor| (&flavor.pod_sets, &flavor.resources[0].name))
        .all_unique()
}

fn is_shrunk(ours: &PendingWorkloadStatus) -> bool {
    ours.message.contains("at its minimum size")
}

fn their_requests(workload: &Value) -> Option<Amounts> {
    let mut total = Amounts::default();
    for pod_set in workload["status"]["resourceRequests"].as_array()? {
        let requests: Option<Quantities> =
            serde_json::from_value(pod_set["resources"].clone()).unwrap();
        total.add(&requests.unwrap_or_default().amounts());
    }
    Some(nonzero(total))
}

fn nonzero(mut amounts: Amounts) -> Amounts {
    amounts.retain(|_, amount| amount != 0);
    amounts
}

/// Each failed pod set's name, and what Kueue found for it.
fn pod_set_findings(message: &str) -> impl Iterator<Item = (&str, &str)> {
    let parts = message.split("couldn't assign flavors to pod set ").skip(1);
    parts.map(|part| part.trim_end_matches("; ").split_once(": ").unwrap())
}

/// Looks each of Kueue's findings up in our table of flavors, and counts them.
fn check_findings(
    pod_set: &str,
    findings: &str,
    ours: &PendingWorkloadStatus,
) -> Result<usize, String> {
    let flavor = |name: &str| {
        let mut flavors = ours.flavors.iter();
        let found = flavors.find(|flavor| flavor.name == name && is_for(flavor, pod_set));
        found.ok_or_else(|| format!("we have no flavor {name} for {pod_set}"))
    };
    let fit = |name, resource: &str| -> Result<&ResourceFit, String> {
        let usable = Some(flavor(name)?).filter(|flavor| flavor.ineligible.is_none());
        let found =
            usable.and_then(|flavor| flavor.resources.iter().find(|fit| fit.name == resource));
        found.ok_or_else(|| format!("we offer no {resource} in {name} for {pod_set}"))
    };
    let is_refused = |name, why| {
        Ok::<_, String>(
            flavor(name)?
                .ineligible
                .as_ref()
                .is_some_and(|text| text.contains(why)),
        )
    };
    let amount = |resource, quantity: &str| {
        let quantity: Quantity = quantity.trim_matches(['(', ')']).parse().unwrap();
        quantity.amount_of(resource)
    };

    // Two kinds of finding hold a comma of their own.
    let findings = findings.replace(", previously considered podsets requests", "");
    let mut clauses = findings.split(", ");
    let mut count = 0;
    while let Some(clause) = clauses.next() {
        let agrees = match clause.split(' ').collect::<Vec<_>>()[..] {
            ["insufficient", "unused", _, _, resource, _, _, name] => {
                let missing = clauses.next().unwrap().trim_end_matches(" more needed");
                let fit = fit(name, resource)?;
                fit.requested - fit.available == amount(resource, missing)
                    && fit.requested <= fit.ceiling
            }
            [
                "insufficient",
                "quota",
                _,
                resource,
                _,
                _,
                name,
                earlier,
                ..,
                own,
                ">",
                _,
                _,
                most,
            ] => {
                let fit = fit(name, resource)?;
                fit.requested == amount(resource, earlier) + amount(resource, own)
                    && fit.ceiling == amount(resource, most)
            }
            ["untolerated", "taint", .., name] => is_refused(name, "taint")?,
            ["flavor", name, "doesn't", "match", ..] => is_refused(name, "affinity")?,
            ["resource", _, "unavailable", ..] => ours.message.contains("has no quota"),
            _ => panic!("an unknown finding: {clause}"),
        };
        if !agrees {
            return Err(format!("we do not find {clause:?} for {pod_set}"));
        }
        count += 1;
    }
    Ok(count)
}
