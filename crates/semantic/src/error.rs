use std::path::{Path, PathBuf};

/// Why there are no vectors.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is neither a provider's model, a Hugging Face name nor a folder.
    #[error("embedding_model {name:?}: {reason}")]
    Name {
        /// The name as it was given.
        name: String,
        /// What was expected.
        reason: String,
    },
    /// A parameter has a value that it cannot have.
    #[error("embedding_model_params: {key}: {reason}")]
    Param {
        /// The parameter's name.
        key: String,
        /// What was expected.
        reason: String,
    },
    /// A model could not be fetched.
    #[error("cannot download {model}: {reason}")]
    Download {
        /// Its Hugging Face name.
        model: String,
        /// What went wrong.
        reason: String,
    },
    /// A model's file is missing, damaged or of a kind that is not supported.
    #[error("cannot use {}: {reason}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is the matter with it.
        reason: String,
    },
    /// The provider gave no usable answer.
    #[error("the embeddings provider failed for {model}: {reason}{}", quoted(said))]
    Provider {
        /// The name that was sent.
        model: String,
        /// What went wrong, in words that are safe to log.
        reason: String,
        /// The provider's own message, which may quote a text.
        said: Option<String>,
    },
    /// Vectors could not be read from a [`Store`](crate::Store) or written to it.
    #[error("the vector cache failed: {0}")]
    Store(String),
}

impl Error {
    /// Whether the model's name or parameters are at fault, so that trying again cannot help.
    pub fn is_setting(&self) -> bool {
        matches!(self, Self::Name { .. } | Self::Param { .. })
    }

    /// The error without the provider's own words, for a log or another party.
    pub fn redacted(mut self) -> Self {
        if let Self::Provider { said, .. } = &mut self {
            *said = None;
        }
        self
    }

    pub(crate) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }
}

fn quoted(said: &Option<String>) -> String {
    said.as_ref().map(|said| format!(": {said}")).unwrap_or_default()
}
