//! Task contracts, and the hook that screens tool calls against them.
