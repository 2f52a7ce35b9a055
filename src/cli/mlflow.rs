//! The options that copy a finished run to MLflow.

use std::ffi::OsStr;

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use reqwest::Url;

use super::console::Terminal;
use crate::integrations::mlflow;
use crate::integrations::mlflow::LoggedRun;
use crate::record::credentials::is_credential_parameter;
use crate::run::EndedRun;

#[derive(clap::Args)]
pub struct Tracking {
    /// Also log parameters, metrics and artifacts to this MLflow server
    #[arg(long, value_name = "URL", value_parser = TrackerAddress)]
    mlflow: Option<Url>,
    /// MLflow's experiment [default: $MLFLOW_EXPERIMENT_NAME, or cider/<experiment>]
    #[arg(long, value_name = "NAME", requires = "mlflow")]
    mlflow_experiment: Option<String>,
}

/// A plain function would not do: clap quotes the value in its errors, and this one may hold a password.
#[derive(Clone)]
struct TrackerAddress;

impl TypedValueParser for TrackerAddress {
    type Value = Url;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Url, clap::Error> {
        http_address(&text.to_string_lossy())
            .map_err(|cause| command.clone().error(ErrorKind::InvalidValue, cause))
    }
}

fn http_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url =
        url.ok_or("`--mlflow` takes a URL; write it in full, as in `http://127.0.0.1:5000`")?;
    let has_user = !url.username().is_empty() || url.password().is_some();
    if has_user || url.query_pairs().any(|(name, _)| is_credential_parameter(&name)) {
        return Err("the URL of `--mlflow` holds a credential; set MLFLOW_TRACKING_TOKEN, or \
            MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD");
    }
    Ok(url)
}

impl Tracking {
    pub fn log(&self, run: &LoggedRun, terminal: &Terminal) {
        if let Some(url) = &self.mlflow {
            mlflow::log(url, self.mlflow_experiment.as_deref(), run, terminal);
        }
    }

    pub fn log_ended(&self, ended: &EndedRun, terminal: &Terminal) {
        let EndedRun { directory, manifest, staged, .. } = ended;
        self.log(
            &LoggedRun {
                directory,
                manifest,
                input: ended.report_input(),
                report_files: &staged.report_files,
            },
            terminal,
        );
    }
}
