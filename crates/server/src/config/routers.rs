//! The entries of `model_list` that choose among the others.

use std::time::Duration;

use super::Finding;
use super::section::Section;

/// The tiers, from the easiest on.
pub const TIERS: [&str; 4] = ["SIMPLE", "MEDIUM", "COMPLEX", "REASONING"];

const BOUNDARIES: [(&str, f64); 3] =
    [("simple_medium", 0.15), ("medium_complex", 0.35), ("complex_reasoning", 0.6)];
const DEFAULT_TIMEOUT_MS: usize = 3000;

/// An `auto_router/complexity_router`.
#[derive(Debug, Clone, PartialEq)]
pub struct Router {
    /// The name that clients send.
    pub alias: String,
    /// The alias for an empty tier, and for when the classifier fails.
    pub default_model: String,
    /// The aliases of each of the [`TIERS`].
    pub tiers: [Vec<String>; 4],
    /// The heuristic scores at which the next tier starts.
    pub boundaries: [f64; 3],
    /// What judges a request.
    pub classifier: Classifier,
    /// The compression of what the classifier reads, if it is set.
    pub routing_compression: Option<Hop>,
    /// The compression of what the chosen model reads, if it is set.
    pub model_compression: Option<Hop>,
}

/// What judges a request.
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
        self.tiers.iter().flatten().chain([&self.default_model]).map(String::as_str)
    }

    /// Every alias that it uses.
    pub(super) fn uses(&self) -> impl Iterator<Item = &str> {
        let classifier = if let Classifier::Llm { model, .. } = &self.classifier {
            Some(&**model)
        } else {
            None
        };
        self.targets().chain(classifier)
    }

    pub(super) fn read(alias: String, mut params: Section) -> Result<Self, Finding> {
        let mut config = params.require_section("complexity_router_config")?;
        let mut section = config.require_section("tiers")?;
        let mut tiers: [Vec<String>; 4] = Default::default();
        for (tier, name) in tiers.iter_mut().zip(TIERS) {
            *tier = section.take(name)?.unwrap_or_default();
        }
        section.finish()?;
        let named =
            params.take("complexity_router_default_model")?.or(config.take("default_model")?);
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
        let routing_compression = hop(&mut params, "auto_router_routing_compression")?;
        let model_compression = hop(&mut params, "auto_router_model_compression")?;
        params.finish_foreign()?;
        Ok(Self {
            alias,
            default_model,
            tiers,
            boundaries,
            classifier,
            routing_compression,
            model_compression,
        })
    }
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
