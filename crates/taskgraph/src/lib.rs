//! Dependencies, ready sets and conflict-free waves.
