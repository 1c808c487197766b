//! A text's meaning, in the two sizes in which it is kept.

use crate::WIDTH;

/// A direction, with one byte for each dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector(pub [i8; WIDTH]);

/// The signs of a vector alone. It is an eighth of the size, and enough to rule most vectors out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sketch(pub [u8; WIDTH / 8]);

/// What a set of vectors has in common. Taking it away leaves what tells them apart.
pub struct Centre([f32; WIDTH]);

/// The values as integers up to `largest`, and the scale that turns those back.
pub(crate) fn quantised(values: &[f32], largest: f32) -> (f32, impl Iterator<Item = i8>) {
    let magnitudes = values.iter().map(|value| value.abs());
    let scale = magnitudes.fold(f32::MIN_POSITIVE, f32::max) / largest;
    (
        scale,
        values
            .iter()
            .map(move |value| (value / scale).round() as i8),
    )
}

impl Vector {
    pub(crate) fn new(values: &[f32; WIDTH]) -> Self {
        let (_, mut integers) = quantised(values, f32::from(i8::MAX));
        Self(std::array::from_fn(|_| integers.next().unwrap_or(0)))
    }

    /// The cosine of the angle between two vectors: 1 for the same meaning, about 0 for unrelated texts.
    pub fn similarity(&self, other: &Self) -> f32 {
        let lengths = (self.dot(self) * other.dot(other)).sqrt();
        self.dot(other) / lengths.max(1.0)
    }

    /// The same direction, with a length of 1.
    fn unit(&self) -> [f32; WIDTH] {
        let length = self.dot(self).sqrt().max(1.0);
        self.0.map(|value| f32::from(value) / length)
    }

    fn dot(&self, other: &Self) -> f32 {
        let pairs = self.0.iter().zip(&other.0);
        pairs
            .map(|(a, b)| i32::from(*a) * i32::from(*b))
            .sum::<i32>() as f32
    }

    pub fn sketch(&self) -> Sketch {
        let signs = |eight: &[i8; 8]| {
            eight
                .iter()
                .fold(0, |bits, value| bits << 1 | u8::from(*value > 0))
        };
        Sketch(std::array::from_fn(|byte| {
            signs(&self.0.as_chunks().0[byte])
        }))
    }
}

impl Centre {
    /// A few vectors say little of what is common, so `neutral` empty ones are counted with them.
    pub fn of<'a>(vectors: impl Iterator<Item = &'a Vector>, neutral: usize) -> Self {
        let mut sum = [0.0; WIDTH];
        let mut count = neutral;
        for vector in vectors {
            add(&mut sum, &vector.unit());
            count += 1;
        }
        Self(sum.map(|sum| sum / count.max(1) as f32))
    }

    pub fn remove_from(&self, vector: &Vector) -> Vector {
        let unit = vector.unit();
        Vector::new(&std::array::from_fn(|index| unit[index] - self.0[index]))
    }
}

pub(crate) fn add(sum: &mut [f32], values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += value;
    }
}

impl Sketch {
    /// The number of signs that differ.
    #[inline]
    pub fn distance(&self, other: &Self) -> u32 {
        let pairs = self.0.as_chunks().0.iter().zip(other.0.as_chunks().0);
        pairs
            .map(|(a, b)| (u64::from_ne_bytes(*a) ^ u64::from_ne_bytes(*b)).count_ones())
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_the_opposite_and_an_empty_vector_are_told_apart() {
        let values: [f32; WIDTH] =
            std::array::from_fn(|index| if index % 3 == 0 { 0.5 } else { -2.0 });
        let vector = Vector::new(&values);
        let opposite = Vector::new(&values.map(|value| -7.0 * value));
        assert!((vector.similarity(&vector) - 1.0).abs() < 1e-6);
        assert!((vector.similarity(&opposite) + 1.0).abs() < 1e-6);
        assert_eq!(vector.similarity(&Vector::new(&[f32::NAN; WIDTH])), 0.0);
        assert_eq!(vector.sketch().distance(&vector.sketch()), 0);
        assert_eq!(vector.sketch().distance(&opposite.sketch()), WIDTH as u32);
    }
}
