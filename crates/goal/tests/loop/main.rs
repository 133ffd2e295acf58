//! The goal loop as a controller drives it: in real repositories, on virtual time.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod disk;
mod simulation;
mod world;
