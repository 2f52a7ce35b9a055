//! Names this build's reader and statistics by their sources, so that neither can change without
//! its version. `cider verify` compares those names with a run's.

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let reader = ["src/answer.rs", "src/answer"];
    let statistics = ["src/stats", "src/measure"];
    for (variable, paths) in [("CIDER_READER", reader), ("CIDER_STATISTICS", statistics)] {
        let mut hash = 0xcbf2_9ce4_8422_2325;
        for path in paths {
            println!("cargo::rerun-if-changed={path}");
            add(Path::new(path), &mut hash)?;
        }
        println!("cargo::rustc-env={variable}={hash:016x}");
    }
    Ok(())
}

/// FNV-1a over a file, or over a folder's files in order. Tests and line ends are left out.
fn add(path: &Path, hash: &mut u64) -> io::Result<()> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Ok(());
    }
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        return paths.iter().try_for_each(|path| add(path, hash));
    }
    for byte in fs::read(path)?.into_iter().filter(|byte| *byte != b'\r') {
        *hash = (*hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    Ok(())
}
