//! Taints and tolerations, for nodes and for flavors alike.

use serde::Deserialize;

use super::{Name, Operator, Requirement};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Toleration {
    pub key: Name,
    pub operator: Name,
    pub value: Name,
    pub effect: Name,
}

impl From<&Taint> for Toleration {
    fn from(taint: &Taint) -> Self {
        Self {
            key: taint.key.clone(),
            operator: "Exists".into(),
            ..Self::default()
        }
    }
}

impl Taint {
    /// What a pod must tolerate to go on a cordoned node.
    pub fn cordon() -> Self {
        Self {
            key: "node.kubernetes.io/unschedulable".into(),
            value: Name::default(),
            effect: "NoSchedule".into(),
        }
    }

    /// Whether this keeps out a pod that has these tolerations.
    pub fn repels<'a>(&self, tolerations: impl IntoIterator<Item = &'a Toleration>) -> bool {
        matches!(self.effect.as_str(), "NoSchedule" | "NoExecute")
            && !tolerations
                .into_iter()
                .any(|toleration| toleration.tolerates(self))
    }
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let compare = |operator| {
            let values = vec![self.value.clone()];
            Requirement {
                key: self.key.clone(),
                operator,
                values,
            }
            .accepts(Some(&taint.value))
        };
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator.as_str() {
                "" | "Equal" => self.value == taint.value,
                "Exists" => true,
                "Gt" => compare(Operator::Gt),
                "Lt" => compare(Operator::Lt),
                _ => false,
            }
    }
}
