//! What someone may have meant by a name that does not exist.

use itertools::Itertools;

/// Longer than any name in Kubernetes. Edit distance is quadratic.
const MAX_LENGTH: usize = 320;
const MAX_SUGGESTIONS: usize = 3;

/// The few candidates whose names are nearest to `word`, nearest first. A name is near if a third
/// of its letters differ at most, or if it only adds a suffix, as `generateName` does.
pub fn nearest<T>(
    word: &str,
    candidates: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Vec<T> {
    let word = word.to_lowercase();
    let distance = |name: &str| {
        if word.len().max(name.len()) > MAX_LENGTH {
            return None;
        }
        let name = name.to_lowercase();
        let distance = strsim::osa_distance(&word, &name);
        let is_near = distance <= word.len().max(name.len()).div_ceil(3).min(3)
            && distance < word.len().min(name.len());
        (is_near || word.len() > 2 && name.starts_with(&word)).then_some(distance)
    };
    let near = candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(name(&candidate))?, candidate)))
        .k_smallest_by(MAX_SUGGESTIONS, |a, b| {
            (a.0, name(&a.1)).cmp(&(b.0, name(&b.1)))
        });
    near.map(|(_, candidate)| candidate).collect()
}

/// `; did you mean a or b?`, or nothing.
pub fn did_you_mean(suggestions: &[impl std::fmt::Display]) -> String {
    match suggestions {
        [] => String::new(),
        _ => format!("; did you mean {}?", suggestions.iter().format(" or ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_typos_and_generated_names_but_no_unrelated_ones() {
        let names = ["high", "low", "train-x7k2p", "nominalQuota", "a"];
        let near = |word| nearest(word, names, |name| name);
        assert_eq!(near("hihg"), ["high"]);
        assert_eq!(near("train"), ["train-x7k2p"]);
        assert_eq!(near("nominalquota"), ["nominalQuota"]);
        for unrelated in ["b", "urgent", ""] {
            assert!(near(unrelated).is_empty(), "{unrelated}");
        }
    }
}
