use std::sync::Arc;

/// An embedding, scaled to length 1. Clones share their numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct Vector(Arc<[f32]>);

impl Vector {
    /// Scales the numbers, unless there are none or one is not finite. All zeros stay zeros.
    pub(crate) fn unit(values: &[f32]) -> Option<Self> {
        let length = values.iter().map(|&value| f64::from(value) * f64::from(value)).sum::<f64>();
        let length = length.is_finite().then(|| length.sqrt().max(f64::MIN_POSITIVE))?;
        let scaled = values.iter().map(|&value| (f64::from(value) / length) as f32);
        (!values.is_empty()).then(|| Self(scaled.collect()))
    }

    /// The numbers.
    pub fn values(&self) -> &[f32] {
        &self.0
    }

    /// The cosine of the angle to another vector of the same model, from -1 to 1.
    pub fn similarity(&self, other: &Self) -> f32 {
        self.0.iter().zip(&*other.0).map(|(a, b)| a * b).sum()
    }

    /// The numbers as little-endian `f32`.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|value| value.to_le_bytes()).collect()
    }

    /// The vector that [`to_bytes`](Self::to_bytes) gave, bit for bit, or `None` for damaged bytes.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let vector = Self(floats(bytes).into());
        let whole =
            bytes.len().is_multiple_of(4) && (vector.similarity(&vector) - 1.0).abs() < 1e-4;
        whole.then_some(vector)
    }
}

pub(crate) fn floats(little_endian: &[u8]) -> Vec<f32> {
    little_endian.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}
