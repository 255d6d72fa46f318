//! The entries of `model_list` that choose among the others.

use std::time::Duration;

use serde::Deserialize;

use super::section::Section;
use super::{Embedding, Finding};

/// The tiers, from the easiest on.
pub const TIERS: [&str; 4] = ["SIMPLE", "MEDIUM", "COMPLEX", "REASONING"];

const BOUNDARIES: [(&str, f64); 3] =
    [("simple_medium", 0.15), ("medium_complex", 0.35), ("complex_reasoning", 0.6)];
const DEFAULT_TIMEOUT_MS: usize = 3000;

/// A model named `auto_router/…`.
#[derive(Debug, Clone, PartialEq)]
pub struct Router {
    /// The name that clients send.
    pub alias: String,
    /// The alias for when the method chooses none, or fails.
    pub default_model: String,
    /// How it chooses.
    pub method: Method,
    /// The compression of what the classifier reads, if it is set.
    pub routing_compression: Option<Hop>,
    /// The compression of what the chosen model reads, if it is set.
    pub model_compression: Option<Hop>,
}

/// How a router chooses.
#[derive(Debug, Clone, PartialEq)]
pub enum Method {
    /// By how hard a request is.
    Complexity {
        /// The aliases of each of the [`TIERS`].
        tiers: [Vec<String>; 4],
        /// The heuristic scores at which the next tier starts.
        boundaries: [f64; 3],
        /// What judges a request.
        classifier: Classifier,
    },
    /// By what a request is about.
    Semantic {
        /// The model that compares it with the examples.
        embedding: Embedding,
        /// The choices.
        topics: Vec<Topic>,
    },
}

/// A route of the semantic router.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Topic {
    /// The alias that serves it.
    pub name: String,
    /// Examples of its requests.
    pub utterances: Vec<String>,
    /// The least cosine similarity to one of them.
    #[serde(default = "default_threshold")]
    pub score_threshold: f64,
}

fn default_threshold() -> f64 {
    0.3
}

/// What judges how hard a request is.
#[derive(Debug, Clone, PartialEq)]
pub enum Classifier {
    /// A score from its words, with no call.
    Heuristic,
    /// A model.
    Llm {
        /// Its alias.
        model: String,
        /// How long it may take.
        timeout: Duration,
    },
}

/// The compression of one hop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hop {
    /// `none`.
    Uncompressed,
    /// A guardrail's name.
    Guardrail(String),
}

impl Router {
    /// The aliases that it may choose.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        let (tiers, topics) = match &self.method {
            Method::Complexity { tiers, .. } => (&tiers[..], &[][..]),
            Method::Semantic { topics, .. } => (&[][..], &topics[..]),
        };
        let chosen = tiers.iter().flatten().chain(topics.iter().map(|topic| &topic.name));
        chosen.chain([&self.default_model]).map(String::as_str)
    }

    /// Every alias that it uses.
    pub(super) fn uses(&self) -> impl Iterator<Item = &str> {
        self.targets().chain(match &self.method {
            Method::Complexity { classifier: Classifier::Llm { model, .. }, .. } => Some(&**model),
            _ => None,
        })
    }

    pub(super) fn embedding(&self) -> Option<&Embedding> {
        if let Method::Semantic { embedding, .. } = &self.method { Some(embedding) } else { None }
    }

    pub(super) fn read(alias: String, kind: &str, mut params: Section) -> Result<Self, Finding> {
        let read = if kind.starts_with("complexity_router") { by_complexity } else { by_meaning };
        let (method, default_model) = read(&mut params)?;
        let routing_compression = hop(&mut params, "auto_router_routing_compression")?;
        let model_compression = hop(&mut params, "auto_router_model_compression")?;
        params.finish_foreign()?;
        Ok(Self { alias, default_model, method, routing_compression, model_compression })
    }
}

fn by_meaning(params: &mut Section) -> Result<(Method, String), Finding> {
    #[derive(Deserialize)]
    struct Routes {
        routes: Vec<Topic>,
    }
    let (inline, file) = ("auto_router_config", "auto_router_config_path");
    let (key, json) = match (params.take::<String>(file)?, params.remove(inline)) {
        (Some(path), _) => {
            let unreadable = |error| params.finding(file, format!("cannot read {path}: {error}"));
            (file, std::fs::read_to_string(&path).map_err(unreadable)?)
        }
        (None, value) => (inline, value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    };
    let expected = |error| {
        params.finding(key, format!("expected JSON with routes of name and utterances: {error}"))
    };
    let Routes { routes: mut topics } =
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(expected)?;
    topics.iter_mut().for_each(|topic| topic.utterances.retain(|it| !it.trim().is_empty()));
    let embedding = Embedding {
        model: params.require("auto_router_embedding_model")?,
        params: Default::default(),
    };
    Ok((Method::Semantic { embedding, topics }, params.require("auto_router_default_model")?))
}

fn by_complexity(params: &mut Section) -> Result<(Method, String), Finding> {
    let mut config = params.require_section("complexity_router_config")?;
    let mut section = config.require_section("tiers")?;
    let mut tiers: [Vec<String>; 4] = Default::default();
    for (tier, name) in tiers.iter_mut().zip(TIERS) {
        *tier = section.take(name)?.unwrap_or_default();
    }
    section.finish()?;
    let named = params.take("complexity_router_default_model")?.or(config.take("default_model")?);
    let Some(default_model) =
        named.or_else(|| [1, 0, 2, 3].iter().find_map(|&at| tiers[at].first().cloned()))
    else {
        return Err(config.finding("tiers", "expected an alias for at least one tier"));
    };
    let mut section = config.section("tier_boundaries")?;
    let mut boundaries = [0.0; 3];
    for (boundary, (name, default)) in boundaries.iter_mut().zip(BOUNDARIES) {
        *boundary = section.take(name)?.unwrap_or(default);
    }
    section.finish()?;
    if !boundaries.is_sorted() {
        return Err(
            config.finding("tier_boundaries", "expected scores that rise from tier to tier")
        );
    }
    let classifier = classifier(&mut config)?;
    config.finish_foreign()?;
    Ok((Method::Complexity { tiers, boundaries, classifier }, default_model))
}

fn classifier(config: &mut Section) -> Result<Classifier, Finding> {
    match config.take::<String>("classifier_type")?.as_deref() {
        None | Some("heuristic") => Ok(Classifier::Heuristic),
        Some("llm") => {
            let mut llm = config.require_section("classifier_llm_config")?;
            let model = llm.require("model")?;
            let milliseconds = llm.take("timeout_ms")?.unwrap_or(DEFAULT_TIMEOUT_MS);
            llm.finish_foreign()?;
            Ok(Classifier::Llm { model, timeout: Duration::from_millis(milliseconds as u64) })
        }
        Some(_) => Err(config.finding("classifier_type", "expected heuristic or llm")),
    }
}

fn hop(params: &mut Section, key: &'static str) -> Result<Option<Hop>, Finding> {
    let name = params.take::<String>(key)?.filter(|name| !name.trim().is_empty());
    Ok(name.map(|name| match name.trim() {
        none if none.eq_ignore_ascii_case("none") => Hop::Uncompressed,
        name => Hop::Guardrail(name.to_owned()),
    }))
}
