//! The guard of local mode.
//!
//! Any web page can make the user's browser call loopback. A page that rebinds its own DNS name
//! there gives itself away by `Host`, and one that calls across origins by `Origin`. Other users
//! of the machine are kept out only by a secret.

use std::net::IpAddr;

use http::{
    HeaderMap, StatusCode, Uri,
    header::{HOST, ORIGIN},
    uri::Authority,
};

use crate::apiserver::{Secret, Status};

pub fn refuse_other_sites(uri: &Uri, headers: &HeaderMap) -> Result<(), Status> {
    let host = headers.get(HOST).map_or(&b""[..], |host| host.as_bytes());
    let is_local = Authority::try_from(host).is_ok_and(|host| is_loopback(&host));
    if !is_local || !uri.authority().is_none_or(is_loopback) {
        return Err(Status::forbidden(
            "this server answers only to the Host localhost or a loopback address",
        ));
    }
    match headers.get(ORIGIN) {
        Some(origin) if origin.as_bytes().strip_prefix(b"http://") != Some(host) => Err(
            Status::forbidden("this server does not answer pages from another Origin"),
        ),
        _ => Ok(()),
    }
}

/// The reason tells a page that it is not the cluster that refuses the user's credentials.
pub fn require_secret(secret: &Secret, headers: &HeaderMap) -> Result<(), Status> {
    if secret.is_in(headers) {
        return Ok(());
    }
    Err(Status::new(
        StatusCode::UNAUTHORIZED,
        "SecretRequired",
        "only a browser that has opened the printed address may read this",
    ))
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
