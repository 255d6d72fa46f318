//! Prints the vectors of the lines of standard input, as JSON: `embed MODEL < lines.txt`.

use std::error::Error;
use std::io;

use germane_semantic::{Embedder, Model, Params, Vector};

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args().nth(1).ok_or("usage: embed MODEL < lines.txt")?;
    let embedder = Embedder::open(&Model::new(&name, Params::new())?)?;
    let vectors = embedder.embed(&io::stdin().lines().collect::<Result<Vec<_>, _>>()?)?;
    println!("{}", serde_json::to_string(&vectors.iter().map(Vector::values).collect::<Vec<_>>())?);
    Ok(())
}
