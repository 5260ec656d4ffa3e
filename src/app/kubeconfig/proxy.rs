//! Which proxy the environment names for a server, by Go's rules.

use std::net::IpAddr;

use anyhow::anyhow;
use http::{Uri, uri::Scheme};
use hyper_util::client::proxy::matcher::Matcher;
use itertools::Itertools;

/// `variable` reads the environment.
pub fn from_environment(
    server: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<Uri>> {
    let read = |name: &str| {
        let mut values = [name, &name.to_lowercase()]
            .map(&variable)
            .into_iter()
            .flatten();
        values.find(|value| !value.is_empty())
    };
    let (name, default_port) = if server.scheme() == Some(&Scheme::HTTPS) {
        ("HTTPS_PROXY", 443)
    } else {
        ("HTTP_PROXY", 80)
    };
    let Some(proxy) = read(name) else {
        return Ok(None);
    };
    if is_loopback(server.host().unwrap_or_default()) {
        return Ok(None);
    }
    // The matcher has curl's rules, which know neither `*.example.com` nor ports.
    let port = format!(":{}", server.port_u16().unwrap_or(default_port));
    let exempt = read("NO_PROXY").unwrap_or_default();
    let mut exempt = exempt.split(',').map(|entry| {
        let entry = entry.trim();
        let entry = entry.strip_suffix(&port).unwrap_or(entry);
        entry.strip_prefix("*.").unwrap_or(entry)
    });
    // The value may hold a password, so no message quotes it.
    let invalid = || anyhow!("{name} is not the URL of an http, https or socks5 proxy");
    let matcher = Matcher::builder().all(&proxy).no(exempt.join(","));
    match matcher
        .build_strict()
        .map_err(|_| invalid())?
        .intercept(server)
    {
        Some(_) => Ok(Some(proxy.parse().map_err(|_| invalid())?)),
        None => Ok(None),
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exempts_what_go_exempts() {
        for (server, no_proxy, is_proxied) in [
            ("https://api.example.com", "", true),
            ("https://api.example.com", "other.example,", true),
            ("https://api.example.com", " a, ,example.com,", false),
            ("https://api.example.com", "*.example.com", false),
            ("https://api.example.com", "ample.com", true),
            ("https://api.example.com", "*", false),
            (
                "https://api.example.com:6443",
                "api.example.com:6443",
                false,
            ),
            ("https://api.example.com:6443", "api.example.com:443", true),
            ("https://192.0.2.7:6443", "192.0.2.0/24", false),
            ("https://127.0.0.2:6443", "", false),
            ("https://[::1]:6443", "", false),
            ("https://localhost", "", false),
            ("http://api.example.com", "", false),
        ] {
            let variable = |name: &str| match name {
                "HTTPS_PROXY" => Some(String::new()),
                "https_proxy" => Some("proxy.example:3128".into()),
                "NO_PROXY" => Some(no_proxy.into()),
                _ => None,
            };
            let proxy = from_environment(&server.parse().unwrap(), variable).unwrap();
            assert_eq!(proxy.is_some(), is_proxied, "{server} with {no_proxy:?}");
        }
    }
}
