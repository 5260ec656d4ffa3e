//! Response bodies that pay for the memory they hold, and that a stalled reader cannot hold for
//! ever.
//!
//! hyper stops polling a body when its client stops reading, so a body cannot time itself out.
//! Instead it notes, in its task, since when it has been waiting, and [`cut_if_stalled`] drops the
//! task. That closes an HTTP/1 connection but resets only the one stream of an HTTP/2 connection,
//! which may be kube-apiserver's and carry everyone's requests.

use std::{
    cell::Cell,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use axum::body::Body;
use bytes::Bytes;
use http_body::{Frame, SizeHint};

use super::connection::ActiveRequest;
use crate::apiserver::shares::Seat;

tokio::task_local! {
    static UNREAD_SINCE: Cell<Option<Instant>>;
}

/// A response body, with what its request has taken.
pub struct Metered {
    body: Body,
    seat: Option<Arc<Seat>>,
    /// None for a watch.
    deadline: Option<Instant>,
    _active: ActiveRequest,
}

/// The last piece of a body. It keeps the seat until it has been written out.
struct Last {
    data: Bytes,
    _seat: Arc<Seat>,
}

/// Runs a task that sends bodies, until a client leaves one unread for `timeout`.
pub async fn cut_if_stalled(task: impl Future, timeout: Duration) {
    let stalled = async {
        let unread_since = || UNREAD_SINCE.with(Cell::get);
        while unread_since().is_none_or(|since| since.elapsed() < timeout) {
            tokio::time::sleep(timeout / 4).await;
        }
    };
    let race = async {
        tokio::select! {
            biased;
            _ = task => {}
            () = stalled => tracing::debug!("cut off a client that stopped reading"),
        }
    };
    UNREAD_SINCE.scope(Cell::new(None), race).await;
}

fn set_unread_since(since: Option<Instant>) {
    // Fails only if a body is dropped outside its task, when nothing is left to cut off.
    let _ = UNREAD_SINCE.try_with(|cell| cell.set(since));
}

impl Metered {
    pub fn new(
        body: Body,
        seat: Option<Arc<Seat>>,
        deadline: Option<Instant>,
        active: ActiveRequest,
    ) -> Self {
        set_unread_since(Some(Instant::now()));
        Self {
            body,
            seat,
            deadline,
            _active: active,
        }
    }
}

impl http_body::Body for Metered {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        set_unread_since(None);
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if self.body.is_end_stream()
            && let Some(seat) = self.seat.take()
        {
            let hold = |data| Bytes::from_owner(Last { data, _seat: seat });
            return Poll::Ready(frame.map(|frame| Ok(frame?.map_data(hold))));
        }
        let now = Instant::now();
        set_unread_since(Some(now));
        if frame.is_some() && self.seat.is_some() && self.deadline.is_some_and(|end| now > end) {
            let error = axum::Error::new("the response took too long to send");
            return Poll::Ready(Some(Err(error)));
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        set_unread_since(None);
    }
}

impl AsRef<[u8]> for Last {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}
