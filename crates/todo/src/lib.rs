//! todo.
