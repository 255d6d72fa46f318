//! BERT's forward pass on one sequence. Nothing is padded or batched, so a text's result does not
//! depend on any other text.

use std::ops::Range;

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::files::Shape;
use super::weights::Weights;
use crate::Error;

const SHAPES_FIT: &str = "the shapes were checked when the model was loaded";

pub(super) struct Bert {
    shape: Shape,
    weights: Weights,
    words: Range<usize>,
    /// Each position's embedding plus that of the first token type.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// Queries, keys and values side by side.
    attention: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

struct Linear {
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Bert {
    pub fn load(weights: Weights, shape: Shape) -> Result<Self, Error> {
        let table = |name, rows| {
            weights
                .locate(&format!("embeddings.{name}_embeddings.weight"), &[rows, shape.hidden_size])
        };
        let types = weights.floats(table("token_type", shape.type_vocab_size)?);
        let mut positions = weights.floats(table("position", shape.max_position_embeddings)?);
        positions.chunks_mut(shape.hidden_size).for_each(|position| add(position, &types));
        let layers = (0..shape.num_hidden_layers).map(|at| Layer::load(&weights, at, shape));
        Ok(Self {
            shape,
            words: table("word", shape.vocab_size)?,
            positions,
            norm: Norm::load(&weights, "embeddings.LayerNorm", shape)?,
            layers: layers.collect::<Result<_, _>>()?,
            weights,
        })
    }

    /// The last layer's state of each token, row after row.
    ///
    /// Panics on no tokens, an id outside the vocabulary, or more tokens than positions.
    pub fn states(&self, ids: &[u32]) -> Vec<f32> {
        let Shape { hidden_size: width, intermediate_size, .. } = self.shape;
        let row_bytes = width * size_of::<f32>();
        let word = |&id: &u32| {
            let start = self.words.start + id as usize * row_bytes;
            self.weights.floats(start..start + row_bytes)
        };
        let mut states: Vec<f32> = ids.iter().flat_map(word).collect();
        add(&mut states, &self.positions);
        self.norm.apply(&mut states);

        let gemm = GemmExecutor::new();
        let buffer = |width| vec![0.0; ids.len() * width];
        let (mut projected, mut attended, mut wide) =
            (buffer(3 * width), buffer(width), buffer(intermediate_size));
        for layer in &self.layers {
            layer.attention.apply(&gemm, &states, 0.0, &mut projected);
            self.attend(&gemm, &projected, &mut attended);
            layer.attention_output.apply(&gemm, &attended, 1.0, &mut states);
            layer.attention_norm.apply(&mut states);
            layer.widen.apply(&gemm, &states, 0.0, &mut wide);
            Gelu {}.map_mut(&mut wide);
            layer.narrow.apply(&gemm, &wide, 1.0, &mut states);
            layer.output_norm.apply(&mut states);
        }
        states
    }

    fn attend(&self, gemm: &GemmExecutor, projected: &[f32], output: &mut [f32]) {
        let width = self.shape.hidden_size;
        let (tokens, size) = (output.len() / width, width / self.shape.num_attention_heads);
        let (mut scores, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * size]);
        for head in (0..width).step_by(size) {
            let [queries, keys, values] = [0, width, 2 * width].map(|start| {
                let numbers = &projected[start + head..];
                Matrix::from_slice_with_strides([tokens, size], numbers, [3 * width, 1])
                    .expect(SHAPES_FIT)
            });
            let scaled = GemmOptions { alpha: 1.0 / (size as f32).sqrt(), ..Default::default() };
            multiply(gemm, queries, GemmInputB::Unpacked(keys.transposed()), scaled, &mut scores);
            scores.chunks_mut(tokens).for_each(|row| _ = Softmax::new_mut(row).dispatch());
            let shares = Matrix::from_data([tokens, tokens], &*scores);
            multiply(gemm, shares, GemmInputB::Unpacked(values), Default::default(), &mut mixed);
            for (row, mixed) in output.chunks_mut(width).zip(mixed.chunks(size)) {
                row[head..head + size].copy_from_slice(mixed);
            }
        }
    }
}

impl Layer {
    fn load(weights: &Weights, at: usize, shape: Shape) -> Result<Self, Error> {
        let (width, wide) = (shape.hidden_size, shape.intermediate_size);
        let name = |part: &str| format!("encoder.layer.{at}.{part}");
        let linear = |part, inputs, outputs| Linear::load(weights, &[name(part)], inputs, outputs);
        let attention = ["query", "key", "value"].map(|it| name(&format!("attention.self.{it}")));
        Ok(Self {
            attention: Linear::load(weights, &attention, width, width)?,
            attention_output: linear("attention.output.dense", width, width)?,
            attention_norm: Norm::load(weights, &name("attention.output.LayerNorm"), shape)?,
            widen: linear("intermediate.dense", width, wide)?,
            narrow: linear("output.dense", wide, width)?,
            output_norm: Norm::load(weights, &name("output.LayerNorm"), shape)?,
        })
    }
}

impl Linear {
    /// Joins the named layers, which have `outputs` each, into one.
    fn load(
        from: &Weights,
        names: &[String],
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, Error> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.append(&mut from.tensor(&format!("{name}.weight"), &[outputs, inputs])?);
            bias.append(&mut from.tensor(&format!("{name}.bias"), &[outputs])?);
        }
        let weights = Matrix::from_data([bias.len(), inputs], &*weights);
        Ok(Self { weights: <GemmExecutor>::new().prepack_b(weights.transposed()), bias, inputs })
    }

    /// `residual` is how much of `output` is added to the result: 0 or 1.
    fn apply(&self, gemm: &GemmExecutor, input: &[f32], residual: f32, output: &mut [f32]) {
        let input = Matrix::from_data([input.len() / self.inputs, self.inputs], input);
        let bias = Some(BiasVector::Row(&*self.bias));
        let options = GemmOptions { beta: residual, bias, ..Default::default() };
        multiply(gemm, input, GemmInputB::Packed(&self.weights), options, output);
    }
}

impl Norm {
    fn load(weights: &Weights, name: &str, shape: Shape) -> Result<Self, Error> {
        let tensor = |part| weights.tensor(&format!("{name}.{part}"), &[shape.hidden_size]);
        Ok(Self { scale: tensor("weight")?, bias: tensor("bias")?, epsilon: shape.layer_norm_eps })
    }

    fn apply(&self, states: &mut [f32]) {
        for row in states.chunks_mut(self.scale.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

fn multiply(
    gemm: &GemmExecutor,
    left: Matrix,
    right: GemmInputB<f32>,
    options: GemmOptions<f32, f32, f32>,
    output: &mut [f32],
) {
    gemm.gemm(output, GemmInputA::Unpacked(left), right, options).expect(SHAPES_FIT);
}

pub(super) fn add(sum: &mut [f32], values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
