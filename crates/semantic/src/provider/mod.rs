//! Embeddings from any endpoint that speaks OpenAI's protocol.

mod answer;
mod settings;

use std::time::Duration;
use std::{process, thread};

use parking_lot::Mutex;
use serde_json::Value;
pub(crate) use settings::Settings;
use ureq::Agent;

use crate::embedder::{Backend, Batch};
use crate::{Error, http};

/// No token is shorter than a byte, so this is within OpenAI's 300,000 tokens per request.
const BATCH_BYTES: usize = 280_000;
const ANSWER_BYTES: u64 = 512 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

pub(crate) struct Provider {
    settings: Settings,
    identity: String,
    /// With the process that owns its connections, which a fork must not share.
    agent: Mutex<Option<(u32, Agent)>>,
}

/// Why one attempt failed.
struct Failure {
    reason: String,
    said: Option<String>,
    passing: bool,
    retry_after: Option<Duration>,
}

impl Provider {
    pub fn new(settings: Settings) -> Self {
        let Settings { model, url, fields, .. } = &settings;
        let identity = format!("{url} {model} {}", Value::Object(fields.clone()));
        Self { settings, identity, agent: Mutex::default() }
    }

    fn agent(&self) -> Agent {
        let mut agent = self.agent.lock();
        agent.take_if(|(owner, _)| *owner != process::id());
        // A redirect would take the texts to an address that nobody configured.
        let config = || http::client().max_redirects(0).timeout_global(Some(self.settings.timeout));
        agent.get_or_insert_with(|| (process::id(), config().build().into())).1.clone()
    }

    fn attempt(&self, body: &str, texts: usize) -> Result<Batch, Failure> {
        let failure = |reason, passing| Failure { reason, said: None, passing, retry_after: None };
        let broken = |error: ureq::Error| failure(format!("no answer ({error})"), true);
        let mut request = self.agent().post(&self.settings.url).content_type("application/json");
        for (name, value) in &self.settings.headers {
            request = request.header(name, value);
        }
        let (head, body) = request.send(body).map_err(broken)?.into_parts();
        let body = body.into_with_config().limit(ANSWER_BYTES).read_to_vec().map_err(broken)?;
        if head.status.is_success() {
            return answer::batch(&body, texts).map_err(|reason| failure(reason, false));
        }
        let retry_after = head.headers.get("retry-after").and_then(|seconds| {
            Duration::try_from_secs_f64(seconds.to_str().ok()?.parse().ok()?).ok()
        });
        Err(Failure {
            reason: format!("it answered {}", head.status),
            said: answer::message(&body, self.settings.api_key.as_deref()),
            passing: matches!(head.status.as_u16(), 408 | 409 | 429 | 500..),
            retry_after,
        })
    }
}

impl Backend for Provider {
    fn identity(&self) -> &[u8] {
        self.identity.as_bytes()
    }

    fn batch(&self, texts: &[&str]) -> usize {
        let mut bytes = 0;
        let fits = |text: &&&str| {
            bytes += text.len();
            bytes <= BATCH_BYTES
        };
        texts.iter().take(self.settings.batch_size).take_while(fits).count()
    }

    fn embed(&self, texts: &[&str]) -> Result<Batch, Error> {
        let mut fields = self.settings.fields.clone();
        fields.insert("model".into(), self.settings.model.as_str().into());
        fields.insert("input".into(), texts.into());
        let body = Value::Object(fields).to_string();
        let (mut attempts, mut pause) = (1, FIRST_PAUSE);
        let Failure { mut reason, said, .. } = loop {
            match self.attempt(&body, texts.len()) {
                Ok(batch) => return Ok(batch),
                Err(failure) if failure.passing && attempts <= self.settings.retries => {
                    thread::sleep(failure.retry_after.unwrap_or(pause).min(LONGEST_PAUSE));
                    (attempts, pause) = (attempts + 1, pause.saturating_mul(2));
                }
                Err(failure) => break failure,
            }
        };
        if attempts > 1 {
            reason += &format!(" on the last of {attempts} attempts");
        }
        Err(Error::Provider { model: self.settings.model.clone(), reason, said })
    }
}
