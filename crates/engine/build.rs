//! Lays out the vocabularies and the characters' classes as tables that need no loading.
//!
//! Reading a vocabulary at run time would cost each process 60 ms and 40 MB.

#[path = "src/tokens/layout.rs"]
mod layout;

use std::cmp::Reverse;
use std::path::PathBuf;
use std::{env, fs, io};

use layout::{BLOCK, BUCKETS, CLOSES, LETTER, NO_RANK, NUMBER, OPENS, PREFIX, SPACE, SYMBOL};
use regex_syntax::hir::{Class, HirKind};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/tokens/layout.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for name in ["o200k_base", "cl100k_base"] {
        let encoding = tiktoken::get_encoding(name).expect("the vocabulary's feature is on");
        let ranks = 0..encoding.vocab_size() as u32;
        let tokens: Vec<Vec<u8>> = ranks.map(|rank| encoding.decode(&[rank])).collect();
        let (pilots, slots) = perfect_table(&tokens);
        fs::write(folder.join(format!("{name}.pilots")), pilots.as_flattened())?;
        fs::write(folder.join(format!("{name}.slots")), slots.as_flattened())?;
        fs::write(folder.join(format!("{name}.pairs")), pair_ranks(&tokens).as_flattened())?;
    }
    let (places, blocks) = classes();
    fs::write(folder.join("classes.places"), places)?;
    fs::write(folder.join("classes.blocks"), blocks.as_flattened())
}

/// Places the fullest buckets first, each with the first pilot that finds its tokens free slots.
fn perfect_table(tokens: &[Vec<u8>]) -> (Vec<[u8; 2]>, Vec<[u8; 8]>) {
    let mut buckets = vec![Vec::new(); BUCKETS];
    for (rank, token) in (0_u64..).zip(tokens) {
        let hash = layout::hash(token, 0..token.len());
        buckets[layout::bucket(hash)].push((hash, rank));
    }
    let mut order: Vec<usize> = (0..BUCKETS).collect();
    order.sort_by_key(|&bucket| Reverse(buckets[bucket].len()));

    let empty = u64::from(NO_RANK).to_le_bytes();
    let mut slots = vec![empty; tokens.len().next_power_of_two()];
    let mut pilots = vec![[0; 2]; BUCKETS];
    for bucket in order {
        let free_places = |pilot| {
            let mut places = Vec::new();
            for &(hash, _) in &buckets[bucket] {
                let place = layout::slot(hash, pilot, slots.len());
                (slots[place] == empty && !places.contains(&place)).then(|| places.push(place))?;
            }
            Some((pilot, places))
        };
        let (pilot, places) = (0..=u16::MAX).find_map(free_places).expect("the hashes differ");
        pilots[bucket] = pilot.to_le_bytes();
        for (place, (hash, rank)) in places.into_iter().zip(&buckets[bucket]) {
            slots[place] = (hash & !u64::from(NO_RANK) | rank).to_le_bytes();
        }
    }
    (pilots, slots)
}

/// The rank of every pair of bytes.
fn pair_ranks(tokens: &[Vec<u8>]) -> Vec<[u8; 4]> {
    let mut pairs = vec![NO_RANK.to_le_bytes(); 1 << 16];
    for (rank, token) in (0_u32..).zip(tokens) {
        if let [first, second] = token[..] {
            pairs[usize::from(u16::from_be_bytes([first, second]))] = rank.to_le_bytes();
        }
    }
    pairs
}

/// For each block of characters its place among the distinct blocks, and those blocks.
fn classes() -> (Vec<u8>, Vec<[u8; BLOCK]>) {
    let mut classes = vec![0; char::MAX as usize + 1];
    for (class, pattern) in [
        (OPENS, r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"),
        (CLOSES, r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"),
        (LETTER, r"\p{L}"),
        (NUMBER, r"\p{N}"),
        (SPACE, r"\s"),
        (SYMBOL, r"[^\s\p{L}\p{N}]"),
        (PREFIX, r"[^\r\n\p{L}\p{N}]"),
    ] {
        let Ok(HirKind::Class(Class::Unicode(set))) =
            regex_syntax::parse(pattern).map(|parsed| parsed.into_kind())
        else {
            unreachable!("{pattern} is a class of characters")
        };
        for range in set.iter() {
            classes[range.start() as usize..=range.end() as usize]
                .iter_mut()
                .for_each(|classes| *classes |= class);
        }
    }
    let mut blocks = Vec::new();
    let place = |block: &[u8; BLOCK]| {
        let place = blocks.iter().position(|known| known == block).unwrap_or_else(|| {
            blocks.push(*block);
            blocks.len() - 1
        });
        u8::try_from(place).expect("there are at most 256 distinct blocks")
    };
    (classes.as_chunks().0.iter().map(place).collect(), blocks)
}
