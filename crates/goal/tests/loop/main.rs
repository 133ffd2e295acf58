//! The goal loop as a controller drives it: in real repositories, on virtual time.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod blockers;
mod checks;
mod closeout;
mod disk;
mod leases;
mod planning;
mod progress;
mod rechecks;
mod repairs;
mod reviews;
mod simulation;
mod workspace;
mod world;
