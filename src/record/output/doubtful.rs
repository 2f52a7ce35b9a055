//! An earlier release stored no checksum of its report's files, so an edit of one cannot be proved.
//! Such a file may be replaced, but one that may have been edited is copied first.

use std::fs;
use std::path::Path;

use super::OutputFolder;
use crate::diagnostic::{Console, Error, cannot, count};
use crate::record::Checksum;

const COPIES: &str = "replaced";

impl OutputFolder {
    /// Counts a file as the command's own as it now is, unless the folder's list knows better.
    pub fn claim_unchecked(&mut self, name: &str, is_doubtful: bool) {
        if self.own.iter().any(|(own, _)| own == name) {
            return;
        }
        let Ok(checksum) = Checksum::of_file(&self.path_of(name)) else { return };
        self.claim(name, Some(checksum));
        if is_doubtful {
            self.doubtful.push((name.into(), checksum));
        }
    }

    /// Copies each doubtful file whose content would be lost.
    pub fn copy_doubtful_files(
        &self,
        would_be_lost: impl Fn(&str, Checksum) -> bool,
        console: &impl Console,
    ) -> Result<(), Error> {
        let lost = self.doubtful.iter().filter(|(name, checksum)| would_be_lost(name, *checksum));
        let lost: Vec<_> = lost.map(|(name, _)| name).collect();
        if lost.is_empty() || self.overwrite.force {
            return Ok(());
        }
        let mut folder = self.path.join(COPIES);
        let mut number = 0;
        while folder.symlink_metadata().is_ok() {
            number += 1;
            folder = self.path.join(format!("{COPIES}.{number}"));
        }
        for name in &lost {
            let copy = folder.join(name);
            let parent = copy.parent().unwrap_or(Path::new(""));
            fs::create_dir_all(parent).map_err(cannot("create", parent))?;
            fs::copy(self.path_of(name), &copy).map_err(cannot("write", &copy))?;
        }
        console.warning(&format!(
            "{} of an earlier release's report may have been edited, so a copy is kept in {}",
            count(lost.len(), "file"),
            folder.display()
        ));
        Ok(())
    }
}
