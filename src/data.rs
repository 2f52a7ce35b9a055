//! Tasks and their gold.
