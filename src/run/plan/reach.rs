//! The files that a study reads, and the hosts that it calls.

use std::collections::BTreeMap;

use reqwest::Url;

use crate::language::plan::Study;
use crate::language::value::Behaviour;
use crate::models::broker::{is_familiar, origin};
use crate::models::provider::base_url;

/// The address of each, by its origin.
pub fn hosts(study: &Study) -> BTreeMap<String, Url> {
    let mut hosts = BTreeMap::new();
    for model in study.models() {
        if let Behaviour::Remote(endpoint) = &model.behaviour
            && let Ok(url) = Url::parse(&base_url(endpoint))
        {
            hosts.insert(origin(&url), url);
        }
    }
    hosts
}

/// A line for each file and each host.
pub fn summary(study: &Study) -> Vec<String> {
    let mut lines = Vec::new();
    for file in study.files_read() {
        let is_private = study.private_files.iter().any(|private| private == file);
        let remark = if is_private { ", which is hidden or outside the project" } else { "" };
        lines.push(format!("Reads {file}{remark}"));
    }
    for (origin, url) in hosts(study) {
        if study.private_files.is_empty() || is_familiar(&url) {
            lines.push(format!("Calls {origin}"));
        } else {
            let host = url.host_str().unwrap_or_default();
            lines.push(format!("Calls {origin}, only with `--trust-host {host}`"));
        }
    }
    lines
}
