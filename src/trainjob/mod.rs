//! trainjob
