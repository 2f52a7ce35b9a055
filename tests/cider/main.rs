//! Tests that run the real `cider` command, a file per feature.
#![allow(clippy::unwrap_used)]

mod attribute;
mod check;
mod data;
mod fmt;
mod import;
mod lsp;
mod manual;
mod policy;
mod project;
mod usage;
