//! Tells from a client's words on a failed turn whether the same turn may work a little later.

const PASSING: [&str; 16] = [
    "capacity",
    "connection",
    "econn",
    "error sending request",
    "fetch failed",
    "high demand",
    "internal error",
    "network",
    "overload",
    "server error",
    "server_error",
    "socket",
    "stream disconnected",
    "timed out",
    "timeout",
    "unavailable",
];

/// An HTTP status decides, and else a word of an overloaded server or a broken connection.
pub fn may_pass(error: &str) -> bool {
    let error = error.to_lowercase();
    let mut numbers =
        error.split([' ', '(', ')', ',']).map(|word| word.trim_end_matches([':', '.']));
    let status =
        numbers.find_map(|word| word.parse::<u16>().ok().filter(|it| (400..600).contains(it)));
    status.map_or_else(
        || PASSING.iter().any(|word| error.contains(word)),
        |status| status >= 500 || status == 408,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_trouble_may_pass_and_a_refused_request_does_not() {
        for error in [
            "API Error: 529 Overloaded. This is a server-side issue",
            "unexpected status 503 Service Unavailable: no upstream, url: http://127.0.0.1:404/v1",
            "We're currently experiencing high demand, which may cause temporary errors.",
            "stream disconnected before completion",
            "API Error: Connection error.",
            "Request timed out",
        ] {
            assert!(may_pass(error), "{error}");
        }
        for error in [
            "API Error: 400 timeout must be a number",
            "401: bad key",
            "Prompt is too long",
            "Please run /login",
        ] {
            assert!(!may_pass(error), "{error}");
        }
    }
}
