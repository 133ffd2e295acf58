//! OSpec's goal loop.
