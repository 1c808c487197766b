//! The named arrays of a prepared model, read in place.

use anyhow::{Result, anyhow, ensure};
use bytemuck::Pod;
use safetensors::SafeTensors;

pub const VOCABULARY: &str = "vocabulary";

pub struct Weights<'a>(SafeTensors<'a>);

/// A matrix of small integers. A row's true values are those times its scale.
pub struct Table<'a> {
    pub values: &'a [i8],
    pub scales: &'a [f32],
}

/// Where the scales of a table are kept.
pub fn scales_of(table: &str) -> String {
    format!("{table}.scales")
}

impl<'a> Weights<'a> {
    pub fn new(file: &'a [u8]) -> Result<Self> {
        Ok(Self(SafeTensors::deserialize(file)?))
    }

    pub fn values<T: Pod>(&self, name: &str) -> Result<&'a [T]> {
        let bytes = self.0.tensor(name)?.data();
        bytemuck::try_cast_slice(bytes).map_err(|error| anyhow!("{name}: {error}"))
    }

    pub fn table(&self, layer: &str) -> Result<Table<'a>> {
        let name = format!("{layer}.weight");
        let table = Table {
            values: self.values(&name)?,
            scales: self.values(&scales_of(&name))?,
        };
        ensure!(!table.scales.is_empty(), "{name} is empty");
        Ok(table)
    }
}

impl Table<'_> {
    pub fn columns(&self) -> usize {
        self.values.len() / self.scales.len()
    }

    /// Adds the true values of a row to `sum`.
    pub fn add_row(&self, row: usize, sum: &mut [f32]) {
        let values = &self.values[row * self.columns()..];
        for (sum, value) in sum.iter_mut().zip(values) {
            *sum += f32::from(*value) * self.scales[row];
        }
    }
}
