//! Commands for a POSIX shell, in which every word stays one word.

use crate::diagnostic::Error;

pub fn line(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<String, Error> {
    let words: Vec<_> = words.into_iter().collect();
    shlex::try_join(words.iter().map(AsRef::as_ref))
        .map_err(|error| Error::wrong(format!("cannot write a command: {error}")))
}
