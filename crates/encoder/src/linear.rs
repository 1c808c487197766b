//! A fully connected layer, multiplied in 8-bit integers. Nearly all the time is spent here.

use anyhow::Result;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::{ExtendInit, MinMax, Quantize};

use crate::weights::{Table, Weights};

/// For several rows at once the kernel first copies all weights into an order of its own.
const ROWS_WORTH_A_COPY: usize = 20;

pub struct Linear<'a> {
    /// A row for each output.
    weights: Table<'a>,
    bias: &'a [f32],
}

/// The input of a layer, a row for each word piece. It keeps its memory from one use to the next.
#[derive(Default)]
pub struct Input {
    kernel: GemmExecutor<u8, i8, i32>,
    values: Vec<u8>,
    /// For each row.
    scales: Vec<f32>,
    zeros: Vec<u8>,
    products: Vec<i32>,
}

impl Input {
    pub fn set(&mut self, rows: &[f32], columns: usize) {
        self.values.clear();
        self.values.reserve(rows.len());
        self.scales.clear();
        self.zeros.clear();
        for row in rows.chunks(columns) {
            let (least, most) = MinMax::new(row).dispatch();
            let (least, most) = (least.min(0.0), most.max(f32::EPSILON));
            let scale = (most - least) / f32::from(u8::MAX);
            let zero = (-least / scale).round() as u8;
            self.values.extend_init(|spare| {
                Quantize::new(row, &mut spare[..columns], 1.0 / scale, zero).dispatch()
            });
            self.scales.push(scale);
            self.zeros.push(zero);
        }
    }
}

impl<'a> Linear<'a> {
    pub fn new(weights: &Weights<'a>, layer: &str) -> Result<Self> {
        Ok(Self {
            weights: weights.table(layer)?,
            bias: weights.values(&format!("{layer}.bias"))?,
        })
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn apply(&self, input: &mut Input, output: &mut Vec<f32>) -> Result<()> {
        let columns = self.weights.columns();
        let weights = Matrix::try_from_data([self.outputs(), columns], self.weights.values)?;
        let weights = GemmInputB::Unpacked(weights.transposed());
        let rows = input.scales.len();
        let step = if rows < ROWS_WORTH_A_COPY { 1 } else { rows };
        input.products.resize(rows * self.outputs(), 0);
        let parts = input
            .values
            .chunks(step * columns)
            .zip(input.zeros.chunks(step));
        for ((values, zero_point), products) in
            parts.zip(input.products.chunks_mut(step * self.outputs()))
        {
            let values = GemmInputA::Unpacked(Matrix::try_from_data([step, columns], values)?);
            let options = GemmOptions {
                a_quant: Some(QuantParams { zero_point }),
                ..GemmOptions::default()
            };
            input.kernel.gemm(products, values, weights, options)?;
        }
        output.clear();
        for (products, row_scale) in input.products.chunks(self.outputs()).zip(&input.scales) {
            let terms = products.iter().zip(self.weights.scales).zip(self.bias);
            output.extend(
                terms.map(|((product, scale), bias)| *product as f32 * scale * row_scale + bias),
            );
        }
        Ok(())
    }
}
