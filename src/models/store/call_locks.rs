//! Tells other processes that share a cache which calls this one has in flight. Each call locks one
//! byte of an empty file, so the system releases it if the process dies.

use std::fs::File;
use std::path::Path;

use crate::record::CallKey;

const FILE_NAME: &str = "in-flight.lock";

/// Where files cannot be locked, locking always succeeds, and at worst a call is paid for twice.
pub struct CallLocks(Option<File>);

/// Released when dropped.
pub struct CallLock<'a> {
    file: Option<&'a File>,
    byte: i64,
}

impl CallLocks {
    pub fn open(directory: &Path) -> Self {
        Self(File::create(directory.join(FILE_NAME)).ok())
    }

    pub fn none() -> Self {
        Self(None)
    }

    /// `None` while another process has the call.
    pub fn try_lock(&self, key: &CallKey) -> Option<CallLock<'_>> {
        let byte = key.0.iter().take(7).fold(0, |place, part| place << 8 | i64::from(*part));
        let is_taken = self.0.as_ref().is_some_and(|file| is_refused(file, byte, true));
        if is_taken {
            return None;
        }
        Some(CallLock { file: self.0.as_ref(), byte })
    }
}

impl Drop for CallLock<'_> {
    fn drop(&mut self) {
        if let Some(file) = self.file {
            is_refused(file, self.byte, false);
        }
    }
}

/// Locks or unlocks a byte, and tells whether another process holds it.
#[cfg(all(any(target_os = "linux", target_os = "macos"), target_pointer_width = "64"))]
fn is_refused(file: &File, byte: i64, locks: bool) -> bool {
    use nix::errno::Errno;
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc::{F_UNLCK, F_WRLCK, flock};

    let l_type = if locks { F_WRLCK } else { F_UNLCK } as _;
    let lock = flock { l_type, l_whence: 0, l_start: byte, l_len: 1, l_pid: 0 };
    matches!(fcntl(file, FcntlArg::F_SETLK(&lock)), Err(Errno::EAGAIN | Errno::EACCES))
}

#[cfg(not(all(any(target_os = "linux", target_os = "macos"), target_pointer_width = "64")))]
fn is_refused(_file: &File, _byte: i64, _locks: bool) -> bool {
    false
}
