//! The parameters of a list or a watch, checked as kube-apiserver checks them.

use std::{str::FromStr, time::Duration};

use super::{Query, Status};

#[derive(Debug)]
pub struct ListOptions {
    pub watch: bool,
    /// Absent for "any" and for "the latest", which are the same to us.
    pub resource_version: Option<u128>,
    /// Whether a list must be at exactly that version.
    pub exact: bool,
    /// Absent for all.
    pub limit: Option<usize>,
    pub continue_token: Option<String>,
    /// Whether a watch begins with an ADDED event for each object.
    pub initial_events: bool,
    /// Whether a bookmark must mark the end of those.
    pub marks_initial_end: bool,
    pub bookmarks: bool,
    pub timeout: Duration,
}

impl ListOptions {
    pub fn parse(query: &Query) -> Result<Self, Status> {
        let text = |name| query.get(name).filter(|value| !value.is_empty());
        let refuse = |applies: bool, why| {
            if applies {
                Err(Status::invalid(why))
            } else {
                Ok(())
            }
        };
        let watch = query.flag("watch");
        let version = number::<u128>(query, "resourceVersion")?;
        let resource_version = version.filter(|version| *version > 0);
        let continue_token = text("continue").map(String::from);
        let matching = text("resourceVersionMatch");
        let send_initial = query
            .get("sendInitialEvents")
            .map(|_| query.flag("sendInitialEvents"));

        let exact = matching.as_deref() == Some("Exact");
        let not_older = matching.as_deref() == Some("NotOlderThan");
        refuse(
            matching.is_some() && !exact && !not_older,
            "resourceVersionMatch must be Exact or NotOlderThan",
        )?;
        if watch {
            refuse(
                send_initial.is_some() != not_older || exact,
                "on a watch, sendInitialEvents and resourceVersionMatch=NotOlderThan go together",
            )?;
        } else {
            refuse(
                send_initial.is_some(),
                "sendInitialEvents is only for a watch",
            )?;
            refuse(
                (matching.is_some() && version.is_none()) || (exact && resource_version.is_none()),
                "resourceVersionMatch needs a resourceVersion",
            )?;
        }
        if continue_token.is_some() && (resource_version.is_some() || matching.is_some()) {
            return Err(Status::bad_request(
                "continue cannot be used with a resourceVersion",
            ));
        }

        let positive = |name| Ok(number::<i64>(query, name)?.filter(|number| *number > 0));
        // Spread out, so that watches which began together do not all reconnect together.
        let seconds = positive("timeoutSeconds")?.unwrap_or_else(|| fastrand::i64(1800..3600));
        Ok(Self {
            watch,
            resource_version,
            exact,
            limit: positive("limit")?.and_then(|limit| limit.try_into().ok()),
            continue_token,
            initial_events: send_initial.unwrap_or(resource_version.is_none()),
            marks_initial_end: send_initial == Some(true),
            bookmarks: query.flag("allowWatchBookmarks"),
            timeout: Duration::from_secs(seconds.unsigned_abs().min(86_400)),
        })
    }
}

/// An integer parameter. An empty one counts as absent.
pub fn number<N: FromStr>(query: &Query, name: &str) -> Result<Option<N>, Status> {
    let text = query.get(name).filter(|text| !text.is_empty());
    let invalid = |text| {
        Status::bad_request(format_args!(
            "invalid {name}: {text:?} is not a whole number in range"
        ))
    };
    text.map(|text| text.parse().map_err(|_| invalid(text)))
        .transpose()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn parse(query: &str) -> Result<ListOptions, u16> {
        let uri = format!("/?{query}").parse().unwrap();
        ListOptions::parse(&Query::of(&uri)).map_err(|status| status.code().as_u16())
    }

    #[test]
    fn refuses_what_kube_apiserver_refuses() {
        for (query, code) in [
            ("limit=many", 400),
            ("resourceVersion=-1", 400),
            ("continue=x&resourceVersion=5", 400),
            (
                "sendInitialEvents=true&resourceVersionMatch=NotOlderThan",
                422,
            ),
            ("watch=1&sendInitialEvents=true", 422),
            ("watch=1&resourceVersionMatch=NotOlderThan", 422),
            ("resourceVersionMatch=Exact&resourceVersion=0", 422),
        ] {
            assert_eq!(parse(query).unwrap_err(), code, "{query}");
        }
    }

    #[test]
    fn a_watch_starts_with_initial_events_only_from_no_version() {
        assert!(parse("watch=1").unwrap().initial_events);
        assert!(parse("watch=1&resourceVersion=0").unwrap().initial_events);
        assert!(!parse("watch=1&resourceVersion=8").unwrap().initial_events);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_query_panics(
            query in "((watch|limit|timeoutSeconds|resourceVersion|continue)=(-?[0-9]{0,21}|%[0-9a-f]{0,2})&){0,4}"
        ) {
            prop_assert!(matches!(parse(&query), Ok(_) | Err(400 | 422)));
        }
    }
}
