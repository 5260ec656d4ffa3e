//! The same program, under the name by which kubectl asks a plugin to complete a word.

include!("main.rs");
