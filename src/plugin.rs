//! The same program, under the name by which kubectl finds its plugins.

include!("main.rs");
