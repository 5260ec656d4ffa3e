//! Label selectors, as objects state them and as query strings spell them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Labels, Name};

/// Requirements that must all hold. With none, it selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "LabelSelector")]
pub struct Selector(pub Vec<Requirement>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Requirement {
    pub key: Name,
    pub operator: Operator,
    pub values: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    /// No CRD checks a template's operators, so a misspelt one is queued. It matches nothing.
    #[default]
    #[serde(other)]
    Invalid,
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }
}

impl Requirement {
    pub fn equals(key: Name, value: Name) -> Self {
        Self {
            key,
            operator: Operator::In,
            values: vec![value],
        }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key).map(Name::as_str))
    }

    /// Whether the key's value, or its absence, satisfies this.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|known| known == value));
        let compared = || match self.values.as_slice() {
            [bound] => Some(value?.parse::<i64>().ok()?.cmp(&bound.parse().ok()?)),
            _ => None,
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => compared().is_some_and(|order| order.is_gt()),
            Operator::Lt => compared().is_some_and(|order| order.is_lt()),
            Operator::Invalid => false,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LabelSelector {
    match_labels: Labels,
    match_expressions: Vec<Requirement>,
}

impl From<LabelSelector> for Selector {
    fn from(selector: LabelSelector) -> Self {
        let labels = selector.match_labels.iter().cloned();
        let labels = labels.map(|(key, value)| Requirement::equals(key, value));
        Self(labels.chain(selector.match_expressions).collect())
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "invalid label selector at {0:?}: expected key, !key, key=value, key!=value, \
     key in (a,b) or key notin (a,b)"
)]
pub struct InvalidSelector(String);

/// Parses the syntax of `kubectl -l`.
impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let parts = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        parts
            .map(|part| parse_requirement(part.trim()).ok_or_else(|| InvalidSelector(part.into())))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

fn parse_requirement(text: &str) -> Option<Requirement> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let negated = text.strip_prefix('!').map(str::trim_start);
    let text = negated.unwrap_or(text);
    let (key, rest) = text.split_at(text.find(|c| !is_word(c) && c != '/').unwrap_or(text.len()));
    let rest = rest.trim_start();
    let set = |word| {
        rest.strip_prefix(word)?
            .trim_start()
            .strip_prefix('(')?
            .strip_suffix(')')
    };

    let (operator, values): (_, Vec<&str>) = if negated.is_some() {
        rest.is_empty()
            .then_some((Operator::DoesNotExist, Vec::new()))?
    } else if rest.is_empty() {
        (Operator::Exists, Vec::new())
    } else if let Some(values) = set("in") {
        (Operator::In, values.split(',').map(str::trim).collect())
    } else if let Some(values) = set("notin") {
        (Operator::NotIn, values.split(',').map(str::trim).collect())
    } else {
        use Operator::{Gt, In, Lt, NotIn};
        [("==", In), ("=", In), ("!=", NotIn), (">", Gt), ("<", Lt)]
            .into_iter()
            .find_map(|(sign, operator)| Some((operator, vec![rest.strip_prefix(sign)?.trim()])))?
    };
    let is_valid = |value: &&str| match operator {
        Operator::Gt | Operator::Lt => value.parse::<i64>().is_ok(),
        _ => value.chars().all(is_word),
    };
    (!key.is_empty() && values.iter().all(is_valid)).then(|| Requirement {
        key: Name::unique(key),
        operator,
        values: values.into_iter().map(Name::unique).collect(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn follows_kubectl_syntax() {
        let labels = [("team", "vision"), ("a.io/size", "8"), ("blank", "")];
        let labels: Labels = labels
            .into_iter()
            .map(|(k, v)| (k.into(), v.into()))
            .collect();
        for (text, expected) in [
            ("", true),
            ("team", true),
            ("!team", false),
            ("team=vision, a.io/size == 8", true),
            ("team!=vision", false),
            ("absent!=x", true),
            ("blank=", true),
            ("team in (speech, vision),a.io/size>7", true),
            ("team notin (speech,vision)", false),
            ("a.io/size<8", false),
        ] {
            assert_eq!(
                text.parse::<Selector>().unwrap().matches(&labels),
                expected,
                "{text}"
            );
        }
        for text in [
            "=x", "a,", "a in (b", "a b", "!a=b", "a>b", "a=b=c", "a in b",
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_panics(text in r"([ab!=,()<> é/1]|in|notin|\PC){0,16}") {
            if let Ok(selector) = text.parse::<Selector>() {
                prop_assert!(selector.0.iter().all(|requirement| !requirement.key.is_empty()));
            }
        }
    }
}
