//! Nested R-hat, ESS, MCSE and the verdict.
