//! Why a fit could not be worked out. It never goes on without a result, since the tasks that fail are
//! seldom typical, and the value would then change when the run is resumed.

use crate::diagnostic::{Error, ExitStatus, Span};
use crate::language::plan::Study;
use crate::language::value::Name;
use crate::models::AskError;
use crate::models::broker::CallError;

pub struct FitStop {
    pub fit: Name,
    pub span: Span,
    /// As in "trial 2, on task `q1`". `None` outside its trials.
    pub place: Option<String>,
    pub error: AskError,
}

impl FitStop {
    pub fn into_error(self, study: &Study) -> Error {
        let Self { fit, span, place, error } = self;
        let place = place.map(|place| format!(" in {place}")).unwrap_or_default();
        match error {
            AskError::Fault(fault) => {
                let fault = fault.related(span, format!("while this was fitted{place}"));
                Error::in_program(&study.program.sources, vec![fault])
            }
            AskError::Unscripted(cause) => {
                Error::wrong(format!("the fit `{fit}` failed{place}: {cause}"))
                    .help("add the missing lines to the script")
            }
            AskError::Call(CallError::Failed(cause)) => Error::new(
                ExitStatus::Incomplete,
                format!("the fit `{fit}` failed{place}: {cause}"),
            )
            .help(
                "run it again to retry; if the cause is not temporary, fix it or take the \
                         task out of the fit's data",
            ),
            AskError::Call(CallError::Budget(_)) => {
                let message = format!("the budget was reached before the fit `{fit}` was done");
                Error::new(ExitStatus::Incomplete, message)
                    .help("raise the `budget` and run the same command to finish")
            }
            AskError::Call(CallError::Offline) | AskError::Missing(_) => {
                Error::wrong(format!("the fit `{fit}` needs a reply that is not in the cache"))
                    .help("first run `cider fit` on this file, with the same `--set` and `--cache`")
            }
            AskError::Call(fatal) => fatal.into(),
        }
    }
}
