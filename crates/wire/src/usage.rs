//! What a provider says that it billed.

use serde::Serialize;

use crate::Surface;
use crate::json::Node;

/// The tokens of one call to a provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// All of the input, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from the prompt cache.
    pub cache_read_tokens: u64,
    /// The part of the input that was written to it.
    pub cache_write_tokens: u64,
    /// The output, with reasoning.
    pub output_tokens: u64,
}

/// Appends the words of the model in a stream's event or in a Chat reply, on any surface.
pub fn append_output(event: &Node, output: &mut String) {
    fn gather(node: &Node, output: &mut String) {
        const WORDS: [&str; 9] = [
            "arguments",
            "content",
            "delta",
            "partial_json",
            "reasoning",
            "reasoning_content",
            "refusal",
            "text",
            "thinking",
        ];
        match node.is_string() {
            true if WORDS.iter().any(|name| node.is_named(name)) => output.extend(node.text()),
            _ => node.fields().iter().chain(node.items()).for_each(|it| gather(it, output)),
        }
    }
    event.get("delta").or(event.get("choices")).into_iter().for_each(|it| gather(it, output));
}

impl Usage {
    /// The usage in a reply of one of OpenAI's routes, if it has any.
    pub fn of_reply(reply: &Node) -> Option<Self> {
        let (reported, mut usage) = (reply.get("usage")?, Self::default());
        let is_chat = reported.get("prompt_tokens").is_some();
        usage.update(if is_chat { Surface::Chat } else { Surface::Responses }, reported);
        Some(usage)
    }

    /// Takes over the figures that a `usage` object has. A stream gives them in several events.
    pub(crate) fn update(&mut self, surface: Surface, usage: &Node) {
        let (input, output) = Self::field_names(surface);
        self.output_tokens = usage.number(output).unwrap_or(self.output_tokens);
        if surface == Surface::Messages {
            let uncached = usage.number(input).unwrap_or(self.uncached_tokens());
            let figure = |name, earlier| usage.number(name).unwrap_or(earlier);
            self.cache_read_tokens = figure("cache_read_input_tokens", self.cache_read_tokens);
            self.cache_write_tokens =
                figure("cache_creation_input_tokens", self.cache_write_tokens);
            let cached = self.cache_read_tokens.saturating_add(self.cache_write_tokens);
            self.input_tokens = uncached.saturating_add(cached);
        } else {
            let details = usage.get(&format!("{input}_details"));
            let detail = |name| details.and_then(|details| details.number(name)).unwrap_or(0);
            self.input_tokens = usage.number(input).unwrap_or(self.input_tokens);
            self.cache_read_tokens = detail("cached_tokens");
            self.cache_write_tokens = detail("cache_write_tokens");
        }
    }

    /// The input at the full price.
    pub fn uncached_tokens(&self) -> u64 {
        self.input_tokens
            .saturating_sub(self.cache_read_tokens)
            .saturating_sub(self.cache_write_tokens)
    }

    /// What a surface calls the input and the output.
    pub(crate) fn field_names(surface: Surface) -> (&'static str, &'static str) {
        match surface {
            Surface::Chat => ("prompt_tokens", "completion_tokens"),
            Surface::Responses | Surface::Messages => ("input_tokens", "output_tokens"),
        }
    }
}
