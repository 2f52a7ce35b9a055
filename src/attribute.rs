//! Conformal error attribution.
