//! Adaptive cadence and workflow metrics for loopgate queues.
