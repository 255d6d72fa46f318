//! `embedding_model` and `embedding_model_params`, wherever they stand.

use std::fmt;

use germane_semantic::Params;

use super::section::Section;
use super::{Finding, address};

/// A model whose embeddings help to rank text.
#[derive(Clone, PartialEq)]
pub struct Embedding {
    /// An alias from `model_list`, a provider's model, a Hugging Face name or a folder.
    pub model: String,
    /// Its parameters, which may hold a key.
    pub params: Params,
}

impl Embedding {
    pub(super) fn read(section: &mut Section) -> Result<Option<Self>, Finding> {
        let key = "embedding_model_params";
        let model = section.take("embedding_model")?;
        if model.is_none() && section.peek(key).is_some() {
            section.ignore(key, "there is no embedding_model beside it");
        }
        let mut own = section.section(key)?;
        let api_base = address::take(&mut own, &[])?;
        let mut params = own.into_rest()?;
        params.extend(api_base.map(|url| ("api_base".to_owned(), url.as_str().into())));
        Ok(model.map(|model| Self { model, params }))
    }
}

impl fmt::Debug for Embedding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Embedding").field("model", &self.model).finish_non_exhaustive()
    }
}
