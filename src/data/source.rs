//! A file's bytes, and its text a piece at a time, so that memory use depends on the size of a row
//! and not of the file.

use std::io::{self, Read, SeekFrom};
use std::sync::Arc;

use encoding_rs::{Decoder, DecoderResult};
use parking_lot::Mutex;

use super::text::{line_breaks, not_text};
use crate::diagnostic::{ErrorMessage, Stream};

const PIECE_BYTES: usize = 64 << 10;
pub const MAX_ROW_BYTES: usize = 64 << 20;

/// A file's bytes. Each clone has its own position.
#[derive(Clone)]
pub struct FileBytes {
    stream: Arc<Mutex<Box<dyn Stream>>>,
    position: u64,
    pub length: u64,
}

impl FileBytes {
    pub fn new(mut stream: Box<dyn Stream>) -> Result<Self, ErrorMessage> {
        let length = stream.seek(SeekFrom::End(0)).map_err(unreadable)?;
        Ok(Self { stream: Arc::new(Mutex::new(stream)), position: 0, length })
    }

    pub fn from(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    pub fn has_at(&self, position: u64, mark: &[u8]) -> bool {
        let mut found = vec![0; mark.len()];
        self.from(position).read_exact(&mut found).is_ok() && found == mark
    }
}

impl Read for FileBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut stream = self.stream.lock();
        stream.seek(SeekFrom::Start(self.position))?;
        let count = stream.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

fn unreadable(error: io::Error) -> ErrorMessage {
    ErrorMessage::new(format!("the file cannot be read: {error}"))
        .help("it may be damaged or only partly downloaded")
}

/// The text that has been decoded and not yet used. It is UTF-8, or what a byte-order mark names.
pub struct TextBuffer<'a> {
    bytes: Box<dyn Read + 'a>,
    decoder: Decoder,
    decoded: String,
    used: usize,
    /// The line that [`Self::rest`] starts on.
    pub line: usize,
    is_exhausted: bool,
    /// What ended the text early. It is reported only if the rows before it are not enough.
    error: Option<ErrorMessage>,
}

impl<'a> TextBuffer<'a> {
    pub fn new(bytes: impl Read + 'a) -> Self {
        Self {
            bytes: Box::new(bytes),
            decoder: encoding_rs::UTF_8.new_decoder(),
            decoded: String::new(),
            used: 0,
            line: 1,
            is_exhausted: false,
            error: None,
        }
    }

    pub fn rest(&self) -> &str {
        &self.decoded[self.used..]
    }

    pub fn advance(&mut self, bytes: usize) {
        self.line += line_breaks(&self.rest()[..bytes]);
        self.used += bytes;
    }

    /// Gives up on the rest of the file.
    pub fn abandon(&mut self) {
        self.used = self.decoded.len();
        self.is_exhausted = true;
        self.error = None;
    }

    /// Makes [`Self::rest`] about twice as long. False if it already holds the end of the file.
    pub fn extend(&mut self) -> Result<bool, ErrorMessage> {
        if self.rest().len() > MAX_ROW_BYTES {
            let message = format!("this row is longer than {} MiB", MAX_ROW_BYTES >> 20);
            let help = "look for a quotation mark that is not closed, or save one row to a line";
            self.error = Some(ErrorMessage::new(message).at(self.line).help(help));
        } else if !self.is_exhausted {
            self.decoded.drain(..std::mem::take(&mut self.used));
            self.decode(self.decoded.len().max(PIECE_BYTES));
            // The two halves of a CRLF stay together, to be counted as one line break.
            while self.decoded.ends_with('\r')
                && !self.is_exhausted
                && self.decoded.len() <= MAX_ROW_BYTES
            {
                self.decode(2);
            }
            return Ok(true);
        }
        let Some(error) = self.error.take() else { return Ok(false) };
        self.abandon();
        Err(error)
    }

    /// Extends until `is_enough`, or until nothing more can be read.
    pub fn look_ahead(&mut self, is_enough: impl Fn(&str) -> bool) {
        while !self.is_exhausted && !is_enough(self.rest()) && self.rest().len() <= MAX_ROW_BYTES {
            // Neither error of `extend` can arise under these conditions.
            drop(self.extend());
        }
    }

    /// Why the text ended early, if it did.
    pub fn take_error(&mut self) -> Option<ErrorMessage> {
        self.error.take()
    }

    fn decode(&mut self, wanted: usize) {
        let mut piece = Vec::with_capacity(wanted);
        self.error =
            self.bytes.by_ref().take(wanted as u64).read_to_end(&mut piece).err().map(unreadable);
        self.is_exhausted = piece.len() < wanted;
        let start = self.decoded.len();
        self.decoded.reserve(3 * piece.len() + 16);
        let is_last = self.is_exhausted && self.error.is_none();
        let (result, _) =
            self.decoder.decode_to_string_without_replacement(&piece, &mut self.decoded, is_last);
        let stray = self.decoded[start..].find('\0').map(|at| start + at);
        if stray.is_some() || matches!(result, DecoderResult::Malformed(..)) {
            self.decoded.truncate(stray.unwrap_or(self.decoded.len()));
            let line = self.line + line_breaks(self.rest());
            self.error = Some(not_text(self.decoder.encoding()).at(line));
            self.is_exhausted = true;
        }
    }
}
