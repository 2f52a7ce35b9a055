//! The library's one door: a method used as if it were a model.

use std::path::Path;
use std::sync::Arc;

use tokio::runtime::Runtime;

use crate::diagnostic::Error;
use crate::models::DEFAULT_CACHE;
use crate::models::broker::{Broker, Budget, Settings};
use crate::models::store::Disk;
use crate::run::{Completion, ExperimentSource, Query, Responder};

/// The methods of a `.cider` file, ready to answer questions.
///
/// Keys come from the environment or `.env`. Nothing is cached, and the experiment's `budget`
/// limits each question. One value may serve many threads at once.
///
/// ```
/// let council = cider::Deliberator::load("experiments/council.cider")?.method("council")?;
/// let reply = council.complete("How many legs has a spider?")?;
/// println!("{} ({:.0}% sure, {} calls)", reply.text(), 100.0 * reply.confidence, reply.cost.calls);
/// # assert!(reply.simulated && reply.answer.is_some() && reply.cost.calls == 9);
/// # Ok::<(), cider::Error>(())
/// ```
pub struct Deliberator {
    responder: Arc<Responder>,
    method: usize,
    /// Its own threads, so that it works inside any executor and outside all. `None` once dropped.
    runtime: Option<Runtime>,
}

/// What went wrong, in the words that the command line would use.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct DeliberatorError(String);

fn error(cause: impl ToString) -> DeliberatorError {
    DeliberatorError(cause.to_string())
}

impl Deliberator {
    /// Loads a file's only experiment, or the one named `main`, and takes its first method. Its
    /// data is not read, and a swept `param` keeps its default.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, DeliberatorError> {
        let source = ExperimentSource {
            file: path.as_ref().to_string_lossy().into(),
            ..ExperimentSource::default()
        };
        let study = source.methods(&Disk::default(), Path::new(DEFAULT_CACHE)).map_err(error)?;
        let broker = Broker::new(Settings::online(&study));
        let responder = Responder::new(study, broker, Budget::default());
        let responder = responder.map_err(Error::from).map_err(error)?;
        let runtime = Runtime::new().map_err(error)?;
        Ok(Self { responder: Arc::new(responder), method: 0, runtime: Some(runtime) })
    }

    /// Takes another method, by its name in the experiment.
    pub fn method(mut self, name: &str) -> Result<Self, DeliberatorError> {
        self.method = self.responder.find(name).map_err(error)?;
        Ok(self)
    }

    /// Runs the method on a question, and blocks until it has decided.
    pub fn complete(&self, prompt: &str) -> Result<Completion, DeliberatorError> {
        let (sender, receiver) = std::sync::mpsc::channel();
        self.start(prompt, move |reply| drop(sender.send(reply)));
        receiver.recv().map_err(error)?
    }

    /// As [`Self::complete`], for any executor.
    pub async fn complete_async(&self, prompt: &str) -> Result<Completion, DeliberatorError> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        self.start(prompt, move |reply| drop(sender.send(reply)));
        receiver.await.map_err(error)?
    }

    fn start(
        &self,
        prompt: &str,
        deliver: impl FnOnce(Result<Completion, DeliberatorError>) + Send + 'static,
    ) {
        let responder = self.responder.clone();
        let method = self.method;
        let query = Query { question: prompt.into(), ..Query::default() };
        if let Some(runtime) = &self.runtime {
            runtime.spawn(async move {
                deliver(responder.complete(method, query).await.map_err(error))
            });
        }
    }
}

impl Drop for Deliberator {
    /// A runtime's own drop would panic inside another one.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
