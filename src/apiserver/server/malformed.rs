//! An answer for HTTP/2 requests that never reach a handler.
//!
//! `h2` resets a stream with `PROTOCOL_ERROR` when `http` cannot parse its URL, as for any over
//! 64 KiB. Go's client takes that for a broken connection, and kube-apiserver sends the request
//! again on a new one for as long as its own client waits. `h2` has no hook for this, and a lower
//! limit on headers would shut out users with many groups. So the reset is replaced on its way out.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Throttle;

const FRAME_HEADER_BYTES: usize = 9;
const HEADERS: u8 = 0x1;
const RST_STREAM: u8 = 0x3;
const END_STREAM_AND_HEADERS: u8 = 0x1 | 0x4;
const PROTOCOL_ERROR: [u8; 4] = [0, 0, 0, 1];

const REFUSAL: [(&str, &str); 2] = [
    (":status", "414"),
    ("warning", "299 - \"the URL is too long, or is not valid\""),
];

/// A server's side of an HTTP/2 connection, on which malformed requests get 414.
pub struct RefuseMalformed<S> {
    stream: S,
    /// The start of a frame whose end has not been written yet.
    partial: BytesMut,
    /// Whole frames that `stream` has not taken yet.
    checked: BytesMut,
    log: Throttle,
}

impl<S: AsyncWrite + Unpin> RefuseMalformed<S> {
    pub fn new(stream: S) -> Self {
        Self {
            stream,
            partial: BytesMut::new(),
            checked: BytesMut::new(),
            log: Throttle::default(),
        }
    }

    fn check_frames(&mut self) {
        while let [a, b, c, ..] = self.partial[..] {
            let length = FRAME_HEADER_BYTES + u32::from_be_bytes([0, a, b, c]) as usize;
            if self.partial.len() < length {
                return;
            }
            let frame = self.partial.split_to(length);
            let (header, payload) = frame.split_at(FRAME_HEADER_BYTES);
            if header[3] == RST_STREAM && payload == PROTOCOL_ERROR {
                if self.log.allows() {
                    tracing::warn!("refused a request whose URL is too long, or is not valid");
                }
                write_refusal(&mut self.checked, &header[5..]);
            } else {
                self.checked.unsplit(frame);
            }
        }
    }

    fn poll_drain(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.checked.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.checked))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.checked.advance(written),
            }
        }
        Poll::Ready(Ok(()))
    }
}

/// The fields are HPACK literals without indexing, which leave both sides' tables as they were.
fn write_refusal(out: &mut BytesMut, stream_id: &[u8]) {
    let mut fields = Vec::new();
    for (name, value) in REFUSAL {
        fields.push(0);
        for text in [name, value] {
            fields.push(text.len() as u8);
            fields.extend_from_slice(text.as_bytes());
        }
    }
    out.put_uint(fields.len() as u64, 3);
    out.put_slice(&[HEADERS, END_STREAM_AND_HEADERS]);
    out.put_slice(stream_id);
    out.put_slice(&fields);
}

impl<S: AsyncWrite + Unpin> AsyncWrite for RefuseMalformed<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_drain(context))?;
        for slice in slices {
            self.partial.extend_from_slice(slice);
        }
        self.check_frames();
        Poll::Ready(Ok(slices.iter().map(|slice| slice.len()).sum()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for RefuseMalformed<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}
