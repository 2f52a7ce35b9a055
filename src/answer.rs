//! Reads replies and grades answers.
