//! Requirements, decisions and review lenses.
