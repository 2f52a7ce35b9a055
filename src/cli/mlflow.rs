//! The options that copy a finished run to MLflow.

use reqwest::Url;

use super::console::Terminal;
use crate::integrations::mlflow;
use crate::run::Ended;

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
    pub fn log(&self, terminal: &Terminal, run: &Ended) {
        if let Some(url) = &self.mlflow {
            mlflow::log(url, self.mlflow_experiment.as_deref(), run, terminal);
        }
    }
}
