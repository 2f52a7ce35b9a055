//! Tells local weights apart by their content. A model that is trained again usually keeps its
//! file's name and size, which is all that a server says of it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::stats::Key;

/// Training changes whole tensors, so evenly spaced samples show it without reading gigabytes.
const SAMPLES: u64 = 256;
const SAMPLE_BYTES: u64 = 1024;
const EXTENSIONS: [&str; 2] = ["gguf", "safetensors"];

/// `path` is a file of weights or a folder of them. `None` if there is none that can be read.
pub fn sampled_digest(path: &Path) -> Option<String> {
    let mut files: Vec<PathBuf> = match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![path.into()],
    };
    files.retain(|file| {
        file.is_file() && EXTENSIONS.iter().any(|known| file.extension() == Some(known.as_ref()))
    });
    files.sort();
    let key = files.iter().try_fold(Key::new("weights"), |key, file| add_samples(key, file));
    Some(key.ok().filter(|_| !files.is_empty())?.hex())
}

fn add_samples(mut key: Key, path: &Path) -> io::Result<Key> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut sample = Vec::new();
    for number in 0..SAMPLES {
        file.seek(SeekFrom::Start(length / SAMPLES * number))?;
        sample.clear();
        file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        key = key.bytes(&sample);
    }
    Ok(key.number(length))
}
