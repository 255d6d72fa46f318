//! Tells a misspelt name from an unrelated one.

/// The known name that `name` is a slip of the fingers away from, if any.
pub fn meant<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name[..name.floor_char_boundary(64)].to_ascii_lowercase();
    known
        .into_iter()
        .filter(|known| known.len().abs_diff(name.len()) <= 2)
        .map(|known| (strsim::osa_distance(&name, known), known))
        .filter(|&(distance, known)| distance <= if known.len() < 10 { 1 } else { 2 })
        .min()
        .map(|(_, known)| known)
}
