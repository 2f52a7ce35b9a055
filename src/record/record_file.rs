//! The two files that hold records. `records.jsonl.zst` is a series of Zstandard frames, each with
//! the JSON lines of a batch of results. `index.jsonl` has a line for each frame, with its place and
//! the outline of each result in it. A journal is the same pair of files, in any order.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Outline, Record, RecordedCall, damaged};
use crate::diagnostic::{Error, cannot};

pub const RECORDS: &str = "records.jsonl.zst";
pub const INDEX: &str = "index.jsonl";
/// For a batch as it ends. A higher level would slow a simulated run.
const FAST_LEVEL: i32 = -5;
/// For batches that are joined. A higher level gains little.
const JOINED_LEVEL: i32 = 3;
/// Reading one record takes its whole frame, so joining stops at this many results or bytes.
const JOINED_RESULTS: usize = 64;
const JOINED_BYTES: usize = 2 << 20;
/// How far back a prompt's quotation of a reply is found, as a power of two.
const WINDOW_LOG: u32 = 23;
/// A frame from a stranger may not expand beyond this.
const MAX_FRAME_BYTES: u64 = 4 << 30;

/// Some results, in order, ready to be written.
pub struct RecordBatch {
    pub outlines: Vec<Outline>,
    frame: Vec<u8>,
    outlines_json: Vec<u8>,
}

/// Where a batch lies in its file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FramePlace {
    pub offset: u64,
    pub bytes: u64,
}

#[derive(Deserialize)]
pub struct IndexLine {
    pub frame: FramePlace,
    pub results: Vec<Outline>,
}

/// Appends a value and a line break.
pub fn push_json_line(buffer: &mut Vec<u8>, value: &impl Serialize) {
    // Every key is text, and memory does not refuse a write. Most of a record is long texts, which
    // this crate escapes several times faster than `serde_json`.
    sonic_rs::to_writer(&mut *buffer, value).ok();
    buffer.push(b'\n');
}

impl RecordBatch {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        // The outlines are held both as values and as JSON.
        self.frame.len() + 2 * self.outlines_json.len()
    }
}

#[derive(Default)]
pub struct RecordBatchBuilder {
    lines: Vec<u8>,
    outlines: Vec<Outline>,
}

impl RecordBatchBuilder {
    pub fn add(&mut self, record: &Record) {
        let start = self.lines.len();
        push_json_line(&mut self.lines, record);
        let summary = summary_for_index(record, self.lines.len() - start);
        self.outlines.push(Outline { summary, ..Outline::of(record) });
    }

    /// Makes room for so many times what it holds.
    pub fn reserve_times(&mut self, times: usize) {
        self.lines.reserve(self.lines.len() * times);
    }

    pub fn finish(self) -> Result<RecordBatch, Error> {
        Ok(self
            .compressed(FAST_LEVEL)
            .map_err(|error| format!("cannot compress records: {error}"))?)
    }

    fn compressed(self, level: i32) -> io::Result<RecordBatch> {
        let frame = compress(&self.lines, level)?;
        let mut outlines_json = Vec::new();
        push_json_line(&mut outlines_json, &self.outlines);
        outlines_json.pop();
        Ok(RecordBatch { outlines: self.outlines, frame, outlines_json })
    }
}

/// `None` unless the record is long, and its summary only a small part of it.
fn summary_for_index(record: &Record, record_bytes: usize) -> Option<Box<Record>> {
    const LONG_RECORD_BYTES: usize = 16 << 10;
    const MAX_SUMMARY_BYTES: usize = 2 << 10;
    if record_bytes < LONG_RECORD_BYTES {
        return None;
    }
    let summary = record.summary();
    let mut line = Vec::new();
    push_json_line(&mut line, &summary);
    (line.len() <= MAX_SUMMARY_BYTES).then(|| Box::new(summary))
}

fn decompress(frame: &[u8]) -> io::Result<Vec<u8>> {
    /// The size that a frame states may be false, so no more than this is set aside on its word.
    const MAX_STATED_BYTES: u64 = 64 << 20;
    // In one go, it takes half the time that a stream does.
    if let Ok(Some(stated @ ..=MAX_STATED_BYTES)) = zstd::zstd_safe::get_frame_content_size(frame) {
        return zstd::bulk::decompress(frame, stated as usize);
    }
    let mut lines = Vec::new();
    zstd::Decoder::with_buffer(frame)?.take(MAX_FRAME_BYTES).read_to_end(&mut lines)?;
    Ok(lines)
}

fn compress(lines: &[u8], level: i32) -> io::Result<Vec<u8>> {
    thread_local! {
        // Setting a compressor up takes longer than compressing a small batch.
        static COMPRESSOR: std::cell::RefCell<zstd::bulk::Compressor<'static>> = Default::default();
    }
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(level)?;
        compressor.window_log(WINDOW_LOG)?;
        compressor.include_checksum(true)?;
        let mut frame = compressor.compress(lines)?;
        frame.shrink_to_fit();
        Ok(frame)
    })
}

pub struct RecordWriter<W> {
    records: W,
    index: W,
    offset: u64,
    /// Single results that wait to be joined.
    waiting: RecordBatchBuilder,
}

impl<W: Write> RecordWriter<W> {
    pub fn new(records: W, index: W) -> Self {
        Self { records, index, offset: 0, waiting: RecordBatchBuilder::default() }
    }

    /// The frame comes first, so that a reader of a journal finds what its index names.
    pub fn add(&mut self, batch: &RecordBatch) -> io::Result<FramePlace> {
        let frame = FramePlace { offset: self.offset, bytes: batch.frame.len() as u64 };
        self.records.write_all(&batch.frame)?;
        self.offset += frame.bytes;
        let mut line = format!("{{\"frame\":{},\"results\":", json!(frame)).into_bytes();
        line.extend(&batch.outlines_json);
        line.extend(b"}\n");
        self.index.write_all(&line)?;
        Ok(frame)
    }

    /// As [`Self::add`], but single results, as a real model's are, share a frame. Alone they
    /// compress badly.
    pub fn add_joining(&mut self, batch: &RecordBatch) -> io::Result<()> {
        if batch.outlines.len() > 1 {
            self.write_waiting()?;
            return self.add(batch).map(drop);
        }
        zstd::stream::copy_decode(&batch.frame[..], &mut self.waiting.lines)?;
        self.waiting.outlines.extend_from_slice(&batch.outlines);
        if self.waiting.outlines.len() >= JOINED_RESULTS || self.waiting.lines.len() >= JOINED_BYTES
        {
            self.write_waiting()?;
        }
        Ok(())
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        if waiting.outlines.is_empty() {
            Ok(())
        } else {
            self.add(&waiting.compressed(JOINED_LEVEL)?).map(drop)
        }
    }

    /// The records' file and the index's.
    pub fn into_files(mut self) -> io::Result<(W, W)> {
        self.write_waiting()?;
        Ok((self.records, self.index))
    }
}

/// A file of records that stays readable although a running process replaces or removes it.
pub struct RecordReader {
    pub path: PathBuf,
    file: Mutex<File>,
}

impl RecordReader {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self::of(File::open(path).map_err(cannot("read", path))?, path))
    }

    /// `path` is for messages.
    pub fn of(file: File, path: &Path) -> Self {
        Self { path: path.into(), file: Mutex::new(file) }
    }

    /// The JSON lines of one batch.
    pub fn frame(&self, place: FramePlace) -> Result<Vec<u8>, Error> {
        let read = || {
            let mut compressed = Vec::new();
            let mut file = self.file.lock();
            file.seek(SeekFrom::Start(place.offset))?;
            Read::by_ref(&mut *file).take(place.bytes).read_to_end(&mut compressed)?;
            drop(file);
            decompress(&compressed)
        };
        read().map_err(|error| damaged(&self.path, error))
    }
}

/// A journal's index may end within a line, which is then left out.
pub fn read_index(path: &Path, bytes: &[u8]) -> Result<Vec<IndexLine>, Error> {
    use rayon::prelude::*;
    let lines: Vec<_> =
        bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")).collect();
    let parse = |(index, line): (usize, &[u8])| {
        serde_json::from_slice(line)
            .map_err(|error| damaged(path, format!("in line {}, {error}", index + 1)))
    };
    lines.into_par_iter().enumerate().map(parse).collect()
}

/// Every call in a file of records, as far as the file can be read. It needs no index, so that
/// what was paid for can be had from a run that was killed or is damaged.
pub fn salvage_calls(path: &Path) -> impl Iterator<Item = RecordedCall> + use<> {
    #[derive(Deserialize)]
    struct CallsOnly {
        #[serde(default)]
        calls: Vec<RecordedCall>,
        #[serde(default)]
        messages: Vec<CallsOnly>,
        #[serde(default)]
        rewrites: Vec<CallsOnly>,
        #[serde(default)]
        side_calls: Vec<CallsOnly>,
    }

    fn flattened(holder: CallsOnly) -> Vec<RecordedCall> {
        let parts = [holder.messages, holder.rewrites, holder.side_calls];
        let inner = parts.into_iter().flatten().flat_map(flattened);
        holder.calls.into_iter().chain(inner).collect()
    }
    let decoder = File::open(path).and_then(zstd::Decoder::new).into_iter();
    let lines = decoder.flat_map(|decoder| BufReader::new(decoder).lines().map_while(Result::ok));
    lines.map_while(|line| serde_json::from_str(&line).ok()).flat_map(flattened)
}
