//! Real models, downloaded on the first run.

use std::fs;
use std::sync::LazyLock;

use germane::{Document, Options, Query, Target, compress_with};
use germane_semantic::{Embedder, Embedders, Error, Model, with_scorer};
use serde_json::{Value, json};

const ENGLISH: &str = "sentence-transformers/all-MiniLM-L6-v2";
const MULTILINGUAL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

fn model(name: &str, params: Value) -> Result<Model, Error> {
    Model::new(name, serde_json::from_value(params).unwrap())
}

/// One test at a time asks, so that a model is downloaded once.
fn open(name: &str) -> Embedder {
    static OPEN: LazyLock<parking_lot::Mutex<Embedders>> = LazyLock::new(Default::default);
    OPEN.lock().get(&model(name, json!({})).unwrap()).unwrap()
}

fn shelves(count: usize) -> String {
    (0..count).map(|n| format!("Shelf {n} holds spare parts. ")).collect()
}

/// `reference.json` has every 32nd number of each vector from sentence-transformers 6.3.0.
#[test]
fn vectors_agree_with_sentence_transformers_also_for_a_text_that_is_too_long() {
    let reference: Value = serde_json::from_str(include_str!("reference.json")).unwrap();
    let mut texts: Vec<String> = serde_json::from_value(reference["texts"].clone()).unwrap();
    texts.push(shelves(150));
    for name in [ENGLISH, MULTILINGUAL] {
        let expected: Vec<Vec<f32>> = serde_json::from_value(reference[name].clone()).unwrap();
        let vectors = open(name).embed(&texts).unwrap();
        assert_eq!((vectors.len(), vectors[0].values().len()), (expected.len(), 384));
        for (at, (vector, expected)) in vectors.iter().zip(expected).enumerate() {
            let pairs = vector.values().iter().step_by(32).zip(expected);
            let error = pairs.map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
            assert!(error < 1e-5, "{name}, text {at}: off by {error}");
        }
    }
}

#[test]
fn a_text_has_the_same_bits_in_any_batch_and_on_any_number_of_threads() {
    let texts = [shelves(1), shelves(40), String::new(), shelves(7), shelves(1)];
    let together = open(ENGLISH).embed(&texts).unwrap();
    for threads in [1, 3, 8] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let uncached = Embedder::open(&model(ENGLISH, json!({})).unwrap()).unwrap();
        for (text, expected) in texts.iter().zip(&together) {
            assert_eq!(&pool.install(|| uncached.embed(&[text])).unwrap()[0], expected);
        }
    }
}

fn handbook() -> String {
    let rooms = ["archive", "canteen", "garage", "lobby", "studio", "workshop"];
    let mut rules: Vec<String> = (0..36)
        .map(|n| {
            let (room, day) = (rooms[n % 6], n + 3);
            format!("The {room} in wing {n} is inspected every {day} days, and its report is filed with the facilities desk.")
        })
        .collect();
    rules[23] = "The lobby in wing 23 is open to dogs and cats every day, if they are kept on a leash by their owners.".into();
    rules.join(" ")
}

fn keeps_the_rule_on_pets(embedder: Option<&Embedder>, query: &str) -> bool {
    let (text, options) = (handbook(), Options::from(Target::Ratio(7.0)));
    let (document, query) = (Document::new(&text, &options).unwrap(), Query::new(query).unwrap());
    let result = with_scorer(embedder, |scorer| compress_with(&document, &query, scorer, &options));
    result.unwrap().unwrap().text.contains("dogs and cats")
}

#[test]
fn a_model_finds_evidence_that_the_questions_words_lead_away_from() {
    for (name, query) in [
        (ENGLISH, "Can I take a pet to the canteen?"),
        (MULTILINGUAL, "Darf ich meinen Hund in die Garage mitbringen?"),
    ] {
        assert!(!keeps_the_rule_on_pets(None, query), "{query}");
        assert!(keeps_the_rule_on_pets(Some(&open(name)), query), "{query}");
    }
}

#[test]
fn fused_chances_add_up_to_one_whatever_the_text() {
    let json = json!({"rules": handbook().split(". ").take(5).collect::<Vec<_>>()}).to_string();
    let repeated =
        "The same line of some twenty tokens comes again and again and again.\n".repeat(900);
    for text in [json, repeated + "A puppy.", "1 2 3\n".repeat(99), "Puppy.".into()] {
        let document = Document::new(&text, &Options::default()).unwrap();
        let query = Query::new("puppy").unwrap();
        let chances = with_scorer(Some(&open(ENGLISH)), |it| it.score(&document, &query)).unwrap();
        assert!(chances.iter().all(|&chance| chance >= 0.0));
        assert!((chances.iter().sum::<f32>() - 1.0).abs() < 1e-3, "{}", &text[..6]);
    }
}

#[test]
fn a_folder_that_cannot_be_used_is_named_with_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = || {
        let model = model(folder.path().to_str().unwrap(), json!({})).unwrap();
        Embedder::open(&model).err().unwrap().to_string()
    };
    assert!(refusal().contains("config.json: no such file"));
    for (config, reason) in [
        (json!({"model_type": "mpnet"}), "\"mpnet\" model"),
        (json!({"model_type": "bert", "hidden_act": "gelu"}), "hidden_size"),
    ] {
        fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
        assert!(refusal().contains(reason), "{}", refusal());
    }
}

#[test]
fn a_name_or_a_parameter_that_cannot_work_is_refused_before_any_connection() {
    let address = "http://127.0.0.1:9/v1";
    for (name, params, reason) in [
        (" ", json!({}), "expected a name"),
        ("owner/../secret", json!({}), "expected owner/name"),
        ("voyage/voyage-3", json!({}), "set api_base"),
        ("bedrock/titan", json!({"api_base": address}), "only OpenAI-compatible"),
        (ENGLISH, json!({"dimensions": 64}), "dimensions: a local model"),
        (ENGLISH, json!({"revision": "../x"}), "revision: expected"),
        ("small", json!({"api_base": "file:///tmp"}), "api_base: expected"),
        ("small", json!({"api_base": address, "batch_size": 0}), "batch_size: expected"),
        ("small", json!({"api_base": address, "timeout": -1}), "timeout: expected"),
    ] {
        let error = model(name, params).unwrap_err();
        assert!(error.is_setting() && error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn debug_output_shows_no_key() {
    let shown = format!("{:?}", model("small", json!({"api_key": "sk-secret"})).unwrap());
    assert!(shown.contains("small") && !shown.contains("sk-secret"));
}
