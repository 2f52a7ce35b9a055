//! The size and CRC-32 of a file, by which a reader notices that it is damaged or cut short.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::damaged;
use crate::diagnostic::{Error, cannot};

const BUFFER_BYTES: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checksum {
    bytes: u64,
    crc32: u32,
}

/// A writer that works out the checksum of all that passes through it.
pub struct ChecksumWriter<W> {
    inner: W,
    bytes: u64,
    hasher: crc32fast::Hasher,
}

pub type ChecksummedFile = BufWriter<ChecksumWriter<File>>;

impl Checksum {
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(cannot("read", path))?;
        let mut counter = ChecksumWriter::new(io::sink());
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
        io::copy(&mut reader, &mut counter).map_err(cannot("read", path))?;
        Ok(counter.checksum())
    }

    pub fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.len() as u64, crc32: crc32fast::hash(bytes) }
    }

    pub fn check(self, path: &Path) -> Result<(), Error> {
        if !path.exists() {
            return Err(damaged(path, "it is missing"));
        }
        let found = Self::of_file(path)?;
        if found.bytes < self.bytes {
            return Err(damaged(
                path,
                format!("it is cut short, at {} of {} bytes", found.bytes, self.bytes),
            ));
        }
        if found != self {
            return Err(damaged(path, "it was changed after the run wrote it"));
        }
        Ok(())
    }

    pub fn create_file(path: &Path) -> io::Result<ChecksummedFile> {
        Ok(BufWriter::with_capacity(BUFFER_BYTES, ChecksumWriter::new(File::create(path)?)))
    }

    pub fn close_file(mut file: ChecksummedFile) -> io::Result<Self> {
        file.flush()?;
        Ok(file.get_ref().checksum())
    }
}

impl<W> ChecksumWriter<W> {
    fn new(inner: W) -> Self {
        Self { inner, bytes: 0, hasher: crc32fast::Hasher::new() }
    }

    fn checksum(&self) -> Checksum {
        Checksum { bytes: self.bytes, crc32: self.hasher.clone().finalize() }
    }
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(buffer)?;
        self.hasher.update(&buffer[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
