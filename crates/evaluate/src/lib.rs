//! The gated loop from a goal to its retro.
