//! What an OSpec loop is configured to do, and what its agents hand in.
