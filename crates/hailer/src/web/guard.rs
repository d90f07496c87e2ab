//! Who gets in: every request needs a known Host, no foreign Origin, and the secret.
//!
//! The secret is the first part of the path. No cookie holds it, as a browser sends those to every port of a host.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use hailer_core::token;

use super::ASSETS;
use super::views::Page;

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
    /// It lives only in this process, where no agent can read it.
    secret: String,
    hosts: Vec<String>,
    is_loopback: bool,
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn refuse(why: &str) -> Option<Response> {
    Some((StatusCode::FORBIDDEN, format!("{why}\n")).into_response())
}

impl Guard {
    pub fn new(address: SocketAddr, hosts: Vec<String>) -> Result<Self, getrandom::Error> {
        Ok(Self {
            secret: format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?),
            hosts,
            is_loopback: address.ip().is_loopback(),
        })
    }

    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// The path below which the page lies.
    pub fn base(&self) -> String {
        format!("/{}/", self.secret)
    }

    /// The address without its first part, if that is the secret.
    fn below_base(&self, uri: &Uri) -> Option<Uri> {
        let (first, rest) = uri.path_and_query()?.as_str().strip_prefix('/')?.split_once('/')?;
        self.is_secret(first).then(|| format!("/{rest}").parse().ok())?
    }

    /// Hashes are compared, so the time taken tells nothing of the secret.
    fn is_secret(&self, given: &str) -> bool {
        token::hash(given) == token::hash(&self.secret)
    }

    /// Any port will do, since a tunnel changes it. A name that somebody else can point here will not.
    fn knows_host(&self, host: &str) -> bool {
        let is_port = |port: &str| port.parse::<u16>().is_ok();
        let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |it| it.0);
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || !self.is_loopback => true,
            _ => {
                let mut known = self.hosts.iter().map(String::as_str).chain(["localhost"]);
                known.any(|known| known.eq_ignore_ascii_case(name))
            }
        }
    }

    /// The answer to a request that goes no further. One that goes on has the secret taken off its path.
    fn stop(&self, request: &mut Request) -> Option<Response> {
        let (headers, reads) = (request.headers(), request.method() == Method::GET);
        let host = header(headers, HOST).unwrap_or_default();
        if !self.knows_host(host) {
            return refuse("This host name is not known. `hailer web --host NAME` adds one.");
        }
        let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, it)| it == host);
        if !header(headers, ORIGIN).map_or(reads || request.method() == Method::HEAD, is_ours) {
            return refuse("Only the page itself may ask for this.");
        }
        let key = request.uri().query().and_then(|query| query.strip_prefix("key="));
        if reads && key.is_some_and(|key| self.is_secret(key)) {
            return Some(Redirect::to(&self.base()).into_response());
        }
        if let Some(uri) = self.below_base(request.uri()) {
            *request.uri_mut() = uri;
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
        let guard = |at: &str| Guard::new(at.parse().unwrap(), vec!["desk.test".into()]).unwrap();
        let (local, open) = (guard("127.0.0.1:8787"), guard("0.0.0.0:8787"));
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
            assert_eq!(
                (local.knows_host(host), open.knows_host(host)),
                (locally, openly),
                "{host}"
            );
        }
    }
}
