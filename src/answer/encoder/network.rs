//! DistilBERT's forward pass.

use std::f32::consts::SQRT_2;

use ndarray::{Array1, Array2, Axis, Slice};
use safetensors::{Dtype, SafeTensors};

use super::Config;

const NORM_EPSILON: f32 = 1e-12;

pub struct Network {
    pieces: Array2<f32>,
    positions: Array2<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    heads: usize,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

struct Linear {
    weight: Array2<f32>,
    bias: Array1<f32>,
}

struct Norm {
    weight: Array1<f32>,
    bias: Array1<f32>,
}

/// Hands out a file's tensors only in the shapes asked for, so the arithmetic cannot mismatch.
struct Weights<'a>(SafeTensors<'a>);

impl Weights<'_> {
    fn numbers(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let tensor = self.0.tensor(&format!("distilbert.{name}")).or_else(|_| self.0.tensor(name));
        let tensor = tensor.ok().filter(|it| it.dtype() == Dtype::F32 && it.shape() == shape);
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

    fn norm(&self, name: &str, width: usize) -> Result<Norm, String> {
        let part = |part| self.numbers(&format!("{name}.{part}"), &[width]).map(Array1::from);
        Ok(Norm { weight: part("weight")?, bias: part("bias")? })
    }
}

impl Network {
    /// The first `layers` layers of the network in a safetensors file.
    pub fn new(file: &[u8], config: &Config, layers: usize) -> Result<Self, String> {
        let weights = Weights(SafeTensors::deserialize(file).map_err(|error| error.to_string())?);
        let Config { dim, hidden_dim, max_position_embeddings: positions, .. } = *config;
        let layer = |index| {
            let name = |part| format!("transformer.layer.{index}.{part}");
            Ok(Layer {
                query: weights.linear(&name("attention.q_lin"), dim, dim)?,
                key: weights.linear(&name("attention.k_lin"), dim, dim)?,
                value: weights.linear(&name("attention.v_lin"), dim, dim)?,
                mix: weights.linear(&name("attention.out_lin"), dim, dim)?,
                attention_norm: weights.norm(&name("sa_layer_norm"), dim)?,
                widen: weights.linear(&name("ffn.lin1"), dim, hidden_dim)?,
                narrow: weights.linear(&name("ffn.lin2"), hidden_dim, dim)?,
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
        let rows = self.attention_norm.apply(self.mix.apply(&self.attend(&rows, heads)) + rows);
        let gelu = |x: f32| 0.5 * x * (1.0 + libm::erff(x / SQRT_2));
        self.output_norm.apply(self.narrow.apply(&self.widen.apply(&rows).mapv_into(gelu)) + rows)
    }

    fn attend(&self, rows: &Array2<f32>, heads: usize) -> Array2<f32> {
        let [query, key, value] = [&self.query, &self.key, &self.value].map(|it| it.apply(rows));
        let (width, mut attended) = (rows.ncols() / heads, Array2::zeros(rows.dim()));
        for head in 0..heads {
            let part = Slice::from(head * width..(head + 1) * width);
            let [query, key, value] = [&query, &key, &value].map(|it| it.slice_axis(Axis(1), part));
            let mut shares = query.dot(&key.t()) / (width as f32).sqrt();
            for mut row in shares.rows_mut() {
                let top = row.fold(f32::MIN, |top, it| top.max(*it));
                row.mapv_inplace(|it| (it - top).exp());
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

impl Norm {
    fn apply(&self, mut rows: Array2<f32>) -> Array2<f32> {
        let width = rows.ncols() as f32;
        for mut row in rows.rows_mut() {
            row -= row.sum() / width;
            row /= (row.dot(&row) / width + NORM_EPSILON).sqrt();
        }
        rows * &self.weight + &self.bias
    }
}
