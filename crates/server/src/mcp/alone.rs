//! A server with two tools: one compresses a text, and one fetches back what was cut.

use std::io;
use std::sync::Arc;

use germane::{Options, Target};
use germane_wire::excerpt::Hash;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Originals;
use crate::compress::Outcome;

const DESCRIPTION: &str = "Shorten a long text to what a question needs. The result is verbatim \
    parts of the text, in order, with each gap marked.";

/// Reads the file that a model names, or says why not.
pub type FileReader = Box<dyn Fn(&str) -> Result<String, String> + Send + Sync>;

/// Serves one client on standard input and output, until it leaves.
///
/// `options` apply where a call sets no size. With `files`, a call may name a file for its text.
pub async fn serve(
    options: Options,
    originals: Originals,
    files: Option<FileReader>,
) -> io::Result<()> {
    let server = Server(Arc::new(Tools { options, originals, files }));
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}

struct Server(Arc<Tools>);

struct Tools {
    options: Options,
    originals: Originals,
    files: Option<FileReader>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    text: Option<String>,
    path: Option<String>,
    query: Option<String>,
    ratio: Option<f64>,
    budget: Option<usize>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("germane", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![self.0.compress_tool(), self.0.originals.tool()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (tools, name) = (self.0.clone(), request.name);
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let answer = tokio::task::spawn_blocking(move || {
            if name == tools.compress_name() {
                Ok(tools.compress(arguments))
            } else if name == tools.originals.tool_name() {
                Ok(tools.originals.retrieve(arguments.to_string()))
            } else {
                Err(ErrorData::invalid_params(format!("there is no tool named {name}"), None))
            }
        });
        let failed = |_| ErrorData::internal_error("the engine failed on this text", None);
        Ok(super::result(answer.await.map_err(failed)??).into())
    }
}

impl Tools {
    fn compress_name(&self) -> String {
        format!("{}_compress", self.originals.prefix)
    }

    fn compress_tool(&self) -> Tool {
        let mut schema = json!({"type": "object", "properties": {
            "text": {"type": "string"},
            "query": {"type": "string", "description": "What the text is needed for"},
            "ratio": {"type": "number", "description": "Make it this many times smaller"},
            "budget": {"type": "integer", "description": "Or use at most this many tokens"},
        }});
        match self.files {
            Some(_) => {
                schema["properties"]["path"] =
                    json!({"type": "string", "description": "A file to read, in place of text"});
            }
            None => schema["required"] = json!(["text"]),
        }
        super::tool(self.compress_name(), DESCRIPTION, schema)
    }

    fn compress(&self, arguments: Value) -> Result<String, String> {
        let Arguments { text, path, query, ratio, budget } =
            serde_path_to_error::deserialize(arguments).map_err(|error| error.to_string())?;
        let text = match (text, path, &self.files) {
            (Some(text), None, _) => text,
            (None, Some(path), Some(read)) => read(&path)?,
            (_, _, Some(_)) => return Err("pass either text or path".into()),
            (_, _, None) => return Err("pass text: this server has no --root to read from".into()),
        };
        let cut = self
            .cut(&text, &query.unwrap_or_default(), ratio, budget)
            .map_err(|error| error.to_string())?;
        // An original that does not fit the store is not offered: the caller still has it.
        let offered = self.originals.offer(cut.clone(), self.options.tokenizer);
        Ok(offered.unwrap_or(cut).text.into_owned())
    }

    fn cut<'a>(
        &self,
        text: &'a str,
        query: &str,
        ratio: Option<f64>,
        budget: Option<usize>,
    ) -> Result<Outcome<'a>, germane::Error> {
        let count = |text| self.options.tokenizer.count(text);
        let target = match Target::from_settings(ratio, budget, None, None)? {
            Target::Dynamic { .. } => self.options.target,
            stated => stated,
        };
        let budget = match target {
            Target::Budget(budget) => Some(budget),
            Target::Ratio(ratio) => Some((count(text) as f64 / ratio) as usize),
            Target::Dynamic { .. } => None,
        };
        // The offer counts against the size, and may split a token where it joins the text.
        let marker = self.originals.marker(Hash::of(text));
        let target = match budget.filter(|&budget| budget < count(text)) {
            Some(budget) => Target::Budget(budget.saturating_sub(count(&marker) + 1)),
            None => target,
        };
        let result = germane::compress(text, query, &Options { target, ..self.options });
        let result = result.map_err(|error| match (error, budget) {
            (germane::Error::BudgetTooSmall { .. }, Some(budget)) => {
                germane::Error::BudgetTooSmall { budget }
            }
            (error, _) => error,
        })?;
        Ok(Outcome::new(text, result))
    }
}
