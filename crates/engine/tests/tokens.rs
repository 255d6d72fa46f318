//! Token counts, against those of the `tiktoken` library.

use germane::Tokenizer;

const TOKENIZERS: [Tokenizer; 2] = [Tokenizer::O200k, Tokenizer::Cl100k];

fn reference(tokenizer: Tokenizer) -> &'static tiktoken::CoreBpe {
    tiktoken::get_encoding(tokenizer.name()).expect("a known vocabulary")
}

fn assert_counted_alike(text: &str) {
    for tokenizer in TOKENIZERS {
        assert_eq!(
            tokenizer.count(text),
            reference(tokenizer).count(text),
            "{tokenizer:?} {text:?}"
        );
    }
}

#[test]
fn every_token_of_both_vocabularies_is_counted_as_the_library_does() {
    for tokenizer in TOKENIZERS {
        let reference = reference(tokenizer);
        let tokens =
            (0..reference.vocab_size() as u32).map(|rank| reference.decode_to_string(&[rank]));
        for token in tokens.flatten() {
            assert_eq!(tokenizer.count(&token), reference.count(&token), "{token:?}");
        }
    }
}

#[test]
fn mixed_spaces_cases_marks_and_scripts_are_counted_as_the_library_does() {
    let pieces = " | | |  |\n|\r\n|\r|\t|\u{a0}|\u{3000}|\u{2003}|\u{85}|\0|\u{7f}|the|Depot|HTTPServer|A|\
                  's|'LL|'ſ|'|'r|’|12345|7|٣|Ⅷ|/|...|({|é|É|ǅ|ʰ|\u{301}|\u{93e}|환불은|返金|。|склад|\
                  СКЛАД|ภาษาไทย|😀|internationalisation|--------";
    let pieces: Vec<&str> = pieces.split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String =
            (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_counted_alike(&text);
    }
}

#[test]
fn characters_from_all_of_unicode_are_counted_as_the_library_does() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3_000 {
        let first = random.char('\0'..'\u{20fff}') as u32;
        let near = |_| char::from_u32(first + random.u32(..200)).unwrap_or(' ');
        assert_counted_alike(&(0..8).map(near).collect::<String>());
    }
}

#[test]
fn words_of_every_length_are_counted_as_the_library_does() {
    let mut random = fastrand::Rng::with_seed(3);
    for length in (1..300).chain([1_000, 8_000]) {
        for alphabet in ["a", "ab", "etaoinshr", "=-", " ", "的一是不了", "оеаинт"] {
            let letters: Vec<char> = alphabet.chars().collect();
            let word: String =
                (0..length).map(|_| letters[random.usize(..letters.len())]).collect();
            assert_counted_alike(&word);
        }
    }
}
