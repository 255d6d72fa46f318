//! Arithmetic that gives the same bits on every machine, which the system's maths library does not.

/// The natural logarithm of a positive number, to about four digits.
pub(crate) fn ln(x: f32) -> f32 {
    let bits = x.to_bits();
    let exponent = (bits >> 23) as i32 - 127;
    let mantissa = f32::from_bits(bits & 0x007F_FFFF | 0x3F80_0000);
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let square = t * t;
    exponent as f32 * std::f32::consts::LN_2 + t * (2.0 + square * (0.666_666_7 + square * 0.436))
}

/// Scales the values so that they add up to 1, unless all are 0.
pub(crate) fn normalise(values: &mut [f32]) {
    let sum: f64 = values.iter().copied().map(f64::from).sum();
    if sum > 0.0 {
        let scale = (1.0 / sum) as f32;
        values.iter_mut().for_each(|value| *value *= scale);
    }
}

pub(crate) fn max(values: &[f32]) -> f32 {
    values.iter().copied().fold(0.0, f32::max)
}

/// Moves values towards others, by a share of the way.
pub(crate) fn mix(values: &mut [f32], others: &[f32], share: f32) {
    for (value, other) in values.iter_mut().zip(others) {
        *value += share * (other - *value);
    }
}
