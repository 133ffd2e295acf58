//! Connects a loopgate queue to a chat host and to systemd.
