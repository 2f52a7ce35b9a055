//! What a run directory has paid for, over all its resumes.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::StoreError;

const WHAT: &str = "ledger";
const FILE_NAME: &str = "ledger.jsonl";
const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub calls: u64,
    pub tokens: u64,
    pub usd: f64,
}

impl Spend {
    pub fn plus(self, other: Self) -> Self {
        Self {
            calls: self.calls.saturating_add(other.calls),
            tokens: self.tokens.saturating_add(other.tokens),
            usd: self.usd + other.usd,
        }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            calls: self.calls.max(other.calls),
            tokens: self.tokens.max(other.tokens),
            usd: self.usd.max(other.usd),
        }
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            calls: self.calls.saturating_sub(other.calls),
            tokens: self.tokens.saturating_sub(other.tokens),
            usd: (self.usd - other.usd).max(0.0),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum LedgerLine {
    Header { ledger_version: u32 },
    Entry(Spend),
}

/// An append-only file with a line per paid call.
pub struct Ledger {
    file: Option<(File, PathBuf)>,
    earlier: Spend,
    damaged_line: Option<usize>,
}

impl Ledger {
    /// For calls that belong to no run directory.
    pub fn in_memory() -> Self {
        Self { file: None, earlier: Spend::default(), damaged_line: None }
    }

    pub fn open(run_directory: &Path) -> Result<Self, StoreError> {
        let path = run_directory.join(FILE_NAME);
        let failed = |error| unusable(&path, &error);
        std::fs::create_dir_all(run_directory).map_err(failed)?;
        let mut options = OpenOptions::new();
        let file = options.read(true).append(true).create(true).open(&path).map_err(failed)?;
        let mut reader = BufReader::new(&file);
        let mut totals = LedgerTotals::default();
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line).map_err(failed)? > 0 {
            totals.add(line.trim_ascii());
            if let Some(found) = totals.version.filter(|found| *found > VERSION) {
                return Err(StoreError::Newer { what: WHAT, path, found, known: VERSION });
            }
            if !line.ends_with(b"\n") {
                (&file).write_all(b"\n").map_err(failed)?;
            }
            line.clear();
        }
        if totals.version.is_none() {
            let header = format!("{{\"ledger_version\":{VERSION}}}\n");
            (&file).write_all(header.as_bytes()).map_err(failed)?;
        }
        Ok(Self {
            file: Some((file, path)),
            earlier: totals.spent,
            damaged_line: totals.damaged_line,
        })
    }

    /// Whether the ledger of a run directory holds more than its header.
    pub fn has_entries(run_directory: &Path) -> bool {
        let file = File::open(run_directory.join(FILE_NAME));
        file.is_ok_and(|file| BufReader::new(file).lines().nth(1).is_some())
    }

    /// Fails if [`Self::earlier`] may be too low to hold a budget against.
    pub fn check_whole(&self) -> Result<(), StoreError> {
        match (&self.file, self.damaged_line) {
            (Some((_, path)), Some(line)) => {
                Err(StoreError::Unaccounted { path: path.clone(), line })
            }
            _ => Ok(()),
        }
    }

    /// What had been spent when the ledger was opened.
    pub fn earlier(&self) -> Spend {
        self.earlier
    }

    pub fn record(&self, spend: Spend) -> Result<(), StoreError> {
        let Some((file, path)) = &self.file else { return Ok(()) };
        // One write per line, so that threads never interleave.
        let line = format!("{}\n", serde_json::json!(spend));
        (&*file).write_all(line.as_bytes()).map_err(|error| unusable(path, &error))
    }
}

/// The lines read so far.
#[derive(Default)]
struct LedgerTotals {
    lines: usize,
    version: Option<u32>,
    spent: Spend,
    most_expensive: Spend,
    follows_cut_line: bool,
    damaged_line: Option<usize>,
}

impl LedgerTotals {
    fn add(&mut self, line: &[u8]) {
        self.lines += 1;
        let follows_cut_line = std::mem::take(&mut self.follows_cut_line);
        match serde_json::from_slice(line) {
            _ if line.is_empty() => {}
            Ok(LedgerLine::Header { ledger_version }) => self.version = Some(ledger_version),
            Ok(LedgerLine::Entry(spend)) if spend.usd >= 0.0 => {
                self.spent = self.spent.plus(spend);
                self.most_expensive = self.most_expensive.max(spend);
            }
            // A kill or a full disk can cut one line short. Its call was paid for, so it counts as
            // much as the most expensive call before it.
            Err(error) if error.is_eof() && !follows_cut_line => {
                self.spent = self.spent.plus(Spend { calls: 1, ..self.most_expensive });
                self.follows_cut_line = true;
            }
            _ => self.damaged_line = self.damaged_line.or(Some(self.lines)),
        }
    }
}

fn unusable(path: &Path, error: &io::Error) -> StoreError {
    StoreError::Unusable { what: WHAT, path: path.into(), reason: error.to_string() }
}
