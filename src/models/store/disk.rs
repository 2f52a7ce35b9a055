//! The user's own files.

use std::collections::HashMap;
use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::diagnostic::{Loader, ProgramCode, Stream};
use crate::models::programs::source_files;
use crate::stats::hex;

/// A larger data file is streamed, and is not among [`Disk::files`].
const MAX_HELD_BYTES: u64 = 4 << 20;

const SETTINGS_EXTENSIONS: [&str; 6] = ["json", "yaml", "yml", "toml", "ini", "cfg"];

/// Reads each file once, so that every stage of a command sees the same bytes.
#[derive(Default)]
pub struct Disk {
    read: Mutex<HashMap<String, Arc<[u8]>>>,
}

impl Disk {
    /// Each file that was read, by the path that named it.
    pub fn files(self) -> HashMap<String, Arc<[u8]>> {
        self.read.into_inner()
    }
}

impl Loader for Disk {
    fn open(&self, path: &str) -> Result<Box<dyn Stream>, String> {
        if fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > MAX_HELD_BYTES) {
            return Ok(Box::new(fs::File::open(path).map_err(|error| error.kind().to_string())?));
        }
        Ok(Box::new(io::Cursor::new(self.read(path)?)))
    }

    fn digest(&self, path: &str, source: &str) -> Option<String> {
        let file = fs::canonicalize(path).ok().filter(|file| file.is_file())?;
        let roots =
            [fs::canonicalize(source).ok()?.parent()?.to_owned(), fs::canonicalize(".").ok()?];
        let within = roots.iter().find_map(|root| file.strip_prefix(root).ok())?;
        // A run keeps a copy of each such file, so hidden ones such as `.env` and `.venv` are left
        // out.
        if within.iter().any(|part| part.as_encoded_bytes().starts_with(b".")) {
            return None;
        }
        sha256(self.open(path).ok()?)
    }

    fn code(&self, words: &[String], source: &str, _key: &str) -> ProgramCode {
        let found = source_files(words, source);
        let mut code = ProgramCode { is_known: found.are_all, ..ProgramCode::default() };
        let mut paths = found.paths;
        for path in found.other_paths.into_iter().filter(|path| self.digest(path, source).is_none())
        {
            // Anything else may be large, or be the program's own output.
            let extension = Path::new(&path).extension().unwrap_or_default();
            if SETTINGS_EXTENSIONS.iter().any(|known| extension == *known) {
                paths.push(path);
            } else {
                code.is_known = false;
            }
        }
        for path in paths {
            // A file that is not the project's own counts too, but the run keeps no copy of it.
            let digest = self.digest(&path, source).or_else(|| sha256(fs::File::open(&path).ok()?));
            code.is_known &= digest.is_some();
            code.digests.extend(digest.clone());
            code.files.extend(digest.map(|digest| (path, digest)));
        }
        code
    }

    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        let mut read = self.read.lock();
        if let Some(bytes) = read.get(path) {
            return Ok(bytes.clone());
        }
        let cause = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => "there is no such file".to_owned(),
            kind => kind.to_string(),
        };
        if fs::metadata(path).map_err(cause)?.is_dir() {
            return Err(format!(
                "it is a folder, not a regular file; name the files in it, or join data files with `cider data import {}/*.json --out FILE`",
                path.trim_end_matches('/')
            ));
        }
        // A device or a pipe might never end.
        if !fs::metadata(path).map_err(cause)?.is_file() {
            return Err("it is not a regular file".into());
        }
        let bytes: Arc<[u8]> = fs::read(path).map_err(cause)?.into();
        read.insert(path.into(), bytes.clone());
        Ok(bytes)
    }
}

fn sha256(content: impl io::Read) -> Option<String> {
    let mut content = io::BufReader::new(content);
    let mut hasher = Sha256::new();
    loop {
        let piece = content.fill_buf().ok()?;
        let length = piece.len();
        if length == 0 {
            return Some(hex(&hasher.finalize()));
        }
        hasher.update(piece);
        content.consume(length);
    }
}
