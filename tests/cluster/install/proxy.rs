//! A stand-in for kube-proxy.

use std::{net::Ipv4Addr, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};

/// Sends each new connection to one of the endpoints, and leaves open connections alone.
pub struct ServiceProxy {
    pub port: u16,
    endpoints: Arc<Mutex<Vec<u16>>>,
    _runtime: Runtime,
}

impl ServiceProxy {
    pub fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let listener = listener.unwrap();
        let port = listener.local_addr().unwrap().port();
        let endpoints = Arc::default();
        runtime.spawn(accept(listener, Arc::clone(&endpoints)));
        Self {
            port,
            endpoints,
            _runtime: runtime,
        }
    }

    pub fn add(&self, port: u16) {
        self.endpoints.lock().push(port);
    }

    pub fn remove(&self, port: u16) {
        self.endpoints.lock().retain(|other| *other != port);
    }
}

async fn accept(listener: TcpListener, endpoints: Arc<Mutex<Vec<u16>>>) {
    while let Ok((mut client, _)) = listener.accept().await {
        let Some(port) = fastrand::choice(endpoints.lock().clone()) else {
            continue;
        };
        tokio::spawn(async move {
            let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            copy_bidirectional(&mut client, &mut server).await
        });
    }
}
