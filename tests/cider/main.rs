//! Tests that run the real `cider` command, a file per feature.
#![allow(clippy::unwrap_used)]

mod attribute;
mod data;
mod import;
mod policy;
mod project;
mod usage;
