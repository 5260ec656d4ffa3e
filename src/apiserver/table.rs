//! The Table view that `kubectl get` prints.
