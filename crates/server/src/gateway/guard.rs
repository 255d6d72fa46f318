//! Applies one guardrail to a request.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Instant, SystemTime};

use germane::{Query, Unchanged};
use germane_wire::excerpt::Hash;
use germane_wire::exempt::{Call, Exemption};
use germane_wire::request::{Request, Source, Target};
use germane_wire::retrieval;

use super::handle::Context;
use super::memo::{Key, in_arc, on_heap};
use super::report::{NO_ROOM, Report, TextReport};
use super::{remote, sized, unless_failed};
use crate::app::App;
use crate::compress::{Outcome, compress};
use crate::config::{Config, Fallback, Guardrail};
use crate::error::Error;
use crate::scoring::Scoring;
use crate::storage::storable;
use crate::tuning::Recipe;

/// A guardrail in force.
pub struct Guard {
    pub settings: Guardrail,
    /// Differs between any two, so that the memo never outlives a change of settings.
    version: u64,
}

impl Guard {
    pub fn new(settings: Guardrail) -> Arc<Self> {
        static VERSIONS: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { settings, version: VERSIONS.fetch_add(1, Ordering::Relaxed) })
    }

    pub fn all(config: &Config) -> Vec<Arc<Self>> {
        config.guardrails.iter().cloned().chain(config.implied_guardrail()).map(Self::new).collect()
    }

    /// The config file's guardrails, then the stored ones whose names it has not taken.
    pub fn in_force(app: &App) -> Vec<Arc<Self>> {
        let (configured, directory) =
            (&app.gateway.guards, app.team.as_ref().map(|it| it.directory()));
        let stored = directory.iter().flat_map(|it| &it.guardrails).flat_map(|it| &it.guard);
        let is_new = |guard: &&Arc<Self>| {
            configured.iter().all(|it| it.settings.name != guard.settings.name)
        };
        configured.iter().chain(stored.filter(is_new)).cloned().collect()
    }
}

/// Who reads the result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reader {
    /// The model, which can be given the retrieval tool.
    Model,
    /// A model that cannot be given one more tool.
    ModelWithoutTool,
    /// A router's classifier, which retrieves nothing.
    Classifier,
}

/// What becomes of a text.
#[derive(Debug)]
pub struct Cut {
    /// What takes its place, marker included.
    text: Option<Box<str>>,
    /// Set if the marker offers the original.
    hash: Option<Hash>,
    /// `compressed`, or why not.
    outcome: &'static str,
    original_tokens: usize,
    /// Without the marker.
    compressed_tokens: usize,
}

impl Cut {
    fn left_alone(outcome: &'static str) -> Arc<Self> {
        Arc::new(Self { text: None, hash: None, outcome, original_tokens: 0, compressed_tokens: 0 })
    }

    fn bytes(&self) -> usize {
        in_arc::<Self>() + self.text.as_ref().map_or(0, |text| on_heap(text.len()))
    }

    pub fn new(outcome: Outcome, task: &Task) -> Self {
        let hash = (task.offers && outcome.skip.is_none()).then(|| Hash::of(outcome.original));
        let compressed_tokens = outcome.compressed_tokens;
        let outcome = match hash {
            Some(hash) => {
                outcome.with_marker(&retrieval::marker(hash), task.recipe.options.tokenizer)
            }
            None => outcome,
        };
        let is_cut = outcome.skip.is_none();
        Self {
            outcome: outcome.name(),
            hash: hash.filter(|_| is_cut),
            original_tokens: outcome.original_tokens,
            compressed_tokens: if is_cut { compressed_tokens } else { outcome.original_tokens },
            text: is_cut.then(|| outcome.text.into()),
        }
    }
}

/// A text that the memo has no answer for.
pub struct Task {
    pub text: String,
    source: Source,
    pub query: String,
    pub recipe: Recipe,
    offers: bool,
}

impl Task {
    fn new(target: &Target, settings: &Guardrail, reader: Reader) -> Self {
        let mut recipe = settings.recipe.clone();
        let lifted = &mut recipe.policy.lifted;
        // Whoever turns a role's compression on means its instructions too.
        lifted.extend((target.source == Source::Message).then_some(Exemption::Instructions));
        lifted.extend((reader == Reader::Classifier).then_some(Exemption::AlreadyCompressed));
        let text = target.read().into_owned();
        let call_alone = settings.remote.as_ref().and_then(|_| target.call());
        Self {
            query: call_alone.unwrap_or_else(|| target.query(text.len())),
            text,
            source: target.source.clone(),
            recipe,
            offers: settings.enable_retrieval && reader == Reader::Model,
        }
    }

    pub fn call(&self) -> Option<Call<'_>> {
        self.source.call().map(|call| Call::new(&call.name, &call.arguments))
    }
}

pub struct Applied<'r> {
    /// The new body, if any text was cut.
    pub body: Option<String>,
    /// Each offered hash, with the JSON strings that make up its original.
    pub offered: Vec<(Hash, Vec<&'r str>)>,
    pub report: Report,
}

pub async fn apply<'r>(
    context: &Context,
    guard: &Guard,
    request: &'r Request<'r>,
    reader: Reader,
) -> Result<Applied<'r>, Error> {
    let (settings, memo) = (&guard.settings, &context.app.gateway.cuts);
    let (started, clock) = (SystemTime::now(), Instant::now());
    let (mut tasks, mut waiting) = (Vec::new(), Vec::new());
    let (targets, mut cuts) = sized(request.text.len(), || {
        let targets = request.targets(settings.roles, &context.chain.chained);
        let known = |(at, target): (usize, &Target)| {
            if let Some(why) = screen(target, settings, reader) {
                return Cut::left_alone(why);
            }
            let key = Key::new(&context.caller, (guard.version, reader, target));
            memo.get(key).unwrap_or_else(|| {
                tasks.push(Task::new(target, settings, reader));
                waiting.push((at, key));
                Cut::left_alone("failed")
            })
        };
        let cuts: Vec<_> = targets.iter().enumerate().map(known).collect();
        (targets, cuts)
    });

    let fresh = cut(context, settings, tasks).await?;
    let failed = fresh.len() < waiting.len();
    for ((at, key), cut) in waiting.into_iter().zip(fresh) {
        cuts[at] = Arc::new(cut);
        memo.put(key, cuts[at].clone(), cuts[at].bytes());
    }

    let pairs = || targets.iter().zip(&cuts);
    let texts: Vec<_> =
        pairs().filter_map(|(target, cut)| Some((target, cut.text.as_deref()?))).collect();
    let body =
        (!texts.is_empty()).then(|| sized(request.text.len(), || request.with_texts(&texts)));
    let strings = |target: &Target<'r>| target.strings.iter().map(|string| string.raw()).collect();
    let offered = pairs().filter_map(|(target, cut)| Some((cut.hash?, strings(target)))).collect();
    let texts = pairs().map(|(target, cut)| TextReport {
        tool: target.source.call().map(|call| storable(&call.name)),
        outcome: cut.outcome,
        original_tokens: cut.original_tokens,
        compressed_tokens: cut.compressed_tokens,
    });
    let (name, model, texts) = (settings.name.clone(), settings.model.clone(), texts.collect());
    let report = Report { name, model, started, duration: clock.elapsed(), failed, texts };
    Ok(Applied { body, offered, report })
}

/// Why a text is left alone without being read.
fn screen(target: &Target, settings: &Guardrail, reader: Reader) -> Option<&'static str> {
    if !target.reaches(settings.min_chars_to_compress) {
        Some("below_min_chars")
    } else if target.exact {
        Some(Exemption::ReadByProgram.name())
    } else if target.is_dwarfed_by_its_call() {
        Some(Unchanged::NotWorthCutting.name())
    } else if reader == Reader::ModelWithoutTool && settings.enable_retrieval {
        Some(NO_ROOM)
    } else if target.question.is_none() && target.source.call().is_none() {
        Some("no_query")
    } else {
        None
    }
}

/// One cut for each task, or none if compression failed and the texts are to go on whole.
async fn cut(context: &Context, settings: &Guardrail, tasks: Vec<Task>) -> Result<Vec<Cut>, Error> {
    if tasks.is_empty() {
        return Ok(Vec::new());
    }
    if let Some(remote) = &settings.remote {
        return match remote::cut(&context.app, settings, remote, tasks).await {
            Err(Error::ServiceFailed(_)) if remote.fallback == Fallback::FailOpen => Ok(Vec::new()),
            result => result,
        };
    }
    let bytes = tasks.iter().map(|task| task.text.len() + task.query.len()).sum();
    let embedding = settings.recipe.embedding.as_ref();
    let scoring = Scoring::begin(&context.app, &context.caller, embedding)?;
    let cuts = context.app.pool.run(bytes, move |job| {
        job.map(&tasks, |task| {
            let (text, query) = (&task.text, Query::new(&task.query).unwrap_or_default());
            let outcome = compress(text, &query, task.call(), &task.recipe, &scoring, job)?;
            Ok(Cut::new(outcome, task))
        })
    });
    Ok(unless_failed(cuts.await, embedding.is_some())?.unwrap_or_default())
}
