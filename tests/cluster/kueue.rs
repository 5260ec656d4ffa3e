//! queuelens beside a live Kueue, and `compare`.

mod compare;
