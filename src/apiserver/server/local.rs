//! The guard of local mode.
//!
//! Local mode has no authentication, and any web page can make the user's browser call loopback.
//! A page that rebinds its own DNS name there gives itself away by `Host`, and one that calls
//! across origins by `Origin`.

use std::net::IpAddr;

use http::{
    HeaderMap, Uri,
    header::{HOST, ORIGIN},
    uri::Authority,
};

use crate::apiserver::Status;

pub fn guard(uri: &Uri, headers: &HeaderMap) -> Result<(), Status> {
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

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
