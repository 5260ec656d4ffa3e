//! Lists. A continue token holds the last row's place in the order, so any replica can go on.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    ListMetadata, Object,
    collection::{Collection, Cursor as _, Items},
    filter::Filter,
    render::Renderer,
    version::{Checksum, Fingerprint, ResourceVersion},
};
use crate::{
    api::write_json,
    apiserver::{
        Cancellation, Query, Status,
        list::{ListOptions, number},
    },
    explain::Detail,
    store::View,
};

const CHUNK_BYTES: usize = 64 * 1024;

#[derive(Serialize, Deserialize)]
struct ContinueToken<Cursor> {
    /// The first page's, which every page carries.
    version: u128,
    cursor: Cursor,
}

/// The items of one page.
struct Selection<C: Collection> {
    items: Vec<Arc<C::Item>>,
    has_more: bool,
    /// Counted only for a request with an offset.
    remaining: Option<usize>,
}

/// One page as JSON, which is written as the client reads it.
pub fn page<C: Collection>(
    view: Arc<View>,
    filter: &Filter<C>,
    options: &ListOptions,
    query: &Query,
    renderer: Renderer<C>,
    cancellation: Cancellation<'_>,
) -> Result<impl Iterator<Item = Bytes> + Send + use<C>, Status> {
    if let Some(number) = options.resource_version {
        let asked = ResourceVersion::parse(number)?;
        let is_current =
            asked.time == view.time && asked.writes_behind(C::journal(&view)) == Some(0);
        if options.exact && !is_current {
            return Err(asked.too_old());
        }
    }
    let token = options.continue_token.as_deref();
    let token = token.map(ContinueToken::<C::Cursor>::decode).transpose()?;
    let cursor = token.as_ref().map(|token| &token.cursor);
    let offset = number::<usize>(query, "offset")?;
    let selection = select(&view, filter, cursor, offset, options.limit, cancellation);

    let mut version = match &token {
        Some(token) => ResourceVersion::parse(token.version)?,
        None => ResourceVersion::new::<C>(&view, Checksum::default()),
    };
    version.is_mixed =
        token.is_some() || selection.has_more || offset.is_some_and(|offset| offset > 0);
    let mut metadata = ListMetadata {
        remaining_item_count: selection.remaining,
        ..ListMetadata::default()
    };
    if selection.has_more
        && let Some(last) = selection.items.last()
    {
        let next = ContinueToken {
            version: version.number(),
            cursor: C::Cursor::new(&view, filter, cursor, last),
        };
        metadata.r#continue = Some(next.encode()?);
    }

    let mut open = Some(renderer.list_start(view.now, view.coverage.is_saved));
    let (mut items, mut is_first) = (selection.items.into_iter(), true);
    Ok(std::iter::from_fn(move || {
        let mut out = open.take()?;
        for item in items.by_ref() {
            let Some(status) = C::status(&view, &item, Detail::Brief, renderer.reader) else {
                continue;
            };
            if !std::mem::take(&mut is_first) {
                out.push(b',');
            }
            let meta = C::meta(&item);
            let row = Checksum::of(meta, Fingerprint::of(meta, &status));
            if !version.is_mixed {
                version.held.toggle(row);
            }
            let object = Object::new(C::KIND, meta, ResourceVersion::new::<C>(&view, row), status);
            write_json(&mut out, &renderer.element(&object, view.now));
            if out.len() >= CHUNK_BYTES {
                open = Some(Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8));
                return Some(out.into());
            }
        }
        metadata.resource_version = version.to_string();
        renderer.list_end(&mut out, &metadata);
        Some(out.into())
    }))
}

/// A cursor takes the place of the offset, which kubectl would repeat on every page.
fn select<'a, C: Collection>(
    view: &'a View,
    filter: &'a Filter<C>,
    cursor: Option<&'a C::Cursor>,
    offset: Option<usize>,
    limit: Option<usize>,
    cancellation: Cancellation<'_>,
) -> Selection<C> {
    let matches = |candidates: Items<'a, C>| {
        let mut matches = filter.matcher(view);
        candidates
            .take_while(move |_| !cancellation.is_cancelled())
            .filter(move |item| matches(item))
    };
    let (offset, certain) = match (cursor, offset) {
        (None, Some(offset)) => (Some(offset), C::certain(view, filter)),
        _ => (None, 0),
    };
    let skipped = offset.unwrap_or(0);
    let jump = skipped.min(certain);
    let candidates = match cursor {
        Some(cursor) => cursor.candidates(view, filter),
        None => filter.candidates(view, jump),
    };
    let mut found = matches(candidates).skip(skipped - jump);

    let page = found.by_ref().take(limit.unwrap_or(usize::MAX));
    let items: Vec<_> = page.cloned().collect();
    let has_more = found.next().is_some();
    let mut remaining = None;
    if has_more && offset.is_some() {
        remaining = Some(match certain.checked_sub(skipped + items.len()) {
            Some(sure) => sure + matches(filter.candidates(view, certain)).count(),
            None => 1 + found.count(),
        });
    }
    Selection {
        items,
        has_more,
        remaining,
    }
}

impl<Cursor: Serialize + DeserializeOwned> ContinueToken<Cursor> {
    fn encode(&self) -> Result<String, Status> {
        let bytes = postcard::to_allocvec(self).map_err(Status::internal)?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }

    fn decode(text: &str) -> Result<Self, Status> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok();
        let token = bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok());
        token.ok_or_else(|| Status::bad_request("invalid continue token"))
    }
}
