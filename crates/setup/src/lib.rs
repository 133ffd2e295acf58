//! Installs skills and hooks into an agent host's settings, and removes them.
