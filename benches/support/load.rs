//! A closed-loop HTTP/1.1 load generator.
//!
//! It shares the machine with the server, so it must cost little: requests are rendered in
//! advance, and of a response it reads only the status and the framing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinSet;

use super::samples::Samples;
use crate::support::http::{Http, Transport};

const THREADS: usize = 2;
const ROUNDS: u32 = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// Kept-alive connections, each sending requests that it picks at random from one set.
#[derive(Clone)]
pub struct Load {
    http: Http,
    requests: Arc<[Vec<u8>]>,
    connections: usize,
    pause: Duration,
}

impl Load {
    pub fn get(http: &Http, paths: impl IntoIterator<Item = String>) -> Self {
        let render = |path: String| render(http, "GET", &path, "");
        Self::new(http, paths.into_iter().map(render).collect())
    }

    /// Posts JSON bodies.
    pub fn post(http: &Http, path: &str, bodies: impl IntoIterator<Item = String>) -> Self {
        let http = &http.header("content-type", "application/json");
        let render = |body: String| render(http, "POST", path, &body);
        Self::new(http, bodies.into_iter().map(render).collect())
    }

    fn new(http: &Http, requests: Arc<[Vec<u8>]>) -> Self {
        Self {
            http: http.clone(),
            requests,
            connections: 8,
            pause: Duration::ZERO,
        }
    }

    pub fn connections(self, connections: usize) -> Self {
        Self {
            connections,
            ..self
        }
    }

    /// Makes each connection poll: it waits this long between requests.
    pub fn pause(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// Runs for `duration`. Every answer must be a success.
    #[track_caller]
    pub fn run(&self, duration: Duration) -> Stats {
        self.during(|| thread::sleep(duration)).0.checked()
    }

    /// The time of one request, on a new connection.
    #[tokio::main(flavor = "current_thread")]
    pub async fn once(&self) -> Duration {
        self.exchange(&mut None).await.unwrap()
    }

    /// Runs for as long as `work` does, and counts failures. Every connection sends at least once.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> (Stats, T) {
        let stop = Stop::default();
        let start = Instant::now();
        let threads: Vec<_> = (0..THREADS)
            .map(|index| {
                let (load, stop) = (self.clone(), Arc::clone(&stop.0));
                let connections = (index..self.connections).step_by(THREADS).count();
                thread::spawn(move || load.drive(connections, stop))
            })
            .collect();
        let result = work();
        drop(stop);
        let mut stats = Stats::default();
        for thread in threads {
            stats.add(thread.join().unwrap());
        }
        stats.elapsed = start.elapsed();
        (stats, result)
    }

    #[tokio::main(flavor = "current_thread")]
    async fn drive(self, connections: usize, stop: Arc<AtomicBool>) -> Stats {
        let clients = (0..connections).map(|_| self.clone().client(Arc::clone(&stop)));
        let mut total = Stats::default();
        for stats in JoinSet::from_iter(clients).join_all().await {
            total.add(stats);
        }
        total
    }

    async fn client(self, stop: Arc<AtomicBool>) -> Stats {
        let mut stats = Stats::default();
        let mut connection = None;
        let mut pause = self.pause.mul_f64(fastrand::f64());
        loop {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            let exchange = tokio::time::timeout(REQUEST_TIMEOUT, self.exchange(&mut connection));
            pause = self.pause;
            match exchange.await.context("no answer").flatten() {
                Ok(latency) => stats.latency.0.push(latency),
                Err(error) => {
                    stats.failures += 1;
                    stats.first_failure.get_or_insert(format!("{error:#}"));
                    pause += Duration::from_millis(10);
                }
            }
            if stop.load(Relaxed) {
                return stats;
            }
        }
    }

    /// Sends one request. A failure leaves `kept` empty.
    async fn exchange(&self, kept: &mut Option<Connection>) -> Result<Duration> {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => Connection::new(self.http.connect().await?),
        };
        let request = &self.requests[fastrand::usize(..self.requests.len())];
        let start = Instant::now();
        connection.stream.write_all(request).await?;
        connection.stream.flush().await?;
        connection.skip_response().await?;
        *kept = Some(connection);
        Ok(start.elapsed())
    }
}

/// Runs the sides of a ratio in turns, for `each` in all, so that drift falls on all alike.
#[track_caller]
pub fn interleave<const N: usize>(
    each: Duration,
    sides: [&dyn Fn(Duration) -> Stats; N],
) -> [Stats; N] {
    for warm_up in sides {
        warm_up(each / 20);
    }
    let mut totals = sides.map(|_| Stats::default());
    for _ in 0..ROUNDS {
        for (side, total) in sides.iter().zip(&mut totals) {
            total.add(side(each / ROUNDS));
        }
    }
    totals
}

#[derive(Default)]
pub struct Stats {
    /// One sample for each request that succeeded.
    pub latency: Samples,
    pub failures: usize,
    pub first_failure: Option<String>,
    pub elapsed: Duration,
}

impl Stats {
    pub fn successes(&self) -> usize {
        self.latency.0.len()
    }

    /// Successes a second.
    pub fn rate(&self) -> f64 {
        self.successes() as f64 / self.elapsed.as_secs_f64()
    }

    /// Panics if any request failed.
    #[track_caller]
    pub fn checked(self) -> Self {
        if let Some(failure) = &self.first_failure {
            panic!("{} requests failed, first with: {failure}", self.failures);
        }
        self
    }

    pub fn add(&mut self, other: Self) {
        self.latency.0.extend(other.latency.0);
        self.failures += other.failures;
        self.first_failure = self.first_failure.take().or(other.first_failure);
        self.elapsed += other.elapsed;
    }
}

/// Ends the load on drop, so that a panic ends it too.
#[derive(Default)]
struct Stop(Arc<AtomicBool>);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

fn render(http: &Http, method: &str, path: &str, body: &str) -> Vec<u8> {
    let mut head = format!("{method} {path} HTTP/1.1\r\n");
    for (name, value) in &http.headers {
        head += &format!("{name}: {}\r\n", value.to_str().unwrap());
    }
    if !body.is_empty() {
        head += &format!("content-length: {}\r\n", body.len());
    }
    format!("{head}\r\n{body}").into_bytes()
}

struct Connection {
    stream: BufReader<Box<dyn Transport>>,
    line: String,
}

impl Connection {
    fn new(transport: Box<dyn Transport>) -> Self {
        Self {
            stream: BufReader::with_capacity(64 << 10, transport),
            line: String::new(),
        }
    }

    async fn skip_response(&mut self) -> Result<()> {
        let status = self.next_line().await?;
        ensure!(status.starts_with("HTTP/1.1 20"), "{status}");
        let mut length = None;
        while let Some((name, value)) = self.next_line().await?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = Some(value.trim().parse()?);
            }
        }
        match length {
            Some(length) => self.skip(length).await,
            None => self.skip_chunks().await,
        }
    }

    async fn skip_chunks(&mut self) -> Result<()> {
        loop {
            let size = usize::from_str_radix(self.next_line().await?, 16)?;
            self.skip(size + "\r\n".len()).await?;
            if size == 0 {
                return Ok(());
            }
        }
    }

    async fn skip(&mut self, mut length: usize) -> Result<()> {
        while length > 0 {
            let taken = self.stream.fill_buf().await?.len().min(length);
            ensure!(taken > 0, "the body was cut short");
            self.stream.consume(taken);
            length -= taken;
        }
        Ok(())
    }

    async fn next_line(&mut self) -> Result<&str> {
        self.line.clear();
        let read = self.stream.read_line(&mut self.line).await?;
        ensure!(read > 0, "the server closed the connection");
        Ok(self.line.trim_end())
    }
}
