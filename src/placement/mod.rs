//! Nodes and pods, the fit function, batch plans and the SQL schema.

mod mirror;

pub use mirror::Mirror;
