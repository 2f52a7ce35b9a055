//! A run as one ZIP file. Its comment, the last bytes of the file, holds the format's version and
//! a checksum of everything before the checksum. A bundle may come from a stranger, so only the
//! names that a run has are ever opened, and only up to a size.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::manifest::INPUTS;
use super::scratch::create_folder;
use super::{
    AGGREGATE, FIGURES, FITS, INDEX, MANIFEST, METADATA, Manifest, OutputFolder, Overwrite,
    PREDICTIONS, RECORDS, RunMetadata, StoredRun, too_new,
};
use crate::diagnostic::{Error, cannot};
use crate::stats::hex;

/// That of the container. The run within it has its own.
const VERSION: u32 = 3;
const SIGNATURE: &str = "cider-bundle ";
const CHECKSUM_BYTES: usize = 64;
/// The signature, four digits of version, a space and the checksum.
const TRAILER_BYTES: usize = SIGNATURE.len() + 5 + CHECKSUM_BYTES;
const MAX_ENTRIES: usize = 10_000;
const RESULT_FILES: [&str; 6] = [RECORDS, INDEX, FIGURES, PREDICTIONS, AGGREGATE, METADATA];
/// Where formats 1 and 2 keep their replies.
pub const EARLIER_REPLIES: &str = "replies.jsonl";
/// The forms of the report that need no other file.
pub const STANDALONE_REPORTS: [&str; 2] = ["report.html", "report.pdf"];

/// A bundle to be opened, and how far it is trusted.
pub struct Bundle {
    pub path: PathBuf,
    pub max_bytes: u64,
    /// The only folder from which it may load an encoder.
    pub encoder: Option<PathBuf>,
}

/// One file of a bundle that is being written.
pub struct BundleEntry {
    pub name: String,
    /// `None` if it is the file of that name in the run's directory.
    pub content: Option<Vec<u8>>,
}

impl BundleEntry {
    /// The files of a finished run that travel, as they are.
    pub fn all_of(run: &StoredRun) -> Result<Vec<Self>, Error> {
        let directory = &run.directory;
        run.finished_figures()?;
        let mut names = run.manifest.input_names();
        match &run.migrated {
            Some(migrated) => names.extend(migrated.result_files.clone()),
            None => {
                let metadata = RunMetadata::read(directory)?;
                if let Some(fits) = run.setup.file_of_fits() {
                    metadata.check_files(directory, &[fits])?;
                    names.push(fits.into());
                }
                let checked = metadata.check_files(directory, &[AGGREGATE]);
                checked.map_err(|error| error.help("`cider report` writes it again"))?;
                names.extend(RESULT_FILES.map(String::from));
            }
        }
        let reports = STANDALONE_REPORTS.into_iter().filter(|name| directory.join(name).is_file());
        names.extend(reports.map(String::from));
        if let Some(missing) = names.iter().find(|name| !directory.join(name).is_file()) {
            return Err(format!("cannot pack {}: it lacks {missing}", directory.display()).into());
        }
        Ok(names.into_iter().map(|name| Self { name, content: None }).collect())
    }
}

/// Writes the bundle `out`, and gives its checksum. It replaces an earlier bundle of the same run.
pub fn write_bundle(
    run: &StoredRun,
    entries: &[BundleEntry],
    out: &Path,
    overwrite: &Overwrite,
) -> Result<String, Error> {
    let (folder, name) = OutputFolder::split(out);
    let mut outputs = OutputFolder::for_new_files(&folder, overwrite);
    if manifest_in(out).is_some_and(|earlier| earlier.is_same_run(&run.manifest)) {
        outputs.claim(&name, None);
    }
    let written = write_zip(&run.directory, entries, &mut outputs.create(&name)?);
    let checksum = written.map_err(cannot("pack", &run.directory))?;
    outputs.finish()?;
    Ok(checksum)
}

/// `None` unless the file is a bundle that nobody has changed.
fn manifest_in(path: &Path) -> Option<Manifest> {
    const MAX_MANIFEST_BYTES: u64 = 64 << 20;
    let bundle = Bundle { path: path.into(), max_bytes: u64::MAX, encoder: None };
    let mut archive = ZipArchive::new(bundle.open_checked().ok()?.0).ok()?;
    let manifest = archive.by_name(MANIFEST).ok()?.take(MAX_MANIFEST_BYTES);
    serde_json::from_reader(io::BufReader::new(manifest)).ok()
}

fn write_zip(directory: &Path, entries: &[BundleEntry], file: &mut File) -> io::Result<String> {
    let mut zip = ZipWriter::new(&mut *file);
    for BundleEntry { name, content } in entries {
        let method =
            if name == RECORDS { CompressionMethod::Stored } else { CompressionMethod::Deflated };
        zip.start_file(
            name,
            SimpleFileOptions::DEFAULT.compression_method(method).large_file(true),
        )?;
        match content {
            Some(content) => zip.write_all(content)?,
            None => drop(io::copy(&mut File::open(directory.join(name))?, &mut zip)?),
        }
    }
    zip.set_comment(format!("{SIGNATURE}{VERSION:04} {}", "0".repeat(CHECKSUM_BYTES)))?;
    zip.finish()?;
    let checksum = checksum_of(file)?;
    file.write_all(checksum.as_bytes())?;
    Ok(checksum)
}

/// Leaves the file at the place of the checksum.
fn checksum_of(file: &mut File) -> io::Result<String> {
    let length = file.seek(SeekFrom::End(-(CHECKSUM_BYTES as i64)))?;
    file.rewind()?;
    let mut covered = file.take(length);
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let read @ 1.. = covered.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
    }
    Ok(hex(&hasher.finalize()))
}

impl Bundle {
    /// Checks it, writes its run into the empty `directory`, and gives the checksum.
    pub fn extract(&self, directory: &Path) -> Result<String, Error> {
        crate::answer::encoder::confine(self.encoder.clone());
        let (file, checksum) = self.open_checked()?;
        let damaged = |error: zip::result::ZipError| self.refusal(&format!("is damaged: {error}"));
        let mut archive = ZipArchive::new(file).map_err(damaged)?;
        if archive.len() > MAX_ENTRIES {
            return Err(self.refusal(&format!("holds more than {MAX_ENTRIES} files")));
        }
        if archive.decompressed_size().is_some_and(|stated| stated > self.max_bytes.into()) {
            return Err(self.too_large());
        }
        create_folder(&directory.join(INPUTS)).map_err(cannot("create", directory))?;
        let mut room = self.max_bytes;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(damaged)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if !is_part_of_a_run(&name) {
                return Err(self.refusal(&format!("holds {name:?}, which is no part of a run")));
            }
            let unwritable = cannot("extract", &self.path);
            let mut target = File::create_new(directory.join(&name)).map_err(&unwritable)?;
            // The sizes that an archive states may be false.
            let copied = io::copy(&mut entry.take(room.saturating_add(1)), &mut target)
                .map_err(&unwritable)?;
            room = room.checked_sub(copied).ok_or_else(|| self.too_large())?;
        }
        Ok(checksum)
    }

    fn open_checked(&self) -> Result<(File, String), Error> {
        let unreadable = cannot("read", &self.path);
        let foreign = || {
            self.refusal("is not a bundle, or its end is damaged")
                .help("`cider pack` writes bundles")
        };
        let found = fs::metadata(&self.path).map_err(&unreadable)?;
        if found.is_dir() {
            let folder = self.path.display();
            let help =
                format!("if it is a run, pack it first: `cider pack {folder} --out run.zip`");
            return Err(self.refusal("is a directory, not a bundle").help(help));
        }
        if found.len() > self.max_bytes {
            return Err(self.too_large());
        }
        if !found.is_file() {
            return Err(foreign());
        }
        let mut file = File::open(&self.path).map_err(&unreadable)?;
        let (version, stated_checksum) = trailer(&mut file).ok_or_else(foreign)?;
        if checksum_of(&mut file).map_err(&unreadable)? != stated_checksum {
            return Err(
                self.refusal("was changed after it was packed: its checksum does not match")
            );
        }
        if version > VERSION {
            return Err(too_new("bundle", &self.path, version, VERSION));
        }
        Ok((file, stated_checksum))
    }

    /// `why` continues the bundle's name.
    pub fn refusal(&self, why: &str) -> Error {
        Error::wrong(format!("{} {why}", self.path.display()))
    }

    fn too_large(&self) -> Error {
        let error = self.refusal(&format!("holds more than {} MiB", self.max_bytes >> 20));
        error.help("if you trust it, raise `--max-size`")
    }
}

pub fn is_bundle(path: &Path) -> bool {
    File::open(path).is_ok_and(|mut file| trailer(&mut file).is_some())
}

/// The version and the checksum.
fn trailer(file: &mut File) -> Option<(u32, String)> {
    file.seek(SeekFrom::End(-(TRAILER_BYTES as i64))).ok()?;
    let text = io::read_to_string(file).ok()?;
    let (version, checksum) = text.strip_prefix(SIGNATURE)?.split_once(' ')?;
    Some((version.parse().ok()?, checksum.into()))
}

fn is_part_of_a_run(name: &str) -> bool {
    let is_digest = |name: &str| {
        name.len() == CHECKSUM_BYTES && name.bytes().all(|digit| digit.is_ascii_hexdigit())
    };
    let is_input =
        name.split_once('/').is_some_and(|(folder, file)| folder == INPUTS && is_digest(file));
    is_input
        || [MANIFEST, FITS, EARLIER_REPLIES].contains(&name)
        || RESULT_FILES.contains(&name)
        || STANDALONE_REPORTS.contains(&name)
}
