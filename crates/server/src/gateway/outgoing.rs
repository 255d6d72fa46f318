//! Turns the client's body into the provider's, stage by stage.

use std::sync::Arc;

use bytestring::ByteString;
use germane_wire::request::{Changes, HiddenTool, Request};
use germane_wire::{carrier, history, retrieval};

use super::guard::{self, Guard, Reader};
use super::handle::Context;
use super::originals::Originals;
use super::report::Report;
use super::upstream::Upstream;
use super::{chain, intercept, ownership, sized};
use crate::error::Error;

/// Putting hidden rounds back may read this many times the largest request.
const RESTORING_ALLOWANCE: usize = 4;

/// A request with its texts compressed, still in the client's form.
pub struct Draft {
    pub body: ByteString,
    pub originals: Originals,
    pub tools: Vec<HiddenTool>,
    pub reports: Vec<Report>,
    /// The most bytes of originals that may be stored for it.
    pub storable_bytes: usize,
}

impl Draft {
    pub fn untouched(context: &Context) -> Self {
        let (originals, tools, reports) = Default::default();
        Self { body: context.body.clone(), originals, tools, reports, storable_bytes: usize::MAX }
    }

    /// Runs guardrails in turn. `client` is the client's request, already read.
    pub async fn guard(
        &mut self,
        context: &Context,
        client: &Request<'_>,
        guards: &[Arc<Guard>],
        reader: Reader,
    ) -> Result<(), Error> {
        let mut offers = false;
        for guard in guards {
            let (body, mut reread) = (self.body.clone(), None);
            let request = read(&body, client, &mut reread)?;
            let applied = guard::apply(context, guard, request, reader).await?;
            for (hash, strings) in applied.offered {
                let slices = strings.into_iter().map(|string| body.slice_ref(string));
                self.originals.offered.replace(hash, slices.collect());
            }
            self.reports.push(applied.report);
            self.storable_bytes = self.storable_bytes.min(guard.settings.max_bytes_per_call);
            offers |= guard.settings.enable_retrieval && reader == Reader::Model;
            if let Some(body) = applied.body {
                self.body = body.into();
            }
        }
        // Adding the tool later would change the prefix, so any request with tools gets it.
        let has_markers = !(self.originals.offered.is_empty() && context.chain.issued.is_empty());
        if offers && (has_markers || client.has_tools()) {
            self.tools.push(retrieval::tool(context.surface));
        }
        Ok(())
    }

    /// Compacts the history, if that is configured and due.
    pub async fn intercept(
        &mut self,
        context: &Context,
        client: &Request<'_>,
    ) -> Result<(), Error> {
        let Some(settings) = &context.app.config.interception else { return Ok(()) };
        let mut tool = context.chain.stub_tool.clone();
        // The provider holds the history of a chained request, out of our reach.
        if chain::link(client).is_none() {
            let (body, mut reread) = (self.body.clone(), None);
            let request = read(&body, client, &mut reread)?;
            if let Some((body, compaction)) = intercept::apply(context, settings, request).await? {
                tool.clone_from(&compaction.tool);
                (self.body, self.originals.compaction) = (body, Some(compaction));
            }
        }
        self.tools.extend(tool.map(|json| HiddenTool { name: history::TOOL_NAME, json }));
        Ok(())
    }

    /// The body to send to `upstream`, if the caller may name all that it does.
    ///
    /// The check comes last, because a client can write anything into a hidden round.
    pub async fn for_upstream(
        &self,
        context: &Context,
        client: &Request<'_>,
        upstream: &Upstream,
        forget: bool,
    ) -> Result<ByteString, Error> {
        let body = self.finish(context, client, &upstream.model, forget)?;
        if let Some(ledger) = ownership::Ledger::of(&context.app, &context.caller, upstream) {
            let mut reread = None;
            Box::pin(ledger.check(read(&body, client, &mut reread)?, &context.chain)).await?;
        }
        Ok(body)
    }

    /// The final body. Earlier reasoning gets its hidden rounds back, unless it is to be forgotten.
    pub fn finish(
        &self,
        context: &Context,
        client: &Request,
        model: &str,
        forget: bool,
    ) -> Result<ByteString, Error> {
        let mut reread = None;
        let request = read(&self.body, client, &mut reread)?;
        let entries = if forget {
            Some(sized(self.body.len(), || request.entries_without_reasoning()))
        } else if carrier::is_in(&self.body) && request.lone_input().is_none() {
            let mut allowance = context.app.config.limits.request_bytes * RESTORING_ALLOWANCE;
            let mut fetch = |call: &_| self.originals.serve_again(context, call, &mut allowance);
            let restore = || carrier::restore(context.surface, request.entries(), &mut fetch);
            let entries = tokio::task::block_in_place(restore);
            Some(entries)
                .filter(|new| !new.iter().eq(request.entries().iter().map(|entry| entry.raw())))
        } else {
            None
        };
        let previous =
            client.root.get("previous_response_id").and(context.chain.response_id.as_deref());
        let model = Some(model).filter(|model| !model.is_empty());
        let changes =
            Changes { model, previous_response_id: previous, tools: &self.tools, entries };
        Ok(sized(self.body.len(), || request.changed(changes))
            .map_or(self.body.clone(), Into::into))
    }
}

/// Reads a body, unless it is still the client's.
pub fn read<'r>(
    body: &'r str,
    client: &'r Request<'r>,
    place: &'r mut Option<Request<'r>>,
) -> Result<&'r Request<'r>, Error> {
    if std::ptr::eq(body, client.text) {
        return Ok(client);
    }
    Ok(place.insert(sized(body.len(), || Request::parse(client.surface, body))?))
}
