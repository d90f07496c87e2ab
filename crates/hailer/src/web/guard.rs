//! Who gets in: every request needs a known Host, no foreign Origin, and a key.
//!
//! The key is the first part of the path. No cookie holds it, as a browser sends those to every port of a host.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::views::Page;
use super::{ASSETS, Keys};

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a browser sends our own forms with the Origin `null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Guard {
    keys: Keys,
    hosts: Hosts,
}

struct Hosts {
    names: Vec<String>,
    is_loopback: bool,
}

/// The path below which the page lies for one request. It holds that request's key.
#[derive(Clone)]
pub struct Base(pub String);

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn refuse(why: &str) -> Option<Response> {
    Some((StatusCode::FORBIDDEN, format!("{why}\n")).into_response())
}

impl Hosts {
    /// Any port will do, since a tunnel changes it. A name that somebody else can point here will not.
    fn knows(&self, host: &str) -> bool {
        let is_port = |port: &str| port.parse::<u16>().is_ok();
        let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |it| it.0);
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || !self.is_loopback => true,
            _ => {
                let mut known = self.names.iter().map(String::as_str).chain(["localhost"]);
                known.any(|known| known.eq_ignore_ascii_case(name))
            }
        }
    }
}

impl Guard {
    pub fn new(address: SocketAddr, names: Vec<String>, keys: Keys) -> Self {
        Self { keys, hosts: Hosts { names, is_loopback: address.ip().is_loopback() } }
    }

    /// The address in two parts, if the first is a key.
    fn below_base(&self, uri: &Uri) -> Option<(Base, Uri)> {
        let (key, rest) = uri.path_and_query()?.as_str().strip_prefix('/')?.split_once('/')?;
        let rest = format!("/{rest}").parse().ok().filter(|_| self.keys.admit(key))?;
        Some((Base(format!("/{key}/")), rest))
    }

    /// The answer to a request that goes no further. One that goes on has the key taken off its path.
    fn stop(&self, request: &mut Request) -> Option<Response> {
        let (headers, reads) = (request.headers(), request.method() == Method::GET);
        let host = header(headers, HOST).unwrap_or_default();
        if !self.hosts.knows(host) {
            return refuse("This host name is not known. `hailer web --host NAME` adds one.");
        }
        let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, it)| it == host);
        if !header(headers, ORIGIN).map_or(reads || request.method() == Method::HEAD, is_ours) {
            return refuse("Only the page itself may ask for this.");
        }
        // A site that carries the link may add parameters of its own.
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let key = parameters.find_map(|it| it.strip_prefix("key="));
        if let Some(key) = key.filter(|key| reads && self.keys.admit(key)) {
            return Some(Redirect::to(&format!("/{key}/")).into_response());
        }
        if let Some((base, uri)) = self.below_base(request.uri()) {
            *request.uri_mut() = uri;
            request.extensions_mut().insert(base);
            return None;
        }
        // The assets are the same for everyone, and the locked page needs them.
        if ASSETS.iter().any(|(path, ..)| *path == request.uri().path()) {
            return None;
        }
        let page = Page::locked();
        Some((page.status, Html(page.document("/", request.uri()).into_string())).into_response())
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let mut response = match guard.stop(&mut request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_and_chosen_names_are_hosts() {
        let [local, open] =
            [true, false].map(|is_loopback| Hosts { names: vec!["desk.test".into()], is_loopback });
        for (host, locally, openly) in [
            ("127.0.0.1:8787", true, true),
            ("LOCALHOST:9000", true, true),
            ("[::1]:8787", true, true),
            ("[::1]", true, true),
            ("desk.test", true, true),
            ("192.0.2.7:8787", false, true),
            ("localhost.other.test:8787", false, false),
            ("127.0.0.1.other.test", false, false),
            ("", false, false),
        ] {
            assert_eq!((local.knows(host), open.knows(host)), (locally, openly), "{host}");
        }
    }
}
