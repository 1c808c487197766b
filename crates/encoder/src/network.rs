//! The model itself: a BERT encoder, whose outputs for the word pieces are averaged.

use std::ops::Range;

use anyhow::{Result, ensure};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::WIDTH;
use crate::linear::{Input, Linear};
use crate::vector::add;
use crate::weights::{Table, Weights};

const LAYERS: usize = 6;
const HEAD_WIDTH: usize = 32;
const NORM_EPSILON: f32 = 1e-12;

pub struct Network<'a> {
    words: Table<'a>,
    positions: Table<'a>,
    segments: Table<'a>,
    norm: Norm<'a>,
    layers: Vec<Layer<'a>>,
    scratch: Scratch,
}

struct Layer<'a> {
    query: Linear<'a>,
    key: Linear<'a>,
    value: Linear<'a>,
    attended: Linear<'a>,
    attended_norm: Norm<'a>,
    widening: Linear<'a>,
    narrowing: Linear<'a>,
    norm: Norm<'a>,
}

struct Norm<'a> {
    scale: &'a [f32],
    bias: &'a [f32],
}

/// Memory that all layers use in turn, since fresh pages are slow to get.
#[derive(Default)]
struct Scratch {
    kernel: GemmExecutor,
    input: Input,
    queries: Vec<f32>,
    keys: Vec<f32>,
    values: Vec<f32>,
    output: Vec<f32>,
}

impl<'a> Network<'a> {
    pub fn new(weights: &Weights<'a>) -> Result<Self> {
        let layers = (0..LAYERS).map(|number| Layer::new(weights, number));
        Ok(Self {
            words: weights.table("embeddings.word_embeddings")?,
            positions: weights.table("embeddings.position_embeddings")?,
            segments: weights.table("embeddings.token_type_embeddings")?,
            norm: Norm::new(weights, "embeddings.LayerNorm")?,
            layers: layers.collect::<Result<_>>()?,
            scratch: Scratch::default(),
        })
    }

    /// For the pieces of each text, the sum of their outputs. It has the direction of their average.
    pub fn run(&mut self, texts: &[Vec<u32>]) -> Result<Vec<[f32; WIDTH]>> {
        let mut state = Vec::new();
        let mut spans = Vec::new();
        for pieces in texts {
            let start = state.len();
            for (position, piece) in pieces.iter().enumerate() {
                state.extend(self.embedding(*piece as usize, position)?);
            }
            spans.push(start..state.len());
        }
        self.norm.apply(&mut state);
        for layer in &self.layers {
            layer.attend(&mut state, &spans, &mut self.scratch)?;
            layer.feed_forward(&mut state, &mut self.scratch)?;
        }
        let sum = |span: Range<usize>| {
            let mut sum = [0.0; WIDTH];
            state[span].chunks(WIDTH).for_each(|row| add(&mut sum, row));
            sum
        };
        Ok(spans.into_iter().map(sum).collect())
    }

    fn embedding(&self, piece: usize, position: usize) -> Result<[f32; WIDTH]> {
        ensure!(piece < self.words.scales.len(), "the model is damaged");
        let mut row = [0.0; WIDTH];
        self.words.add_row(piece, &mut row);
        self.positions.add_row(position, &mut row);
        self.segments.add_row(0, &mut row);
        Ok(row)
    }
}

impl<'a> Layer<'a> {
    fn new(weights: &Weights<'a>, number: usize) -> Result<Self> {
        let name = |part: &str| format!("encoder.layer.{number}.{part}");
        let linear = |part: &str| Linear::new(weights, &name(part));
        Ok(Self {
            query: linear("attention.self.query")?,
            key: linear("attention.self.key")?,
            value: linear("attention.self.value")?,
            attended: linear("attention.output.dense")?,
            attended_norm: Norm::new(weights, &name("attention.output.LayerNorm"))?,
            widening: linear("intermediate.dense")?,
            narrowing: linear("output.dense")?,
            norm: Norm::new(weights, &name("output.LayerNorm"))?,
        })
    }

    /// `spans` are the parts of `state` that belong to one text each.
    fn attend(
        &self,
        state: &mut [f32],
        spans: &[Range<usize>],
        scratch: &mut Scratch,
    ) -> Result<()> {
        scratch.input.set(state, WIDTH);
        self.query.apply(&mut scratch.input, &mut scratch.queries)?;
        self.key.apply(&mut scratch.input, &mut scratch.keys)?;
        self.value.apply(&mut scratch.input, &mut scratch.values)?;
        scratch.output.resize(state.len(), 0.0);
        for span in spans {
            scratch.mix_values(span.clone())?;
        }
        scratch.input.set(&scratch.output, WIDTH);
        self.attended
            .apply(&mut scratch.input, &mut scratch.output)?;
        add(state, &scratch.output);
        self.attended_norm.apply(state);
        Ok(())
    }

    fn feed_forward(&self, state: &mut [f32], scratch: &mut Scratch) -> Result<()> {
        let Scratch { input, output, .. } = scratch;
        input.set(state, WIDTH);
        self.widening.apply(input, output)?;
        Gelu {}.map_mut(output);
        input.set(output, self.widening.outputs());
        self.narrowing.apply(input, output)?;
        add(state, output);
        self.norm.apply(state);
        Ok(())
    }
}

impl Scratch {
    /// For each head, gives each piece the values of all pieces of its text, weighted by how their keys fit its query.
    fn mix_values(&mut self, span: Range<usize>) -> Result<()> {
        let pieces = span.len() / WIDTH;
        let mut attention = vec![0.0; pieces * pieces];
        let mut mixed = vec![0.0; pieces * HEAD_WIDTH];
        for start in (0..WIDTH).step_by(HEAD_WIDTH) {
            let [queries, keys, values] = [&self.queries, &self.keys, &self.values].map(|all| {
                Matrix::from_slice_with_strides(
                    [pieces, HEAD_WIDTH],
                    &all[span.start + start..],
                    [WIDTH, 1],
                )
            });
            let scaled = GemmOptions {
                alpha: (HEAD_WIDTH as f32).sqrt().recip(),
                ..GemmOptions::default()
            };
            let keys = GemmInputB::Unpacked(keys?.transposed());
            self.kernel
                .gemm(&mut attention, GemmInputA::Unpacked(queries?), keys, scaled)?;
            for row in attention.chunks_mut(pieces) {
                Softmax::new_mut(row).dispatch();
            }
            let weights = GemmInputA::Unpacked(Matrix::from_data([pieces, pieces], &attention[..]));
            self.kernel.gemm(
                &mut mixed,
                weights,
                GemmInputB::Unpacked(values?),
                GemmOptions::default(),
            )?;
            for (row, part) in self.output[span.clone()]
                .chunks_mut(WIDTH)
                .zip(mixed.chunks(HEAD_WIDTH))
            {
                row[start..start + HEAD_WIDTH].copy_from_slice(part);
            }
        }
        Ok(())
    }
}

impl<'a> Norm<'a> {
    fn new(weights: &Weights<'a>, layer: &str) -> Result<Self> {
        Ok(Self {
            scale: weights.values(&format!("{layer}.weight"))?,
            bias: weights.values(&format!("{layer}.bias"))?,
        })
    }

    fn apply(&self, state: &mut [f32]) {
        for row in state.chunks_mut(WIDTH) {
            let mean = Sum::new(row).dispatch() / WIDTH as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / WIDTH as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + NORM_EPSILON).sqrt().recip(),
                element_scale: Some(self.scale),
                bias: 0.0,
                element_bias: Some(self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
