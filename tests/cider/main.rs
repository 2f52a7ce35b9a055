//! Tests that run the real `cider` command, a file per feature.
#![allow(clippy::unwrap_used)]

mod attribute;
mod check;
mod council;
mod data;
mod experiments;
mod fmt;
mod golden;
mod import;
mod lsp;
mod manual;
mod methods;
mod policy;
mod project;
mod scene;
mod semantics;
mod usage;
