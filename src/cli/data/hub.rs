//! Downloads from the Hugging Face Hub, or from a mirror of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use tokio::runtime::Runtime;

use crate::diagnostic::{Error, one_of, quoted_list};
use crate::models::broker::{Keys, client_builder, innermost_cause};

const HUB: &str = "https://huggingface.co";
const MAX_FILE_BYTES: u64 = 2 << 30;
const MAX_LISTING_BYTES: u64 = 16 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// The addresses of a dataset's Parquet files, by config and split.
type HubListing = BTreeMap<String, BTreeMap<String, Vec<String>>>;

pub struct Hub {
    url: Url,
    client: Client,
    /// `HF_TOKEN`, which the client drops when it is redirected to another host.
    token: Option<String>,
    /// Set when an address shows that the Hub has converted only the start of a split.
    saw_partial_split: Arc<AtomicBool>,
    runtime: Runtime,
}

/// One split of one config.
pub struct HubFile {
    pub config: String,
    pub split: String,
    /// Relative to the Hub.
    pub files: Vec<String>,
}

impl Hub {
    pub fn new(mirror: Option<String>) -> Result<Self, Error> {
        let mirror =
            mirror.or_else(|| std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty()));
        let url = Url::parse(mirror.as_deref().unwrap_or(HUB)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Error::usage("the Hub's address is not an HTTP address")
                .help("write `--hub` or HF_ENDPOINT in full, starting with `https://`")
        })?;
        let is_the_hub = url.origin().ascii_serialization() == HUB;
        let token = Keys::from_environment().hub_token(&url, is_the_hub);
        let token = token.map(|token| token.reveal().to_owned());
        let saw_partial_split = Arc::<AtomicBool>::default();
        let seen = saw_partial_split.clone();
        let redirects = Policy::custom(move |attempt| {
            seen.fetch_or(is_of_partial_split(attempt.url().path()), Ordering::Relaxed);
            Policy::default().redirect(attempt)
        });
        let client = client_builder(&url).read_timeout(READ_TIMEOUT).redirect(redirects).build();
        let client = client.map_err(innermost_cause)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| format!("cannot start downloading: {error}"))?;
        Ok(Self { url, client, token, saw_partial_split, runtime })
    }

    /// Whether a file since the last call of this was of a split that the Hub converted only in part.
    pub fn take_saw_partial_split(&self) -> bool {
        self.saw_partial_split.swap(false, Ordering::Relaxed)
    }

    /// A file, kept on disk until it is dropped. `what` names it in an error.
    pub fn download(&self, path: &str, what: &str) -> Result<File, Error> {
        self.runtime.block_on(self.receive(path)).map_err(|cause| {
            let origin = self.url.origin().ascii_serialization();
            Error::wrong(format!("cannot download {what} from {origin}: {cause}"))
        })
    }

    async fn receive(&self, path: &str) -> Result<File, String> {
        let address = format!("{}/{path}", self.url.as_str().trim_end_matches('/'));
        self.saw_partial_split.fetch_or(is_of_partial_split(path), Ordering::Relaxed);
        let mut request = self.client.get(address);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await.map_err(innermost_cause)?;
        if !response.status().is_success() {
            return Err(format!("HTTP {}", response.status()));
        }
        let unwritable = |error| format!("a temporary file cannot be written: {error}");
        let mut file = tempfile::tempfile().map_err(unwritable)?;
        let mut length = 0;
        while let Some(chunk) = response.chunk().await.map_err(innermost_cause)? {
            length += chunk.len() as u64;
            if length > MAX_FILE_BYTES {
                return Err(format!("the file is larger than {} GiB", MAX_FILE_BYTES >> 30));
            }
            file.write_all(&chunk).map_err(unwritable)?;
        }
        file.rewind().map_err(unwritable)?;
        Ok(file)
    }

    /// The Parquet files that the Hub makes of a dataset. A config or a split may be left
    /// out if there is only one.
    pub fn part(
        &self,
        id: &str,
        config: Option<&str>,
        split: Option<&str>,
    ) -> Result<HubFile, Error> {
        let help = "check the name; a gated or private dataset needs `HF_TOKEN` of an account that has access, which a mirror gets only if CIDER_TRUST_HOSTS names it";
        let file = self
            .download(&format!("api/datasets/{id}/parquet"), id)
            .map_err(|error| error.help(help))?;
        let listing: HubListing =
            serde_json::from_reader(std::io::BufReader::new(file.take(MAX_LISTING_BYTES)))
                .map_err(|error| {
                    Error::wrong(format!(
                        "the Hub's list of the files of {id} cannot be read: {error}"
                    ))
                    .help(help)
                })?;
        let (config, splits) = choose(listing, config, "config", id)?;
        let (split, addresses) = choose(splits, split, "split", id)?;
        // Only the path is taken, so that a mirror's list leads to the mirror and to no other host.
        let relative = |address: &String| {
            let path = self
                .url
                .join(address)
                .map_err(|error| format!("the Hub lists a bad address: {error}"))?;
            let path = path.path().strip_prefix(self.url.path()).unwrap_or(path.path());
            Ok(path.trim_start_matches('/').to_owned())
        };
        let files = addresses.iter().map(relative).collect::<Result<_, String>>()?;
        Ok(HubFile { config, split, files })
    }
}

/// The Hub converts only the first 5 GB of a split, into a folder such as `partial-train`.
fn is_of_partial_split(path: &str) -> bool {
    let folder = path.rsplit('/').nth(1).unwrap_or_default();
    folder.starts_with("partial-") || folder == "partial"
}

fn choose<T>(
    mut named: BTreeMap<String, T>,
    wanted: Option<&str>,
    what: &str,
    id: &str,
) -> Result<(String, T), Error> {
    let names: Vec<String> = named.keys().cloned().collect();
    match (wanted, &names[..]) {
        (Some(name), _) => named.remove_entry(name).ok_or_else(|| {
            Error::wrong(format!("{id} has no {what} `{name}`")).help(one_of(name, &names))
        }),
        (None, [_, _, ..]) => Err(Error::usage(format!("{id} has more than one {what}"))
            .help(format!("add `--{what}` with {}", quoted_list(&names, "or")))),
        (None, _) => named
            .pop_first()
            .ok_or_else(|| Error::wrong(format!("the Hub lists no files for {id}"))),
    }
}
