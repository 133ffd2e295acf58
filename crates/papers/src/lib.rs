//! OSpec's documents, task graph and hashes.
