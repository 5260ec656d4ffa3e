//! Proxies, throttling and time limits.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::Mutex;
use serde_json::json;

use super::Outcome::{Allowed, Failed};
use super::{admin_entry, both, cluster_entry, kubeconfig};
use crate::fixtures::{Proxy, assert_contains, installed};
use crate::support::objects::*;
use crate::support::{Output, Scratch, queuelens, run};

/// Hands each connection to a thread of its own, until the tests end. Returns the port.
fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(client));
        }
    });
    port
}

fn read_head(client: &TcpStream) -> String {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n")
}

/// An HTTP and SOCKS5 proxy. Whichever host it is asked for, it connects to kube-apiserver.
struct Bastion {
    port: u16,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Bastion {
    fn start() -> Self {
        let (upstream, asked) = (installed().port(), Arc::<Mutex<Vec<_>>>::default());
        let log = Arc::clone(&asked);
        let port = listen(move |mut client| {
            let mut first = [0];
            client.peek(&mut first)?;
            let request = if first == [5] {
                Self::socks(&client)?
            } else {
                let head = read_head(&client);
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                head
            };
            log.lock().push(request);
            let server = TcpStream::connect((Ipv4Addr::LOCALHOST, upstream))?;
            thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &server, &mut &client));
                let _ = io::copy(&mut &client, &mut &server);
                server.shutdown(Shutdown::Both)
            })
        });
        Self { port, asked }
    }

    /// The handshake of RFC 1928 for a host name, without authentication.
    fn socks(mut client: &TcpStream) -> io::Result<String> {
        let read = move |count: u8| {
            let (mut client, mut bytes) = (client, vec![0; count.into()]);
            client.read_exact(&mut bytes).map(|()| bytes)
        };
        read(read(2)?[1])?;
        client.write_all(&[5, 0])?;
        let host = read(read(5)?[4])?;
        read(2)?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        Ok(format!("SOCKS5 {}", String::from_utf8_lossy(&host)))
    }

    /// Fails unless both programs came through, and each asked for this.
    #[track_caller]
    fn was_asked_for(&self, text: &str) {
        let asked = mem::take(&mut *self.asked.lock());
        assert!(asked.len() >= 2, "{asked:?}");
        for request in asked {
            assert_contains(&request, text);
        }
    }
}

#[test]
fn a_cluster_behind_a_proxy_is_reached() {
    let (bastion, folder) = (Bastion::start(), Scratch::new());
    let address = format!("127.0.0.1:{}", bastion.port);
    let hidden = cluster_entry()
        .with("/server", "https://cluster.invalid:6443")
        .with("/tls-server-name", "localhost");

    for (proxy, request) in [
        (format!("socks5://{address}"), "SOCKS5 cluster.invalid"),
        (format!("http://{address}"), "CONNECT cluster.invalid:6443"),
        (format!("http://me:p%40ss@{address}"), "Basic bWU6cEBzcw=="),
    ] {
        // NO_PROXY applies only to a proxy from the environment.
        let entry = hidden.clone().with("/proxy-url", &proxy);
        let file = kubeconfig(&folder, entry, admin_entry());
        both(Allowed, |command| {
            command.env("KUBECONFIG", &file).env("NO_PROXY", "*")
        });
        bastion.was_asked_for(request);

        let file = kubeconfig(&folder, hidden.clone(), admin_entry());
        both(Allowed, |command| {
            command.env("KUBECONFIG", &file).env("HTTPS_PROXY", &proxy);
            command.env("NO_PROXY", "other.invalid,")
        });
        bastion.was_asked_for(request);
    }
}

#[test]
fn a_cluster_on_loopback_is_never_proxied() {
    let bastion = Bastion::start();
    both(Allowed, |command| {
        command.env("KUBECONFIG", &installed().admin.kubeconfig);
        command.env("HTTPS_PROXY", format!("http://127.0.0.1:{}", bastion.port))
    });
    assert_eq!(*bastion.asked.lock(), [""; 0]);
}

/// Plain HTTP in front of kube-apiserver, which it asks as the admin.
struct Gateway {
    url: String,
    requests: Arc<Mutex<Vec<(Instant, String)>>>,
}

impl Gateway {
    /// `refuse` gets the number and path of each request, and may give a status line and headers.
    fn start(refuse: fn(usize, &str) -> Option<&'static str>) -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&requests);
        let port = listen(move |mut client| {
            let head = read_head(&client);
            let path = head.split(' ').nth(1).unwrap_or("/");
            let number = {
                let mut log = log.lock();
                log.push((Instant::now(), head.clone()));
                log.len()
            };
            let (start, body) = match refuse(number, path) {
                Some(start) => (start.to_owned(), "Please try again later.".into()),
                None => {
                    let reply = installed().api().get(path);
                    (format!("{} Forwarded", reply.status), reply.text())
                }
            };
            write!(
                client,
                "HTTP/1.1 {start}\r\nConnection: close\r\n\r\n{body}"
            )
        });
        let url = format!("http://127.0.0.1:{port}");
        Self { url, requests }
    }

    fn list(&self) -> Output {
        run(queuelens().args(["list", "-o", "json", "-s", &self.url, "--token=hunter2"]))
    }

    fn saw(&self, text: &str) -> bool {
        let requests = self.requests.lock();
        requests.iter().any(|(_, head)| head.contains(text))
    }
}

#[test]
fn a_throttled_request_waits_as_long_as_it_is_told() {
    installed();
    // Both the search for the server and the list are refused once.
    let gateway = Gateway::start(|number, _| {
        [1, 3]
            .contains(&number)
            .then_some("429 Busy\r\nRetry-After: 2")
    });
    assert_eq!(gateway.list().json()["items"], json!([]));

    assert!(!gateway.saw("hunter2"), "a token was sent in the clear");
    let requests = gateway.requests.lock();
    assert_eq!(requests.len(), 4);
    for pair in requests.chunks(2) {
        assert!(pair[1].0 - pair[0].0 >= Duration::from_secs(2));
    }
}

#[test]
fn only_a_server_that_is_down_is_answered_by_listing_everything() {
    installed();
    let throttling = Gateway::start(|_, _| Some("429 Busy\r\nRetry-After: 0"));
    assert_contains(&throttling.list().failure(), "429");
    assert_eq!(throttling.requests.lock().len(), 11);

    let broken = Gateway::start(|_, _| Some("500 Broken"));
    assert_contains(&broken.list().failure(), "500");
    assert_eq!(broken.requests.lock().len(), 1);

    let down = Gateway::start(|_, path| path.contains(LENS).then_some("503 Down"));
    let output = down.list();
    assert_contains(&output.stderr, "server is not answering");
    output.ok();
    assert!(down.saw("/workloads"));
}

#[test]
fn a_request_timeout_ends_a_request_that_stalls() {
    let proxy = Proxy::to(installed().port());
    proxy.stall();
    let admin = installed().admin.via(proxy.port);
    let output = both(Failed, |command| {
        command
            .env("KUBECONFIG", &admin.kubeconfig)
            .arg("--request-timeout=1")
    });
    assert_contains(&output.stderr, "did not answer in time");

    // The pauses count too: without the limit this would fail with the 429, after ten minutes.
    let gateway = Gateway::start(|_, _| Some("429 Busy\r\nRetry-After: 60"));
    let flags = ["-s", &gateway.url, "--request-timeout=1s"];
    let error = run(queuelens().arg("list").args(flags)).failure();
    assert_contains(&error, "did not answer in time");
    assert!(
        gateway.requests.lock().len() <= 1,
        "it fell back to listing"
    );
}
