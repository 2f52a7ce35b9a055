//! The secret that a client of `view` or `serve` must show.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use axum::extract::Request;

use crate::diagnostic::{Error, cannot};
use crate::stats::{Key, hex};

const RANDOM_BYTES: usize = 16;

/// Has no `Debug`, so that it cannot be printed by chance.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    pub fn random() -> Result<Self, Error> {
        let mut bytes = [0; RANDOM_BYTES];
        getrandom::fill(&mut bytes).map_err(|error| format!("cannot draw a token: {error}"))?;
        Ok(Self(hex(&bytes)))
    }

    /// The user's own token for the viewer, which is drawn once so that links outlive a restart.
    pub fn of_viewer() -> Result<Self, Error> {
        let folder = state_folder().ok_or_else(|| Error::wrong("there is no home directory"))?;
        let path = folder.join("viewer-token");
        if !path.exists() {
            Self::random()?.store(&folder, &path).map_err(cannot("write", &path))?;
        }
        let text = fs::read_to_string(&path).map_err(cannot("read", &path))?;
        let text = text.trim();
        if text.len() < RANDOM_BYTES || !text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(Error::wrong(format!("{} holds no token", path.display())));
        }
        Ok(Self::new(text))
    }

    fn store(&self, folder: &Path, path: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        // Only its owner can read a temporary file.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.0.as_bytes())?;
        match file.persist_noclobber(path) {
            // Another viewer may have stored its own meanwhile.
            Err(refused) if !path.exists() => Err(refused.error),
            _ => Ok(()),
        }
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Comparing digests keeps the time that it takes from revealing the token.
    pub fn is(&self, offered: &str) -> bool {
        let digest = |text| Key::new("token").text(text).digest();
        digest(offered) == digest(&self.0)
    }

    /// Whether the request's path starts with the token, which is then removed from it.
    pub fn take_from_path(&self, request: &mut Request) -> bool {
        let uri = request.uri();
        let path = uri.path().trim_start_matches('/');
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        match format!("/{}{query}", rest.trim_start_matches('/')).parse() {
            Ok(shortened) if self.is(first) => {
                *request.uri_mut() = shortened;
                true
            }
            _ => false,
        }
    }
}

fn state_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let usual = || Some(std::env::home_dir()?.join(".local/state"));
    Some(named.filter(|folder| folder.is_absolute()).or_else(usual)?.join("cider"))
}
