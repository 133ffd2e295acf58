//! The `ospec` program.

fn main() {}
