//! The replies of earlier runs, which a run takes as a cache.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{CallKey, Reply, ReplyOrigin};
use crate::diagnostic::{Error, cannot};

/// They wait in a temporary file, since a run's replies may not fit in memory.
#[derive(Default)]
pub struct StoredReplies {
    /// `None` until there is a reply.
    file: Option<Mutex<File>>,
    places: HashMap<CallKey, Range<u64>>,
    bytes: u64,
    /// The replies whose server said what it served.
    keys_by_origin: HashMap<Arc<ReplyOrigin>, Vec<CallKey>>,
}

impl StoredReplies {
    /// A key that it has already keeps its reply.
    pub fn add(
        &mut self,
        replies: impl IntoIterator<Item = (CallKey, Arc<Reply>)>,
    ) -> Result<(), Error> {
        self.append(replies).map_err(cannot("write to", &std::env::temp_dir()))
    }

    fn append(
        &mut self,
        replies: impl IntoIterator<Item = (CallKey, Arc<Reply>)>,
    ) -> io::Result<()> {
        let mut replies = replies.into_iter().peekable();
        if replies.peek().is_none() {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let mut writer = BufWriter::new(file.get_mut());
        writer.seek(SeekFrom::Start(self.bytes))?;
        for (key, reply) in replies {
            if self.places.contains_key(&key) {
                continue;
            }
            let json = serde_json::to_vec(&reply)?;
            writer.write_all(&json)?;
            let end = self.bytes + json.len() as u64;
            self.places.insert(key, self.bytes..end);
            self.bytes = end;
            if let Some(origin) = reply.origin_with_facts() {
                self.keys_by_origin.entry(origin.clone()).or_default().push(key);
            }
        }
        writer.flush()
    }

    /// Only those that say what their server served.
    pub fn origins(&self) -> Vec<Arc<ReplyOrigin>> {
        self.keys_by_origin.keys().cloned().collect()
    }

    /// Gives the keys of the replies that it had of `origin`.
    pub fn forget(&mut self, origin: &ReplyOrigin) -> Vec<CallKey> {
        let keys = self.keys_by_origin.remove(origin).unwrap_or_default();
        for key in &keys {
            self.places.remove(key);
        }
        keys
    }

    pub fn has(&self, key: &CallKey) -> bool {
        self.places.contains_key(key)
    }

    pub fn get(&self, key: &CallKey) -> io::Result<Option<Reply>> {
        let Some((place, file)) = self.places.get(key).zip(self.file.as_ref()) else {
            return Ok(None);
        };
        let mut json = vec![0; (place.end - place.start) as usize];
        let mut file = file.lock();
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut json)?;
        drop(file);
        Ok(Some(serde_json::from_slice(&json)?))
    }
}
