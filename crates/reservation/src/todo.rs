//! Todos.
