//! Watches: when a [`Tracker`] takes its steps, and how its updates go out.

use std::{future::ready, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use serde::Serialize;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout_at},
};

use super::{
    Object, Shared,
    collection::Collection,
    filter::Filter,
    render::Renderer,
    tracker::Tracker,
    version::{MAX_LAG, ResourceVersion},
};
use crate::{
    api::write_json,
    apiserver::{
        Caller, Status,
        list::ListOptions,
        watch::{Event, EventType},
    },
    store::{Clock, Store},
};

/// Changes within this time go out together. It outlasts a view, so that none is missed.
const COALESCE: Duration = Duration::from_millis(250);
/// With nothing published we still look this often, since some reasons depend on the time.
const LOOK_EVERY: Duration = Duration::from_secs(10);
const BOOKMARK_EVERY: Duration = Duration::from_secs(30);

pub fn events<C: Collection>(
    shared: Arc<Shared>,
    caller: Caller,
    filter: Filter<C>,
    options: ListOptions,
    renderer: Renderer<C>,
) -> Result<impl Stream<Item = Bytes> + Send + use<C>, Status> {
    let asked = options
        .resource_version
        .map(ResourceVersion::parse)
        .transpose()?;
    let since = if options.initial_events { None } else { asked };
    let ends_at = Instant::now() + options.timeout;
    let events = async move {
        let start = Watcher::start(shared, &caller, filter, options, renderer, since);
        let watcher = match start.await {
            Ok(watcher) => watcher,
            Err(status) => {
                let mut line = Vec::new();
                write_event(&mut line, EventType::Error, status);
                return stream::iter([line.into()]).left_stream();
            }
        };
        let steps = stream::unfold((watcher, caller), async |(mut watcher, caller)| {
            watcher.wait().await;
            let (lines, watcher) = caller.run(|_| (watcher.step(), watcher)).await.ok()?;
            Some((lines, (watcher, caller)))
        });
        steps
            .filter(|lines: &Bytes| ready(!lines.is_empty()))
            .right_stream()
    };
    Ok(stream::once(events)
        .flatten()
        .take_until(sleep_until(ends_at)))
}

struct Watcher<C: Collection> {
    shared: Arc<Shared>,
    client: Box<str>,
    tracker: Tracker<C>,
    renderer: Renderer<C>,
    bookmarks: bool,
    /// A bookmark must still mark the end of the initial events.
    owes_initial_end: bool,
    published: watch::Receiver<()>,
    /// Something was published that we have not looked at.
    is_behind: bool,
    /// When our resync may take its next step.
    turn_at: Instant,
    /// When we may next look at the latest view.
    look_at: Instant,
    bookmark_at: Instant,
}

impl<C: Collection> Watcher<C> {
    async fn start(
        shared: Arc<Shared>,
        caller: &Caller,
        filter: Filter<C>,
        options: ListOptions,
        renderer: Renderer<C>,
        since: Option<ResourceVersion>,
    ) -> Result<Box<Self>, Status> {
        let now = Instant::now();
        if let Some(since) = since {
            catch_up::<C>(&shared.store, caller, since).await?;
        }
        let client = caller.user().client().into();
        let start = caller.run(move |cancellation| {
            let published = shared.store.subscribe();
            let mut tracker = Tracker::new(filter, renderer.reader, shared.store.view());
            if let Some(since) = since {
                tracker.resume(since, !renderer.is_table(), cancellation)?;
            } else if !options.initial_events {
                tracker.skip_initial_events(cancellation);
            }
            Ok(Box::new(Self {
                shared,
                client,
                tracker,
                renderer,
                bookmarks: options.bookmarks,
                owes_initial_end: options.marks_initial_end,
                published,
                is_behind: true,
                turn_at: now,
                look_at: now + COALESCE,
                bookmark_at: now + BOOKMARK_EVERY.min(options.timeout * 4 / 5),
            }))
        });
        start.await?
    }

    /// Waits until there may be something to send.
    async fn wait(&mut self) {
        if !self.tracker.is_following() {
            return;
        }
        let mut due = Instant::now() + LOOK_EVERY;
        if !self.tracker.is_exact() {
            due = due.min(self.turn_at);
        }
        if self.bookmarks {
            due = due.min(self.bookmark_at);
        }
        if !self.is_behind {
            let _ = timeout_at(due, self.published.changed()).await;
            self.is_behind = true;
            self.look_at = Instant::now() + COALESCE;
        }
        sleep_until(due.min(self.look_at)).await;
    }

    /// The lines to send now, if any.
    fn step(&mut self) -> Bytes {
        let now = Instant::now();
        if self.is_behind && now >= self.look_at && self.tracker.is_following() {
            self.look(now);
        }
        let mut out = Vec::new();
        if !self.tracker.is_following() {
            self.write_step(&mut out);
        }
        if self.tracker.is_following() && !self.tracker.is_exact() && now >= self.turn_at {
            let started = Instant::now();
            self.write_step(&mut out);
            if !self.tracker.is_narrow() {
                self.turn_at = self.shared.pacer.charge(&self.client, started.elapsed());
            }
        }
        if self.tracker.is_following() {
            self.write_bookmark(&mut out, now);
        }
        out.into()
    }

    fn look(&mut self, now: Instant) {
        self.published.mark_unchanged();
        let view = self.shared.store.view();
        // A view may lag the state a little, and then we must look again.
        self.is_behind = !self.shared.store.is_latest(&view);
        self.look_at = now + COALESCE;
        self.tracker.follow(view);
    }

    fn write_step(&mut self, out: &mut Vec<u8>) {
        for update in self.tracker.step() {
            let object = Object::new(
                C::KIND,
                C::meta(&update.item),
                update.version,
                update.status,
            );
            write_event(
                out,
                update.event,
                self.renderer.single(&object, self.tracker.view().now),
            );
        }
    }

    fn write_bookmark(&mut self, out: &mut Vec<u8>, now: Instant) {
        let ends_initial = std::mem::take(&mut self.owes_initial_end);
        if ends_initial || (self.bookmarks && now >= self.bookmark_at) {
            let bookmark = self.renderer.bookmark(self.tracker.version(), ends_initial);
            write_event(out, EventType::Bookmark, bookmark);
            self.bookmark_at = now + BOOKMARK_EVERY;
        }
    }
}

/// Waits while a version may be from a replica that has seen writes which this one has not yet.
async fn catch_up<C: Collection>(
    store: &Arc<Store>,
    caller: &Caller,
    version: ResourceVersion,
) -> Result<(), Status> {
    loop {
        let store = Arc::clone(store);
        let is_behind = caller.run(move |_| {
            let view = store.view();
            let journal = C::journal(&view);
            view.state.clock == Clock::Running
                && Timestamp::now() < version.time + MAX_LAG
                && journal.is_complete_since(version.time)
                && version.writes_behind(journal).is_none()
        });
        if !is_behind.await? {
            return Ok(());
        }
        sleep(COALESCE / 2).await;
    }
}

fn write_event(out: &mut Vec<u8>, r#type: EventType, object: impl Serialize) {
    write_json(out, &Event { r#type, object });
    out.push(b'\n');
}
