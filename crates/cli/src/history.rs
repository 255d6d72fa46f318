//! `germane history`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use germane::Tokenizer;
use germane_semantic::with_scorer;
use germane_wire::history::{self, Compacted, DEFAULT_TRIGGER, Settings};
use germane_wire::json::{self, Node};
use germane_wire::{Surface, conversation};

use crate::embedding::Embedding;
use crate::input;

/// Shorten a conversation to a token budget
///
/// Recent and relevant messages stay, partly relevant ones are cut, and the rest become stubs.
/// Prints JSON: the messages, the retrieval tool, and a cache of every text that was cut.
#[derive(Args)]
#[command(after_help = "Example:\n  germane history chat.json --trigger 10000 | jq .messages")]
pub struct Arguments {
    /// A JSON list of messages, or a request that holds one [default: standard input]
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Compress only a conversation with more tokens than this [default: the target, or 200000]
    #[arg(long, value_name = "TOKENS")]
    trigger: Option<usize>,
    /// Use at most this many tokens, with stubs and the tool [default: 70% of the trigger]
    #[arg(long, value_name = "TOKENS")]
    target: Option<usize>,
    /// Count tokens as this model does [default: the request's model, or gpt-4o]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The API that the messages are for [default: judged from the messages]
    #[arg(long, value_name = "TYPE")]
    call_type: Option<CallType>,
    #[command(flatten)]
    embedding: Embedding,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum CallType {
    Completion,
    AnthropicMessages,
    Responses,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let text = input::read(arguments.file.as_deref())?;
    let root =
        json::parse(text.trim_start_matches('\u{feff}')).context("cannot read the messages")?;
    let list = root.get("messages").or(root.get("input")).unwrap_or(&root);
    if !list.is_array() {
        bail!(
            "no messages found: expected a JSON list, or an object with a \"messages\" or \"input\" list"
        );
    }
    let surface = match arguments.call_type {
        Some(CallType::Completion) => Surface::Chat,
        Some(CallType::AnthropicMessages) => Surface::Messages,
        Some(CallType::Responses) => Surface::Responses,
        None => surface(&root, list),
    };
    let model = arguments.model.clone().unwrap_or_else(|| root.string("model").into());
    let trigger = arguments.trigger.or(arguments.target).unwrap_or(DEFAULT_TRIGGER);
    let settings = Settings::new(trigger, arguments.target, Tokenizer::for_model(&model));
    let result = with_scorer(arguments.embedding.open()?.as_ref(), |scorer| {
        history::compress(list.items(), surface, settings, scorer)
    })??;
    writeln!(io::stdout(), "{}", result.to_json(false))?;
    if io::stderr().is_terminal() || result.missed.is_some() {
        _ = writeln!(io::stderr(), "germane: {}", summary(&result, settings));
    }
    Ok(())
}

fn surface(root: &Node, list: &Node) -> Surface {
    let messages = conversation::read(list.items());
    let has_blocks = |message: &conversation::Message| {
        message.node.list("content").iter().any(|part| {
            matches!(&*part.string("type"), "tool_use" | "tool_result" | "thinking" | "image")
        })
    };
    if root.get("input").is_some() || list.items().iter().any(|item| item.get("type").is_some()) {
        Surface::Responses
    } else if root.get("system").is_some() || messages.iter().any(has_blocks) {
        Surface::Messages
    } else {
        Surface::Chat
    }
}

fn summary(result: &Compacted, Settings { trigger, target, .. }: Settings) -> String {
    let (before, after) = (result.original_tokens, result.compressed_tokens);
    match result.skipped {
        Some(history::Skipped::BelowTrigger) => {
            format!("{before} tokens, left whole because the trigger is {trigger}")
        }
        Some(_) => format!("{before} tokens, left whole because a tool call has no result"),
        None if result.missed.is_some() => format!(
            "{before} → {after} tokens: the messages that always stay leave no room for a target of {target}"
        ),
        None => format!("{before} → {after} tokens, {} messages in the cache", result.cache.len()),
    }
}
