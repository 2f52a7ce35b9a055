//! The running copies of each program. A copy serves one request at a time.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::language::value::ExternalProgram;

pub struct ProgramPools<T>(Mutex<Vec<Arc<ProgramPool<T>>>>);

struct ProgramPool<T> {
    program: ExternalProgram,
    permits: Arc<Semaphore>,
    idle: Mutex<Vec<T>>,
}

/// The right to use one copy. The copy in `idle` goes back to the pool; one that failed is dropped.
pub struct Lease<T> {
    pub idle: Option<T>,
    pool: Arc<ProgramPool<T>>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl<T> Default for ProgramPools<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> ProgramPools<T> {
    pub async fn lease(&self, program: &ExternalProgram) -> Lease<T> {
        let pool = self.pool(program);
        let permit = pool.permits.clone().acquire_owned().await.ok();
        let idle = pool.idle.lock().pop();
        Lease { idle, pool, _permit: permit }
    }

    fn pool(&self, program: &ExternalProgram) -> Arc<ProgramPool<T>> {
        let mut pools = self.0.lock();
        if let Some(known) = pools.iter().find(|pool| pool.program == *program) {
            return known.clone();
        }
        let permits = Arc::new(Semaphore::new(program.concurrency));
        let pool =
            Arc::new(ProgramPool { program: program.clone(), permits, idle: Mutex::default() });
        pools.push(pool.clone());
        pool
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        self.pool.idle.lock().extend(self.idle.take());
    }
}
