//! The options that copy a finished run to MLflow.

use reqwest::Url;

use super::console::Terminal;
use crate::integrations::mlflow;
use crate::integrations::mlflow::LoggedRun;
use crate::run::EndedRun;

#[derive(clap::Args)]
pub struct Tracking {
    /// Also log parameters, metrics and artifacts to this MLflow server
    #[arg(long, value_name = "URL", value_parser = http_address)]
    mlflow: Option<Url>,
    /// MLflow's experiment [default: $MLFLOW_EXPERIMENT_NAME, or cider/<experiment>]
    #[arg(long, value_name = "NAME", requires = "mlflow")]
    mlflow_experiment: Option<String>,
}

fn http_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it in full, as in `http://127.0.0.1:5000`".into())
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
