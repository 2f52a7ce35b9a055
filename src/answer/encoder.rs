//! BERTScore by a pretrained DistilBERT on the CPU. Reads the encoder's folder itself, because
//! weights are too large to travel with a program's sources. Never uses the network.

mod network;
mod pieces;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView2, Axis};
use parking_lot::Mutex;
use serde::Deserialize;

use network::Network;
use pieces::Vocabulary;

const CONFIG: &str = "config.json";
const VOCABULARY: &str = "vocab.txt";
const WEIGHTS: &str = "model.safetensors";

pub struct Encoder {
    vocabulary: Vocabulary,
    network: Network,
}

pub struct BertScore {
    pub precision: f64,
    pub recall: f64,
    pub f: f64,
}

#[derive(Deserialize)]
struct EncoderConfig {
    activation: String,
    dim: usize,
    hidden_dim: usize,
    max_position_embeddings: usize,
    n_heads: usize,
    n_layers: usize,
    vocab_size: usize,
}

/// Once set, the only folder that this process may read an encoder from, if any.
static CONFINED_TO: OnceLock<Option<PathBuf>> = OnceLock::new();

/// For a program from a stranger: whichever folder it names, the user's `folder` is read instead.
pub fn confine(folder: Option<PathBuf>) {
    CONFINED_TO.get_or_init(|| folder);
}

fn allowed(named: &Path) -> Result<&Path, String> {
    let refusal =
        "a bundle holds no encoder, and may not read one; give yours with `--encoder DIR`";
    CONFINED_TO.get().map_or(Some(named), Option::as_deref).ok_or(refusal.into())
}

/// Refuses a folder that cannot serve, without reading its weights.
pub fn check(folder: &Path, layer: usize) -> Result<(), String> {
    configuration(allowed(folder)?, layer).map(drop)
}

/// The encoder in a folder. The last one loaded is kept.
pub fn load(folder: &Path, layer: usize) -> Result<Arc<Encoder>, String> {
    static LAST: Mutex<Option<(PathBuf, usize, Arc<Encoder>)>> = Mutex::new(None);
    let folder = allowed(folder)?;
    let mut last = LAST.lock();
    if let Some((last_folder, last_layer, encoder)) = last.as_ref()
        && last_folder == folder
        && *last_layer == layer
    {
        return Ok(encoder.clone());
    }
    let config = configuration(folder, layer)?;
    let vocabulary = read(folder, VOCABULARY, |bytes| {
        Vocabulary::new(&String::from_utf8_lossy(bytes), config.vocab_size)
    })?;
    let network = read(folder, WEIGHTS, |bytes| Network::new(bytes, &config, layer))?;
    let encoder = Arc::new(Encoder { vocabulary, network });
    *last = Some((folder.into(), layer, encoder.clone()));
    Ok(encoder)
}

fn read<T>(
    folder: &Path,
    name: &str,
    parse: impl FnOnce(&[u8]) -> Result<T, String>,
) -> Result<T, String> {
    let path = folder.join(name);
    let parsed = fs::read(&path).map_err(|error| error.to_string()).and_then(|bytes| parse(&bytes));
    parsed.map_err(|cause| format!("cannot use `{}`: {cause}", path.display()))
}

fn configuration(folder: &Path, layer: usize) -> Result<EncoderConfig, String> {
    if let Some(name) =
        [CONFIG, VOCABULARY, WEIGHTS].iter().find(|name| !folder.join(name).is_file())
    {
        return Err(format!(
            "there is no `{name}` in `{0}`; fetch an encoder with \
             `hf download distilbert/distilbert-base-uncased {CONFIG} {VOCABULARY} {WEIGHTS} --local-dir {0}`",
            folder.display()
        ));
    }
    read(folder, CONFIG, |bytes| {
        let config: EncoderConfig = serde_json::from_slice(bytes)
            .map_err(|error| format!("it does not describe a DistilBERT ({error})"))?;
        let splits_evenly = config.dim > 0 && config.dim.checked_rem(config.n_heads) == Some(0);
        if config.activation != "gelu" || !splits_evenly || config.max_position_embeddings < 3 {
            Err("it does not describe a usual DistilBERT".into())
        } else if layer > config.n_layers {
            Err(format!("it has {} layers, so `layer` cannot be {layer}", config.n_layers))
        } else {
            Ok(config)
        }
    })
}

impl Encoder {
    pub fn score(&self, prediction: &str, reference: &str) -> BertScore {
        let cosines = self.directions(prediction).dot(&self.directions(reference).t());
        let precision = mean_best(cosines.view());
        let recall = mean_best(cosines.t());
        BertScore { precision, recall, f: 2.0 * precision * recall / (precision + recall) }
    }

    /// A unit vector for each piece of the text, between those of `[CLS]` and `[SEP]`.
    fn directions(&self, text: &str) -> Array2<f32> {
        let pieces = self.vocabulary.encode(text, self.network.max_pieces());
        let mut vectors = self.network.encode(&pieces);
        for mut vector in vectors.axis_iter_mut(Axis(0)) {
            vector /= vector.dot(&vector).sqrt();
        }
        vectors
    }
}

/// The mean of each row's maximum. `[CLS]` and `[SEP]` can be matched, but their rows do not count.
fn mean_best(cosines: ArrayView2<f32>) -> f64 {
    let inner = cosines.nrows() - 2;
    let rows = cosines.rows().into_iter().skip(1).take(inner);
    rows.map(|row| f64::from(row.fold(f32::MIN, |best, cosine| best.max(*cosine)))).sum::<f64>()
        / inner as f64
}
