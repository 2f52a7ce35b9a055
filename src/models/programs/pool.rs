//! The running copies of each program. A copy serves one request at a time.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::language::value::ExternalProgram;

pub struct Pools<T>(Mutex<Vec<Arc<Pool<T>>>>);

struct Pool<T> {
    program: ExternalProgram,
    seats: Arc<Semaphore>,
    idle: Mutex<Vec<T>>,
}

/// The right to use one copy. The copy in `idle` goes back to the pool; one that failed is dropped.
pub struct Seat<T> {
    pub idle: Option<T>,
    pool: Arc<Pool<T>>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl<T> Default for Pools<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pools<T> {
    pub async fn seat(&self, program: &ExternalProgram) -> Seat<T> {
        let pool = self.pool(program);
        let permit = pool.seats.clone().acquire_owned().await.ok();
        let idle = pool.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Seat { idle, pool, _permit: permit }
    }

    fn pool(&self, program: &ExternalProgram) -> Arc<Pool<T>> {
        let mut pools = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = pools.iter().find(|pool| pool.program == *program) {
            return known.clone();
        }
        let seats = Arc::new(Semaphore::new(program.concurrency));
        let pool = Arc::new(Pool { program: program.clone(), seats, idle: Mutex::default() });
        pools.push(pool.clone());
        pool
    }
}

impl<T> Drop for Seat<T> {
    fn drop(&mut self) {
        self.pool.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.idle.take());
    }
}
