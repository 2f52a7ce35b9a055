//! The records of a run that is under way, as they end. Each attempt at a run starts another journal.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::{FramePlace, INDEX, RECORDS, Record, RecordBatch, RecordReader, RecordWriter, damaged};
use crate::diagnostic::{Error, cannot};

pub struct Journal {
    folder: PathBuf,
    writer: Mutex<RecordWriter<File>>,
    reader: RecordReader,
}

/// The two files of one attempt's journal.
pub struct JournalFiles {
    pub records: PathBuf,
    pub index: PathBuf,
}

impl JournalFiles {
    fn of_attempt(folder: &Path, attempt: usize) -> Self {
        Self {
            records: folder.join(format!("journal-{attempt}-{RECORDS}")),
            index: folder.join(format!("journal-{attempt}-{INDEX}")),
        }
    }

    /// Those in the folder of a run under way, the oldest first.
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let candidates = (1..).map(|attempt| Self::of_attempt(folder, attempt));
        candidates.take_while(|files| files.records.exists()).collect()
    }
}

impl Journal {
    pub fn start(folder: &Path) -> Result<Self, Error> {
        let files = JournalFiles::of_attempt(folder, JournalFiles::all_in(folder).len() + 1);
        let records = File::create(&files.records).map_err(cannot("write to", folder))?;
        let index = File::create(&files.index).map_err(cannot("write to", folder))?;
        Ok(Self {
            folder: folder.into(),
            writer: Mutex::new(RecordWriter::new(records, index)),
            reader: RecordReader::open(&files.records)?,
        })
    }

    /// Nothing is buffered, so that a kill loses no result that has ended.
    pub fn add(&self, batch: &RecordBatch) -> Result<FramePlace, Error> {
        let mut writer = self.writer.lock();
        writer.add(batch).map_err(cannot("write to", &self.folder))
    }

    /// The records of a batch that it was given.
    pub fn read(&self, place: FramePlace) -> Result<Vec<Record>, Error> {
        let lines = self.reader.frame(place)?;
        let records = serde_json::Deserializer::from_slice(&lines).into_iter();
        records.collect::<Result<_, _>>().map_err(|error| damaged(&self.reader.path, error))
    }

    /// Makes the earlier attempts' results invisible, and keeps their replies.
    pub fn hide_earlier_attempts(folder: &Path) {
        for files in JournalFiles::all_in(folder) {
            fs::remove_file(files.index).ok();
        }
    }
}
