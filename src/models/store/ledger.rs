//! What a run directory has paid for, over all its resumes. A call is entered at its worst cost
//! before it is sent, and corrected after, so no way of ending the process can hide it.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::StoreError;

const WHAT: &str = "ledger";
const FILE_NAME: &str = "ledger.jsonl";
const VERSION: u32 = 2;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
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
    Amount(Amount),
}

/// The amounts of all lines add up to what was spent.
#[derive(Default, Serialize, Deserialize)]
struct Amount {
    /// Names a call or a batch that is about to be sent. The amount is its worst cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    enters: Option<String>,
    /// Names one that has ended. The amount is its real cost less what was entered.
    #[serde(skip_serializing_if = "Option::is_none")]
    settles: Option<String>,
    calls: i64,
    tokens: i64,
    usd: f64,
}

impl Amount {
    fn of(cost: Spend) -> Self {
        Self::between(Spend::default(), cost)
    }

    fn between(before: Spend, after: Spend) -> Self {
        let signed = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
        Self {
            calls: signed(after.calls) - signed(before.calls),
            tokens: signed(after.tokens) - signed(before.tokens),
            usd: after.usd - before.usd,
            ..Self::default()
        }
    }

    fn added_to(&self, total: Spend) -> Spend {
        Spend {
            calls: total.calls.saturating_add_signed(self.calls),
            tokens: total.tokens.saturating_add_signed(self.tokens),
            usd: (total.usd + self.usd).max(0.0),
        }
    }

    fn is_refund(&self) -> bool {
        self.calls < 0 || self.tokens < 0 || self.usd < 0.0
    }
}

/// A call or a batch that has been entered. Unless it is settled, it counts at its worst cost.
pub struct LedgerEntry {
    name: String,
    pub worst: Spend,
}

/// An append-only file.
pub struct Ledger {
    file: Option<(File, PathBuf)>,
    earlier: Spend,
    /// What earlier processes entered and never settled, by name.
    unsettled: Mutex<HashMap<String, Spend>>,
    damaged_line: Option<usize>,
}

impl Ledger {
    /// For calls that belong to no run directory.
    pub fn in_memory() -> Self {
        Self {
            file: None,
            earlier: Spend::default(),
            unsettled: Mutex::default(),
            damaged_line: None,
        }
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
        // A later header replaces an earlier one, so a file of version 1 is simply continued.
        if totals.version != Some(VERSION) {
            let header = format!("{{\"ledger_version\":{VERSION}}}\n");
            (&file).write_all(header.as_bytes()).map_err(failed)?;
        }
        Ok(Self {
            file: Some((file, path)),
            earlier: totals.spent,
            unsettled: Mutex::new(totals.unsettled),
            damaged_line: totals.damaged_line,
        })
    }

    /// Whether the ledger of a run directory holds more than its header.
    pub fn has_entries(run_directory: &Path) -> bool {
        let file = File::open(run_directory.join(FILE_NAME));
        file.is_ok_and(|file| BufReader::new(file).lines().nth(1).is_some())
    }

    /// `None` if the directory's ledger has no entry.
    pub fn spent_in(run_directory: &Path) -> Result<Option<Spend>, StoreError> {
        if !Self::has_entries(run_directory) {
            return Ok(None);
        }
        Ok(Some(Self::open(run_directory)?.earlier))
    }

    /// For a ledger whose total has gone into another.
    pub fn remove(run_directory: &Path) -> Result<(), StoreError> {
        let path = run_directory.join(FILE_NAME);
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unusable(&path, &error)),
            _ => Ok(()),
        }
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

    /// To be called before anything is sent.
    pub fn enter(&self, name: String, worst: Spend) -> Result<LedgerEntry, StoreError> {
        self.append(&Amount { enters: Some(name.clone()), ..Amount::of(worst) })?;
        Ok(LedgerEntry { name, worst })
    }

    pub fn settle(&self, entry: LedgerEntry, cost: Spend) -> Result<(), StoreError> {
        self.append(&Amount { settles: Some(entry.name), ..Amount::between(entry.worst, cost) })
    }

    /// An entry that an earlier process left open, for this one to settle.
    pub fn take_unsettled(&self, name: &str) -> Option<LedgerEntry> {
        let (name, worst) = self.unsettled.lock().remove_entry(name)?;
        Some(LedgerEntry { name, worst })
    }

    /// Adds a cost that has no entry of its own, such as that of one reply of a batch.
    pub fn record(&self, cost: Spend) -> Result<(), StoreError> {
        self.append(&Amount::of(cost))
    }

    fn append(&self, amount: &Amount) -> Result<(), StoreError> {
        let Some((file, path)) = &self.file else { return Ok(()) };
        // One write per line, so that threads never interleave.
        let line = format!("{}\n", serde_json::json!(amount));
        (&*file).write_all(line.as_bytes()).map_err(|error| unusable(path, &error))
    }
}

/// The lines read so far.
#[derive(Default)]
struct LedgerTotals {
    lines: usize,
    version: Option<u32>,
    spent: Spend,
    unsettled: HashMap<String, Spend>,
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
            Ok(LedgerLine::Amount(amount)) if amount.settles.is_some() => {
                self.spent = amount.added_to(self.spent);
                self.unsettled.remove(&amount.settles.unwrap_or_default());
            }
            Ok(LedgerLine::Amount(amount)) if !amount.is_refund() => {
                let cost = amount.added_to(Spend::default());
                self.spent = self.spent.plus(cost);
                match amount.enters {
                    Some(name) => drop(self.unsettled.insert(name, cost)),
                    None => self.most_expensive = self.most_expensive.max(cost),
                }
            }
            // A kill or a full disk can cut one line short. If that was a cost with no entry, it
            // was paid, so it counts as much as the most expensive such cost before it.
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
