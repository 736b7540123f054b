"""Reference values in mpmath, for the cases where Stan has no answer or a wrong one."""
