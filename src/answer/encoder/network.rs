//! DistilBERT's forward pass.

use std::f32::consts::SQRT_2;

use ndarray::{Array1, Array2, Axis, Slice};
use safetensors::{Dtype, SafeTensors};

use super::EncoderConfig;

const NORM_EPSILON: f32 = 1e-12;

pub struct Network {
    pieces: Array2<f32>,
    positions: Array2<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    feed_forward_in: Linear,
    feed_forward_out: Linear,
    output_norm: LayerNorm,
}

struct Linear {
    weight: Array2<f32>,
    bias: Array1<f32>,
}

struct LayerNorm {
    weight: Array1<f32>,
    bias: Array1<f32>,
}

/// Hands out a file's tensors only in the shapes asked for, so the arithmetic cannot mismatch.
struct Weights<'a>(SafeTensors<'a>);

impl Weights<'_> {
    fn numbers(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let tensor = self.0.tensor(&format!("distilbert.{name}")).or_else(|_| self.0.tensor(name));
        let tensor =
            tensor.ok().filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
        let tensor =
            tensor.ok_or_else(|| format!("it lacks `{name}` as {shape:?} 32-bit floats"))?;
        Ok(tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect())
    }

    fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Array2<f32>, String> {
        let numbers = self.numbers(&format!("{name}.weight"), &[rows, columns])?;
        Array2::from_shape_vec((rows, columns), numbers).map_err(|error| error.to_string())
    }

    fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear, String> {
        let bias = self.numbers(&format!("{name}.bias"), &[outputs])?.into();
        Ok(Linear { weight: self.matrix(name, outputs, inputs)?, bias })
    }

    fn norm(&self, name: &str, width: usize) -> Result<LayerNorm, String> {
        let part = |part| self.numbers(&format!("{name}.{part}"), &[width]).map(Array1::from);
        Ok(LayerNorm { weight: part("weight")?, bias: part("bias")? })
    }
}

impl Network {
    /// The first `layers` layers of the network in a safetensors file.
    pub fn new(file: &[u8], config: &EncoderConfig, layers: usize) -> Result<Self, String> {
        let weights = Weights(SafeTensors::deserialize(file).map_err(|error| error.to_string())?);
        let EncoderConfig { dim, hidden_dim, max_position_embeddings: positions, .. } = *config;
        let layer = |index| {
            let name = |part| format!("transformer.layer.{index}.{part}");
            Ok(Layer {
                query: weights.linear(&name("attention.q_lin"), dim, dim)?,
                key: weights.linear(&name("attention.k_lin"), dim, dim)?,
                value: weights.linear(&name("attention.v_lin"), dim, dim)?,
                attention_output: weights.linear(&name("attention.out_lin"), dim, dim)?,
                attention_norm: weights.norm(&name("sa_layer_norm"), dim)?,
                feed_forward_in: weights.linear(&name("ffn.lin1"), dim, hidden_dim)?,
                feed_forward_out: weights.linear(&name("ffn.lin2"), hidden_dim, dim)?,
                output_norm: weights.norm(&name("output_layer_norm"), dim)?,
            })
        };
        Ok(Self {
            pieces: weights.matrix("embeddings.word_embeddings", config.vocab_size, dim)?,
            positions: weights.matrix("embeddings.position_embeddings", positions, dim)?,
            norm: weights.norm("embeddings.LayerNorm", dim)?,
            layers: (0..layers).map(layer).collect::<Result<_, String>>()?,
            heads: config.n_heads,
        })
    }

    pub fn max_pieces(&self) -> usize {
        self.positions.nrows()
    }

    /// A row for each piece.
    pub fn encode(&self, pieces: &[usize]) -> Array2<f32> {
        let positions = self.positions.slice_axis(Axis(0), Slice::from(..pieces.len()));
        let placed = self.pieces.select(Axis(0), pieces) + positions;
        self.layers
            .iter()
            .fold(self.norm.apply(placed), |rows, layer| layer.apply(rows, self.heads))
    }
}

impl Layer {
    fn apply(&self, rows: Array2<f32>, heads: usize) -> Array2<f32> {
        let rows = self
            .attention_norm
            .apply(self.attention_output.apply(&self.attend(&rows, heads)) + rows);
        let gelu = |input: f32| 0.5 * input * (1.0 + libm::erff(input / SQRT_2));
        self.output_norm.apply(
            self.feed_forward_out.apply(&self.feed_forward_in.apply(&rows).mapv_into(gelu)) + rows,
        )
    }

    fn attend(&self, rows: &Array2<f32>, heads: usize) -> Array2<f32> {
        let query = self.query.apply(rows);
        let key = self.key.apply(rows);
        let value = self.value.apply(rows);
        let width = rows.ncols() / heads;
        let mut attended = Array2::zeros(rows.dim());
        for head in 0..heads {
            let part = Slice::from(head * width..(head + 1) * width);
            let query = query.slice_axis(Axis(1), part);
            let key = key.slice_axis(Axis(1), part);
            let value = value.slice_axis(Axis(1), part);
            let mut shares = query.dot(&key.t()) / (width as f32).sqrt();
            for mut row in shares.rows_mut() {
                let top = row.fold(f32::MIN, |top, score| top.max(*score));
                row.mapv_inplace(|score| (score - top).exp());
                row /= row.sum();
            }
            attended.slice_axis_mut(Axis(1), part).assign(&shares.dot(&value));
        }
        attended
    }
}

impl Linear {
    fn apply(&self, rows: &Array2<f32>) -> Array2<f32> {
        rows.dot(&self.weight.t()) + &self.bias
    }
}

impl LayerNorm {
    fn apply(&self, mut rows: Array2<f32>) -> Array2<f32> {
        let width = rows.ncols() as f32;
        for mut row in rows.rows_mut() {
            row -= row.sum() / width;
            row /= (row.dot(&row) / width + NORM_EPSILON).sqrt();
        }
        rows * &self.weight + &self.bias
    }
}
