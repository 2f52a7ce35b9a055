//! Tells other processes that share a cache which calls this one has in flight. A claim is a locked
//! file, so the system withdraws it when its process dies.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use super::Cache;
use crate::model::CallKey;

const FOLDER: &str = "in-flight";

/// Withdrawn when dropped.
pub struct Claim(Option<(File, PathBuf)>);

impl Cache {
    /// `None` while another process has the call. Where files cannot be locked, every claim holds,
    /// and the worst that happens is a call paid for twice.
    pub fn claim(&self, key: &CallKey) -> Option<Claim> {
        let folder = self.path.with_file_name(FOLDER);
        let path = folder.join(key.to_string());
        let Ok(file) = fs::create_dir_all(folder).and_then(|()| File::create(&path)) else {
            return Some(Claim(None));
        };
        (!matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
            .then(|| Claim(Some((file, path))))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.iter().for_each(|(_, path)| drop(fs::remove_file(path)));
    }
}
