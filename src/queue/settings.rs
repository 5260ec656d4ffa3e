//! Finding the Configuration and the gates that Kueue runs with.

use std::{collections::BTreeMap, sync::Arc};

use crate::model::{Config, ConfigMap, Deployment, Gates, Key, KueueManager, Version};

/// What the user said on the command line. It wins over what is found.
#[derive(Clone, Default)]
pub struct Overrides {
    pub config: Option<Config>,
    pub gates: Gates,
    pub version: Option<Version>,
}

#[derive(Default)]
pub(super) struct Settings {
    pub overrides: Overrides,
    pub config_maps: BTreeMap<Key, Arc<ConfigMap>>,
    pub deployments: BTreeMap<Key, Arc<Deployment>>,
}

impl Settings {
    pub fn has_config(&self) -> bool {
        self.overrides.config.is_some() || self.config_maps.values().any(|map| map.config.is_some())
    }

    /// The configuration in force, and a sentence about where it came from.
    pub fn resolve(&self) -> (Config, String) {
        let manager = self.manager();
        // Kustomize leaves older ConfigMaps behind, so the mounted one comes first.
        let rank = |map: &ConfigMap| {
            let name = &map.meta.name;
            let mounted = manager
                .is_some_and(|(_, deployment)| deployment.config_maps.iter().any(|m| name == &**m));
            (mounted, name == "kueue-manager-config", map.meta.created)
        };
        let found = self
            .config_maps
            .iter()
            .filter_map(|(key, map)| Some((rank(map), key, map.config.as_ref()?)))
            .max_by_key(|(rank, ..)| *rank);

        let (mut config, mut origin) = match (&self.overrides.config, found) {
            (Some(config), _) => (config.clone(), "from --kueue-config".to_owned()),
            (None, Some((_, key, config))) => (config.clone(), format!("from ConfigMap {key}")),
            (None, None) => (
                Config::default(),
                "not found, so its defaults apply".to_owned(),
            ),
        };
        if let Some((key, manager)) = manager {
            config.feature_gates.override_with(&manager.gates);
            origin += &format!(", with the flags of Deployment {key}");
        }
        config.feature_gates.override_with(&self.overrides.gates);
        config.version = self.version().unwrap_or_default();
        (config, origin)
    }

    /// Absent if nothing tells.
    pub fn version(&self) -> Option<Version> {
        self.overrides.version.or_else(|| self.manager()?.1.version)
    }

    pub fn manager(&self) -> Option<(&Key, &KueueManager)> {
        let mut deployments = self.deployments.iter();
        deployments.find_map(|(key, deployment)| Some((key, deployment.kueue.as_ref()?)))
    }
}
