//! Lists. Every page of one list comes from the same view, so no row is repeated or skipped.

use std::sync::Arc;

use bytes::Bytes;

use super::{ListMetadata, Object, collection::Collection, filter::Filter, render::Renderer};
use crate::{
    apiserver::{
        Query, Status,
        list::{ListOptions, number},
    },
    explain::Detail,
    store::{Store, View},
};

const CHUNK_BYTES: usize = 64 * 1024;

/// One page as JSON. All but its first piece are written as the client reads them.
pub fn page<C: Collection>(
    store: &Store,
    filter: &Filter<C>,
    options: &ListOptions,
    query: &Query,
    mut renderer: Renderer<C>,
) -> Result<impl Iterator<Item = Bytes> + Send + use<C>, Status> {
    let (view, start) = match &options.continue_token {
        Some(token) => resume(store, token)?,
        None => (view_for(store, options)?, 0),
    };
    let offset = number::<usize>(query, "offset")?.filter(|_| options.continue_token.is_none());
    let (items, metadata) = select(&view, filter, start, offset, options.limit);
    store.keep(&view);
    if C::IS_COSTLY {
        // The view remembers the costly part, so do that here and not on a request thread.
        items
            .iter()
            .for_each(|item| drop(C::status(&view, item, Detail::Brief, renderer.reader)));
    }

    let mut head = Vec::new();
    renderer.list_start(&mut head, &metadata, view.now);
    let mut open = Some(head);
    let (mut items, mut is_first) = (items.into_iter(), true);
    Ok(std::iter::from_fn(move || {
        let mut out = open.take()?;
        for item in items.by_ref() {
            let Some(status) = C::status(&view, &item, Detail::Brief, renderer.reader) else {
                continue;
            };
            if !std::mem::take(&mut is_first) {
                out.push(b',');
            }
            let object = Object::new(C::KIND, C::meta(&item), view.version, status);
            renderer.element(&mut out, &object, view.now);
            if out.len() >= CHUNK_BYTES {
                open = Some(Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8));
                return Some(out.into());
            }
        }
        out.extend_from_slice(Renderer::<C>::LIST_END);
        Some(out.into())
    }))
}

/// `start` counts candidates, as a continue token does. `offset` counts matches, as a user does,
/// and also asks for the count of those that remain.
fn select<C: Collection>(
    view: &View,
    filter: &Filter<C>,
    start: usize,
    offset: Option<usize>,
    limit: Option<usize>,
) -> (Vec<Arc<C::Item>>, ListMetadata) {
    let matches = |from: usize| {
        let mut matches = filter.matcher(view);
        let candidates = filter.candidates(view, from).enumerate();
        candidates
            .filter(move |(_, item)| matches(item))
            .map(move |(at, item)| (from + at, item))
    };
    let certain = offset.map_or(0, |_| C::certain(view, filter));
    let jump = offset.unwrap_or(0).min(certain);
    let mut found = matches(start + jump).skip(offset.unwrap_or(0) - jump);

    let page = found.by_ref().take(limit.unwrap_or(usize::MAX));
    let items = page.map(|(_, item)| Arc::clone(item)).collect();
    let next = found.next().map(|(at, _)| at);
    let remaining = next
        .filter(|_| offset.is_some())
        .map(|next| match certain.checked_sub(next) {
            Some(sure) => sure + matches(certain).count(),
            None => 1 + found.count(),
        });
    let metadata = ListMetadata {
        resource_version: view.version.to_string(),
        r#continue: next.map(|next| format!("{}.{next}", view.version)),
        remaining_item_count: remaining,
    };
    (items, metadata)
}

fn resume(store: &Store, token: &str) -> Result<(Arc<View>, usize), Status> {
    let parse = || {
        let (version, start) = token.split_once('.')?;
        Some((version.parse().ok()?, start.parse().ok()?))
    };
    let (version, start) = parse().ok_or_else(|| Status::bad_request("invalid continue token"))?;
    let expired = || Status::expired("the continue token has expired: start the list again");
    Ok((store.view_at(version).ok_or_else(expired)?, start))
}

pub fn view_for(store: &Store, options: &ListOptions) -> Result<Arc<View>, Status> {
    match options.resource_version {
        Some(version) if View::is_future(version) => {
            let message = format!("Too large resource version: {version}");
            Err(Status::timeout(&message).cause("ResourceVersionTooLarge", &message))
        }
        Some(version) if options.exact => store.view_at(version).ok_or_else(|| too_old(version)),
        _ => Ok(store.view()),
    }
}

pub fn too_old(version: u64) -> Status {
    Status::expired(format_args!("too old resource version: {version}"))
}
