//! The library as the page's worker calls it.
