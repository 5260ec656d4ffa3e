//! Kueue's versions, and the rules that differ between them.

use std::{fmt, str::FromStr};

/// A release of Kueue. The default is the newest that the model was checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

/// A behaviour that some versions lack, and that has no feature gate.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// A job without a queue goes to the LocalQueue named `default`.
    DefaultLocalQueue,
    /// A preemptor keeps the head of a BestEffortFIFO queue.
    StickyPreemptor,
    /// A job that names a queue is passed over too, outside the managed namespaces.
    NamespaceSelectorAlwaysRespected,
    /// Workloads of one priority and second are ordered by UID.
    UidTieBreak,
    /// Pods that ask for a topology may take quota-only resources from a flavor without one.
    QuotaOnlyFlavors,
    /// A request of zero needs no quota for its resource.
    ZeroRequestsNeedNoQuota,
    /// A selector is matched on a flavor's own label keys, not those of its whole group.
    OwnFlavorLabelKeys,
    /// A pod's own limits stand in for its missing requests, as a container's do.
    PodLimitsAsRequests,
    /// A pod group that waits for replacement pods leaves its queue.
    ReplacementPodsHold,
    /// A TrainJob's `resourcesPerNode` are merged with its runtime's, rather than replacing them.
    MergedTrainJobResources,
}

impl Version {
    pub const OLDEST_KNOWN: Self = Self::new(10, 0);
    pub const NEWEST_KNOWN: Self = Self::new(19, 2);

    const fn new(minor: u32, patch: u32) -> Self {
        Self {
            major: 0,
            minor,
            patch,
        }
    }

    pub fn follows(self, rule: Rule) -> bool {
        self.includes(match rule {
            Rule::DefaultLocalQueue => &[(12, 0)],
            Rule::StickyPreemptor => &[(13, 6), (14, 1)],
            Rule::NamespaceSelectorAlwaysRespected => &[(15, 0)],
            Rule::UidTieBreak => &[(15, 5), (16, 2)],
            Rule::QuotaOnlyFlavors => &[(15, 6), (16, 3)],
            Rule::ZeroRequestsNeedNoQuota => &[(16, 0)],
            Rule::OwnFlavorLabelKeys => &[(17, 6), (18, 2)],
            Rule::PodLimitsAsRequests | Rule::ReplacementPodsHold => &[(17, 7), (18, 3)],
            Rule::MergedTrainJobResources => &[(20, 0)],
        })
    }

    /// Whether it has a change, given the first minor and patch of each branch that got it.
    pub(super) fn includes(self, releases: &[(u32, u32)]) -> bool {
        let since = |&(minor, patch): &(u32, u32)| self >= Self::new(minor, patch);
        let own_branch = releases.iter().find(|(minor, _)| *minor == self.minor);
        own_branch.or(releases.last()).is_some_and(since)
    }

    /// The version in an image's tag, if the tag is one.
    pub(super) fn of_image(image: &str) -> Option<Self> {
        let name = image.split('@').next()?.rsplit('/').next()?;
        name.split_once(':')?.1.parse().ok()
    }
}

impl Default for Version {
    fn default() -> Self {
        Self::NEWEST_KNOWN
    }
}

#[derive(Debug, thiserror::Error)]
#[error("invalid version {0:?}: expected one such as v0.19.2")]
pub struct InvalidVersion(String);

/// Patch numbers matter, so they are required. A suffix such as `-rc.0` is ignored.
impl FromStr for Version {
    type Err = InvalidVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let release = text.split(['-', '+']).next().unwrap_or(text);
        let numbers = release.trim_start_matches('v').split('.').map(str::parse);
        match numbers.collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[major, minor, patch]) => Ok(Self {
                major,
                minor,
                patch,
            }),
            _ => Err(InvalidVersion(text.into())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backport_reaches_each_branch_at_its_own_patch() {
        let has_it = |text: &str| {
            let version: Version = text.parse().unwrap();
            version.follows(Rule::OwnFlavorLabelKeys)
        };
        for without in ["v0.16.9", "v0.17.5", "v0.18.1"] {
            assert!(!has_it(without), "{without}");
        }
        for with in ["v0.17.6", "0.18.2", "v0.19.0-rc.0", "v1.0.0"] {
            assert!(has_it(with), "{with}");
        }
    }

    #[test]
    fn only_a_tag_tells_an_images_version() {
        let of = |image| Version::of_image(image).map(|version| version.to_string());
        assert_eq!(of("host:5000/kueue:v0.17.8@sha256:ab").unwrap(), "v0.17.8");
        for image in ["host:5000/kueue", "kueue@sha256:ab", "kueue:main"] {
            assert_eq!(of(image), None, "{image}");
        }
    }
}
