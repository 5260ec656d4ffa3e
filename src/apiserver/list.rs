//! List options, selectors and paging.
