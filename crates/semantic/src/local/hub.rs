//! Fetches a model from Hugging Face once, into the user's cache.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use ureq::Agent;

use super::files::{OPTIONAL, REQUIRED};
use crate::params::{invalid, variable};
use crate::{Error, http};

const HUB: &str = "https://huggingface.co";
const ATTEMPTS: usize = 3;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);
const FILE_TIMEOUT: Duration = Duration::from_secs(3600);
const BAR: &str = "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Repository {
    name: String,
    revision: String,
}

impl Repository {
    pub fn new(name: &str, revision: Option<String>) -> Result<Self, Error> {
        if !name.split_once('/').is_some_and(|(owner, model)| is_plain(owner) && is_plain(model)) {
            let reason = "expected owner/name on Hugging Face, or ./ before a folder".into();
            return Err(Error::Name { name: name.to_owned(), reason });
        }
        let revision = revision.unwrap_or_else(|| "main".into());
        if !is_plain(&revision) {
            return Err(invalid("revision", "expected a branch, a tag or a commit"));
        }
        Ok(Self { name: name.to_owned(), revision })
    }

    /// The model's folder. One that exists is complete, and is never checked for updates.
    pub fn folder(&self) -> Result<PathBuf, Error> {
        let failure = |reason: String| Error::Download { model: self.name.clone(), reason };
        let cache = cache().ok_or_else(|| failure("set GERMANE_CACHE_DIR to a folder".into()))?;
        let parent = cache.join("models").join(&self.name);
        let folder = parent.join(&self.revision);
        if folder.is_dir() {
            return Ok(folder);
        }
        if variable("HF_HUB_OFFLINE").is_some_and(|it| !matches!(&*it, "0" | "false")) {
            return Err(failure(format!("HF_HUB_OFFLINE is set, and it is not in {folder:?}")));
        }
        let unwritable = |error: io::Error| failure(format!("{}: {error}", parent.display()));
        fs::create_dir_all(&parent).map_err(unwritable)?;
        let partial = tempfile::tempdir_in(&parent).map_err(unwritable)?;
        self.download(partial.path()).map_err(failure)?;
        match fs::rename(partial.path(), &folder) {
            // Another process may have finished first.
            Err(error) if !folder.is_dir() => Err(unwritable(error)),
            _ => Ok(folder),
        }
    }

    fn download(&self, folder: &Path) -> Result<(), String> {
        let config = http::client().timeout_recv_response(Some(ANSWER_TIMEOUT));
        let agent = config.timeout_recv_body(Some(FILE_TIMEOUT)).build().into();
        for file in OPTIONAL.iter().chain(&REQUIRED) {
            let fetch = || self.fetch(&agent, file, &folder.join(file));
            let status = (1..ATTEMPTS).find_map(|_| fetch().ok()).map_or_else(fetch, Ok);
            match status.map_err(|error| format!("{file}: {error}"))? {
                200 => {}
                404 if OPTIONAL.contains(file) => {}
                404 => return Err(format!("there is no such model, or it has no {file}")),
                status => {
                    let advice = "check the name, and set HF_TOKEN for a private model";
                    return Err(format!("the hub answered {status}: {advice}"));
                }
            }
        }
        Ok(())
    }

    /// Returns the status, and fails only where trying again may help.
    fn fetch(&self, agent: &Agent, file: &str, path: &Path) -> Result<u16, ureq::Error> {
        let Self { name, revision } = self;
        let hub = variable("HF_ENDPOINT").unwrap_or_else(|| HUB.into());
        let hub = hub.trim_end_matches('/');
        let mut request = agent.get(format!("{hub}/{name}/resolve/{revision}/{file}"));
        if let Some(token) = variable("HF_TOKEN") {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = request.call()?;
        match response.status().as_u16() {
            200 => {}
            status @ (429 | 500..) => return Err(ureq::Error::StatusCode(status)),
            status => return Ok(status),
        }
        let body = response.into_body();
        let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
        bar.set_style(ProgressStyle::with_template(BAR).expect("the template is valid"));
        bar.set_message(format!("{name}/{file}"));
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::create(path)?;
        let copied = io::copy(&mut bar.wrap_read(body.into_reader()), &mut file);
        bar.finish_and_clear();
        Ok(copied.and_then(|_| file.sync_all()).map(|()| 200)?)
    }
}

/// Whether a name is safe both in a URL and as one folder.
fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn cache() -> Option<PathBuf> {
    let shared = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA")).map(PathBuf::from);
    let shared = shared.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("GERMANE_CACHE_DIR").map(PathBuf::from).or_else(|| Some(shared?.join("germane")))
}
