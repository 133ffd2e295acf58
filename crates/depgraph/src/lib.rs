//! Imports, modules and the impact of a change.
