//! What a cache holds for each model, and removing it.

use serde::Serialize;

use super::{Cache, StoreError};

/// The name by which a reply's model was asked for. A reply that does not record it goes by the
/// name in its response.
const MODEL: &str = "coalesce(reply ->> '$.origin.model', reply ->> '$.served.model')";

/// The replies of one model on one server.
#[derive(Serialize)]
pub struct CachedModel {
    pub model: Option<String>,
    /// Its `id`, or else its host.
    pub server: Option<String>,
    pub replies: u64,
    pub bytes: u64,
}

impl Cache {
    pub fn models(&self) -> Result<Vec<CachedModel>, StoreError> {
        let select = format!(
            "SELECT {MODEL}, reply ->> '$.origin.server', count(*), sum(octet_length(reply))
             FROM replies GROUP BY 1, 2 ORDER BY 1, 2"
        );
        self.with(|connection| {
            let mut select = connection.prepare(&select)?;
            let rows = select.query_map([], |row| {
                Ok(CachedModel {
                    model: row.get(0)?,
                    server: row.get(1)?,
                    replies: row.get::<_, i64>(2)?.unsigned_abs(),
                    bytes: row.get::<_, i64>(3)?.unsigned_abs(),
                })
            })?;
            rows.collect()
        })
    }

    /// Removes the replies of one model, or all, and gives their number. Pending batches stay, since
    /// they have been paid for and not yet collected.
    pub fn clear(&self, model: Option<&str>) -> Result<usize, StoreError> {
        self.check_writable()?;
        let removed = self.with(|connection| match model {
            Some(model) => {
                connection.execute(&format!("DELETE FROM replies WHERE {MODEL} = ?"), [model])
            }
            None => connection.execute("DELETE FROM replies", []),
        })?;
        if removed > 0 {
            self.with(|connection| connection.execute_batch("VACUUM"))?;
        }
        Ok(removed)
    }
}
