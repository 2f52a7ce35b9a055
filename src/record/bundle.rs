//! A run as one ZIP file. Its comment, the last bytes of the file, holds the format's version and
//! a checksum of everything before the checksum. A bundle may come from a stranger, so only the
//! names that a run has are ever opened, and only up to a size.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::manifest::FOLDER;
use super::scratch::create_folder;
use super::{MANIFEST, METADATA, Metadata, files};
use crate::diagnostic::{Error, cannot};
use crate::models::store::StoreError;
use crate::report::sections::AGGREGATE;
use crate::run::stored::{PREDICTIONS, Replies, Stored};
use crate::run::{Console, readings_of};
use crate::stats::hex;

/// That of the container; version 1 held no report. The run within it has its own.
const VERSION: u32 = 2;
const SIGNATURE: &str = "cider-bundle ";
const CHECKSUM_BYTES: usize = 64;
/// The signature, four digits of version, a space and the checksum.
const TRAILER_BYTES: usize = SIGNATURE.len() + 5 + CHECKSUM_BYTES;
const MAX_ENTRIES: usize = 10_000;
const RESULTS: [&str; 4] = [Replies::FILE, PREDICTIONS, AGGREGATE, METADATA];
/// The forms of the report that need no other file.
pub const REPORTS: [&str; 2] = ["report.html", "report.pdf"];

/// A bundle to be opened, and how far it is trusted.
pub struct Bundle {
    pub path: PathBuf,
    pub max_bytes: u64,
    /// The only folder from which it may load an encoder.
    pub encoder: Option<PathBuf>,
}

impl Bundle {
    /// Checks it, writes its run into the empty `directory`, and gives the checksum.
    pub fn extract(&self, directory: &Path) -> Result<String, Error> {
        crate::answer::encoder::confine(self.encoder.clone());
        extract(&self.path, directory, self.max_bytes)
    }
}

/// Writes the run in `directory` as the bundle `out`, and gives the checksum.
pub fn pack(directory: &Path, out: &Path, console: &impl Console) -> Result<String, Error> {
    if out.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) && !is_bundle(out) {
        let failure = Error::wrong(format!("{} exists, and is not a bundle", out.display()));
        return Err(failure.help("name another `--out`"));
    }
    let stored = Stored::published(directory)?;
    let reports = REPORTS.into_iter().filter(|name| directory.join(name).is_file());
    let results = RESULTS.into_iter().chain(reports).map(String::from);
    let names: Vec<_> = stored.inputs.names().chain(results).collect();
    // Format 1 does not mark the end of its replies, so only a replay shows that all are there.
    if stored.inputs.manifest.format_version == 1 {
        readings_of(&stored.replay()?.runner, console)?;
    }
    if let Some(missing) = names.iter().find(|name| !directory.join(name).is_file()) {
        return Err(format!("cannot pack {}: it lacks {missing}", directory.display()).into());
    }
    let fill = |file: &mut File| write(directory, &names, file).map_err(cannot("pack", directory));
    let checksum = files::write_with(out, fill)?;
    if !Metadata::is_complete(directory) {
        console.warning("this run has failed tasks, which the bundle keeps as failed");
    }
    Ok(checksum)
}

fn write(directory: &Path, names: &[String], file: &mut File) -> io::Result<String> {
    let mut zip = ZipWriter::new(&mut *file);
    let options =
        SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated).large_file(true);
    for name in names {
        zip.start_file(name, options)?;
        io::copy(&mut File::open(directory.join(name))?, &mut zip)?;
    }
    zip.set_comment(format!("{SIGNATURE}{VERSION:04} {}", "0".repeat(CHECKSUM_BYTES)))?;
    zip.finish()?;
    let checksum = checksum(file)?;
    file.write_all(checksum.as_bytes())?;
    Ok(checksum)
}

/// Leaves the file at the place of the checksum.
fn checksum(file: &mut File) -> io::Result<String> {
    let length = file.seek(SeekFrom::End(-(CHECKSUM_BYTES as i64)))?;
    file.rewind()?;
    let (mut covered, mut hasher, mut buffer) =
        (file.take(length), Sha256::new(), vec![0; 1 << 16]);
    while let read @ 1.. = covered.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
    }
    Ok(hex(&hasher.finalize()))
}

fn extract(bundle: &Path, directory: &Path, max_bytes: u64) -> Result<String, Error> {
    let refuse = |why: &str| Error::wrong(format!("{} {why}", bundle.display()));
    let too_large = || {
        refuse(&format!("holds more than {} MiB", max_bytes >> 20))
            .help("if you trust it, raise `--max-size`")
    };
    let found = fs::metadata(bundle).map_err(cannot("read", bundle))?;
    if found.len() > max_bytes {
        return Err(too_large());
    }
    let foreign =
        || refuse("is not a bundle, or its end is damaged").help("`cider pack` writes bundles");
    let mut file = File::open(found.is_file().then_some(bundle).ok_or_else(foreign)?)
        .map_err(cannot("read", bundle))?;
    let (version, stated) = trailer(&mut file).ok_or_else(foreign)?;
    if checksum(&mut file).map_err(cannot("read", bundle))? != stated {
        return Err(refuse("was changed after it was packed: its checksum does not match"));
    }
    if version > VERSION {
        let (what, path) = ("bundle", bundle.into());
        return Err(StoreError::Newer { what, path, found: version, known: VERSION }.into());
    }
    let damaged = |error: zip::result::ZipError| refuse(&format!("is damaged: {error}"));
    let (mut archive, mut room) = (ZipArchive::new(file).map_err(damaged)?, max_bytes);
    if archive.len() > MAX_ENTRIES {
        return Err(refuse(&format!("holds more than {MAX_ENTRIES} files")));
    }
    if archive.decompressed_size().is_some_and(|stated| stated > max_bytes.into()) {
        return Err(too_large());
    }
    create_folder(&directory.join(FOLDER)).map_err(cannot("create", directory))?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if !is_part_of_a_run(&name) {
            return Err(refuse(&format!("holds {name:?}, which is no part of a run")));
        }
        let mut content = entry.take(room.saturating_add(1));
        let copied = File::create_new(directory.join(&name))
            .and_then(|mut it| io::copy(&mut content, &mut it));
        room =
            room.checked_sub(copied.map_err(cannot("extract", bundle))?).ok_or_else(too_large)?;
    }
    Ok(stated)
}

pub fn is_bundle(path: &Path) -> bool {
    File::open(path).is_ok_and(|mut file| trailer(&mut file).is_some())
}

fn trailer(file: &mut File) -> Option<(u32, String)> {
    file.seek(SeekFrom::End(-(TRAILER_BYTES as i64))).ok()?;
    let text = io::read_to_string(file).ok()?;
    let (version, checksum) = text.strip_prefix(SIGNATURE)?.split_once(' ')?;
    Some((version.parse().ok()?, checksum.into()))
}

fn is_part_of_a_run(name: &str) -> bool {
    let copy = name.split_once('/').filter(|(folder, _)| *folder == FOLDER);
    let is_digest =
        |it: &str| it.len() == CHECKSUM_BYTES && it.bytes().all(|it| it.is_ascii_hexdigit());
    name == MANIFEST
        || RESULTS.contains(&name)
        || REPORTS.contains(&name)
        || copy.is_some_and(|(_, digest)| is_digest(digest))
}
