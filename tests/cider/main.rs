//! Tests that run the real `cider` command, a file per feature.
#![allow(clippy::unwrap_used)]

mod attribute;
mod batch;
mod bundle;
mod calls;
mod check;
mod clients;
mod contributions;
mod council;
mod data;
mod decorrelation;
mod evidence;
mod experiments;
mod exposure;
mod fmt;
mod golden;
mod icg;
mod import;
mod live;
mod lsp;
mod manual;
mod methods;
mod mlflow;
mod policy;
mod project;
mod report;
mod run;
mod scene;
mod semantics;
mod serve;
mod server;
mod shards;
mod statistics;
mod text_metrics;
mod usage;
