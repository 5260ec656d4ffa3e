//! A simulated GPU cluster.

use std::sync::Arc;

use crate::{
    queue::Overrides,
    store::{State, Store},
};

pub struct Demo;

impl Demo {
    pub fn start(_overrides: Overrides, _nodes: bool) -> anyhow::Result<Self> {
        anyhow::bail!("the demo is not built yet")
    }

    pub fn state(&self) -> State {
        State::default()
    }

    pub fn run(self) -> std::io::Result<Arc<Store>> {
        Ok(Store::new(self.state()))
    }
}
