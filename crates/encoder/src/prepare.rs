//! Turns the published model into the one file that is used from then on, a quarter of its size.

use anyhow::Result;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::pieces;
use crate::vector::quantised;
use crate::weights::{VOCABULARY, scales_of};

/// Some processors add two products in 16 bits, which weights of more than seven bits overflow.
const LARGEST_WEIGHT: f32 = 63.0;
/// The tables of embeddings are only looked up, never multiplied.
const LARGEST_EMBEDDING: f32 = 127.0;

struct Array {
    name: String,
    kind: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// From the published `model.safetensors` and `vocab.txt`.
pub fn prepare(weights: &[u8], vocabulary: &str) -> Result<Vec<u8>> {
    let index = pieces::index(vocabulary)?;
    let mut arrays = vec![Array {
        name: VOCABULARY.to_owned(),
        kind: Dtype::U8,
        shape: vec![index.len()],
        bytes: index,
    }];
    for (name, tensor) in SafeTensors::deserialize(weights)?.iter() {
        match tensor.shape() {
            _ if tensor.dtype() != Dtype::F32 || name.starts_with("pooler") => {}
            &[rows, columns] => arrays.extend(table(name, tensor.data(), rows, columns)),
            shape => arrays.push(Array {
                name: name.to_owned(),
                kind: Dtype::F32,
                shape: shape.to_vec(),
                bytes: tensor.data().to_vec(),
            }),
        }
    }
    let mut views = Vec::new();
    for array in &arrays {
        let view = TensorView::new(array.kind, array.shape.clone(), &array.bytes)?;
        views.push((&array.name, view));
    }
    Ok(safetensors::serialize(views, None)?)
}

/// A matrix as small integers, and the scale of each of its rows.
fn table(name: &str, matrix: &[u8], rows: usize, columns: usize) -> [Array; 2] {
    let largest = if name.starts_with("embeddings") {
        LARGEST_EMBEDDING
    } else {
        LARGEST_WEIGHT
    };
    let mut values = Vec::new();
    let mut scales = Vec::new();
    for row in matrix.as_chunks().0.chunks(columns) {
        let row: Vec<_> = row.iter().copied().map(f32::from_le_bytes).collect();
        let (scale, integers) = quantised(&row, largest);
        scales.extend(scale.to_le_bytes());
        values.extend(integers.map(i8::cast_unsigned));
    }
    [
        Array {
            name: name.to_owned(),
            kind: Dtype::I8,
            shape: vec![rows, columns],
            bytes: values,
        },
        Array {
            name: scales_of(name),
            kind: Dtype::F32,
            shape: vec![rows],
            bytes: scales,
        },
    ]
}
