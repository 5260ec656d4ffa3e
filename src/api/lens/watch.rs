//! Watches: when a [`Tracker`] takes its steps, and how its updates go out.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout_at},
};

use super::{
    Object, Shared,
    collection::Collection,
    filter::Filter,
    list::{too_old, view_for},
    off_thread,
    render::Renderer,
    tracker::{Tracker, Update},
};
use crate::{
    api::write_json,
    apiserver::{
        Status,
        list::ListOptions,
        watch::{Event, EventType},
    },
};

/// Changes within this time go out together. It outlasts a view, so that none is missed.
const COALESCE: Duration = Duration::from_millis(250);
/// With nothing published we still look this often, since some reasons depend on the time.
const LOOK_EVERY: Duration = Duration::from_secs(10);
const BOOKMARK_EVERY: Duration = Duration::from_secs(30);

pub fn events<C: Collection>(
    shared: Arc<Shared>,
    filter: Filter<C>,
    options: ListOptions,
    renderer: Renderer<C>,
) -> Result<impl Stream<Item = Bytes> + Send + use<C>, Status> {
    let published = shared.store.subscribe();
    let latest = view_for(&shared.store, &options)?;
    let view = match options.resource_version.filter(|_| !options.initial_events) {
        None => latest,
        Some(version) => match shared.store.view_at(version) {
            Some(view) => view,
            None => {
                return Ok(stream::iter([line(EventType::Error, too_old(version))]).left_stream());
            }
        },
    };
    let now = Instant::now();
    let watcher = Watcher {
        tracker: Tracker::new(filter, renderer.reader, view, !options.initial_events),
        is_starting: options.initial_events,
        ends_at: now + options.timeout,
        turn_at: now,
        look_at: now + COALESCE,
        bookmark_at: now + BOOKMARK_EVERY.min(options.timeout * 4 / 5),
        is_behind: true,
        shared,
        renderer,
        options,
        published,
    };
    let steps = stream::unfold(Box::new(watcher), |mut watcher| async move {
        timeout_at(watcher.ends_at, watcher.wait()).await.ok()?;
        if watcher.tracker.is_narrow() && !C::IS_COSTLY {
            return Some((watcher.step(), watcher));
        }
        off_thread(move || (watcher.step(), watcher)).await.ok()
    });
    Ok(steps
        .filter(|lines| std::future::ready(!lines.is_empty()))
        .right_stream())
}

struct Watcher<C: Collection> {
    shared: Arc<Shared>,
    tracker: Tracker<C>,
    renderer: Renderer<C>,
    options: ListOptions,
    published: watch::Receiver<()>,
    /// Still sending the initial events.
    is_starting: bool,
    /// Something was published that we have not looked at.
    is_behind: bool,
    ends_at: Instant,
    /// When our sweep may take its next step.
    turn_at: Instant,
    /// When we may next look at the latest view.
    look_at: Instant,
    bookmark_at: Instant,
}

impl<C: Collection> Watcher<C> {
    /// Waits until there may be something to send.
    async fn wait(&mut self) {
        if self.is_starting || self.tracker.has_writes() {
            return tokio::task::yield_now().await;
        }
        let mut due = Instant::now() + LOOK_EVERY;
        if !self.tracker.is_exact() {
            due = due.min(self.turn_at);
        } else if self.options.bookmarks {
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
        let started = Instant::now();
        if self.is_behind
            && started >= self.look_at
            && !self.is_starting
            && !self.tracker.has_writes()
        {
            self.look(started);
        }
        let mut updates = Vec::new();
        self.tracker.tell_writes(&mut updates);
        let has_turn = self.is_starting || self.tracker.is_narrow() || started >= self.turn_at;
        let sweeps = has_turn && !self.tracker.has_writes() && !self.tracker.is_exact();
        if sweeps {
            self.tracker.sweep(&mut updates);
        }
        let mut out = Vec::new();
        self.write(&mut out, updates);
        self.write_bookmark(&mut out, started);
        if sweeps && !self.is_starting && !self.tracker.is_narrow() {
            self.turn_at = self.shared.pacer.charge(started.elapsed());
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

    fn write(&mut self, out: &mut Vec<u8>, updates: Vec<Update<C>>) {
        let view = Arc::clone(self.tracker.view());
        let last = updates
            .len()
            .checked_sub(1)
            .filter(|_| self.tracker.is_exact());
        for (
            index,
            Update {
                event,
                item,
                status,
            },
        ) in updates.into_iter().enumerate()
        {
            // Only after the last event does the client hold a view, and one that it can resume
            // from. The odd version of the others names no view, so resuming there gives 410.
            let version = if Some(index) == last {
                view.version
            } else {
                view.version - 1
            };
            let object = Object::new(C::KIND, C::meta(&item), version, status);
            out.extend_from_slice(br#"{"type":"#);
            write_json(out, &event);
            out.extend_from_slice(br#","object":"#);
            self.renderer.single(out, &object, view.now);
            out.extend_from_slice(b"}\n");
        }
        if last.is_some() {
            self.shared.store.keep(&view);
        }
    }

    fn write_bookmark(&mut self, out: &mut Vec<u8>, now: Instant) {
        if !self.tracker.is_exact() {
            return;
        }
        let ends_initial = std::mem::take(&mut self.is_starting) && self.options.marks_initial_end;
        if ends_initial || (self.options.bookmarks && now >= self.bookmark_at) {
            let view = self.tracker.view();
            self.shared.store.keep(view);
            out.extend(line(
                EventType::Bookmark,
                self.renderer.bookmark(view.version, ends_initial),
            ));
            self.bookmark_at = now + BOOKMARK_EVERY;
        }
    }
}

fn line(r#type: EventType, object: impl serde::Serialize) -> Bytes {
    let mut line = Vec::new();
    write_json(&mut line, &Event { r#type, object });
    line.push(b'\n');
    line.into()
}
