//! Reads a run's file in pieces of whole lines, since its records may not fit in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::record::{FITS, RECORDS};

const PIECE_BYTES: usize = 1 << 20;

pub struct Pieces(BufReader<Box<dyn Read>>);

impl Pieces {
    pub fn of(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        if path.ends_with(RECORDS) || path.ends_with(FITS) {
            return Ok(Self(BufReader::new(Box::new(zstd::Decoder::new(file)?))));
        }
        Ok(Self(BufReader::new(Box::new(file))))
    }

    pub fn read(&mut self) -> io::Result<Option<String>> {
        let mut piece = Vec::new();
        while piece.len() < PIECE_BYTES && self.0.read_until(b'\n', &mut piece)? > 0 {}
        // Checking that it is text is many times quicker than the lossy conversion.
        let text = String::from_utf8(piece)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Ok((!text.is_empty()).then_some(text))
    }
}
