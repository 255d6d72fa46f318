//! Why a request or a reply cannot be translated, and where in it the cause lies.

use std::cell::RefCell;
use std::fmt::Write;

use crate::json::Node;

/// Why translation failed. A request's texts are never quoted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request is not a JSON object.
    #[error("the request cannot be read: {0}")]
    Unreadable(String),
    /// A field of the request is malformed, or has no counterpart upstream.
    #[error("`{field}` {problem}")]
    Field {
        /// Its path, such as `messages[2].content[0]`.
        field: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The upstream's reply is not what its API promises.
    #[error("the upstream's reply cannot be read: {0}")]
    BadReply(String),
    /// The upstream reported a failure under a status of success.
    #[error("the upstream failed: {0}")]
    Failed(String),
}

impl Error {
    /// The field at fault, for the `param` of OpenAI's errors.
    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Field { field, .. } => Some(field),
            _ => None,
        }
    }
}

/// A fault at one value of the request. Its path is worked out only if it is reported.
pub struct Refusal<'a> {
    node: &'a Node<'a>,
    missing_field: Option<&'static str>,
    problem: String,
}

impl<'a> Refusal<'a> {
    pub fn new(node: &'a Node<'a>, problem: impl Into<String>) -> Self {
        Self { node, missing_field: None, problem: problem.into() }
    }

    pub fn missing(parent: &'a Node<'a>, field: &'static str) -> Self {
        Self { missing_field: Some(field), ..Self::new(parent, "is required") }
    }

    /// `what` says what the value is or asks for, such as "a file id".
    pub fn no_counterpart(node: &'a Node<'a>, what: &str) -> Self {
        let problem = format!(
            "cannot be translated: {what} has no counterpart in the API that serves this model. \
             Remove it, or choose a model whose upstream speaks this API"
        );
        Self::new(node, problem)
    }

    /// For a part, item or tool whose `type` we cannot carry over.
    pub fn unknown_type(node: &'a Node<'a>) -> Self {
        match node.string("type") {
            kind if kind.is_empty() => Self::missing(node, "type"),
            kind => Self::no_counterpart(node, &format!("the type `{kind:.64}`")),
        }
    }

    pub fn located_in(self, root: &Node) -> Error {
        let mut field = path(root, self.node);
        if let Some(name) = self.missing_field {
            push_name(&mut field, name);
        }
        Error::Field { field, problem: self.problem }
    }
}

/// The values of a request that do not reach the upstream.
pub struct Dropped<'a> {
    /// Whether even those that could change the answer may go.
    anything_may_go: bool,
    nodes: RefCell<Vec<&'a Node<'a>>>,
}

impl<'a> Dropped<'a> {
    /// Enough to name the cause, and short enough for a header or a line of the log.
    const MOST_REPORTED: usize = 32;

    pub fn new(anything_may_go: bool) -> Self {
        Self { anything_may_go, nodes: RefCell::default() }
    }

    /// Notes a value whose absence cannot change what the answer means.
    pub fn note(&self, node: impl Into<Option<&'a Node<'a>>>) {
        self.nodes.borrow_mut().extend(node.into());
    }

    /// Refuses a value that could change the answer, unless the operator lets it go.
    pub fn refuse(&self, refusal: Refusal<'a>) -> Result<(), Refusal<'a>> {
        if !self.anything_may_go {
            return Err(refusal);
        }
        self.note(refusal.node);
        Ok(())
    }

    pub fn paths(&self, root: &Node) -> Vec<String> {
        let nodes = self.nodes.borrow();
        nodes.iter().take(Self::MOST_REPORTED).map(|node| path(root, node)).collect()
    }
}

/// Every value is a slice of the request, so its address leads to it.
fn path<'a>(mut parent: &'a Node<'a>, node: &Node) -> String {
    let holds = |outer: &Node| outer.raw().as_bytes().as_ptr_range().contains(&node.raw().as_ptr());
    let mut path = String::new();
    loop {
        if let Some(field) = parent.fields().iter().find(|field| holds(field)) {
            push_name(&mut path, &field.name());
            parent = field;
        } else if let Some(index) = parent.items().iter().position(holds) {
            let _ = write!(path, "[{index}]");
            parent = &parent.items()[index];
        } else {
            return path;
        }
    }
}

fn push_name(path: &mut String, name: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    path.extend(name.chars().take(64).flat_map(char::escape_default));
}
