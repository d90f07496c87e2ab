//! What the notifiers that speak HTTP share. An address may be a secret, so no error repeats one.

use std::time::Duration;

use hailer_core::{Refusal, refusal};
use hailer_host::os::network;
use serde_json::Value;
use ureq::config::ConfigBuilder;
use ureq::http::{Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::typestate::AgentScope;
use ureq::{Agent, Body, Error};

use crate::Failure;

const LONGEST_ANSWER: u64 = 1 << 20;

/// Trusts the certificates in `pem`, in place of the public authorities. `None` if it holds none.
pub fn trusting(pem: &[u8]) -> Option<TlsConfig> {
    let certificates = parse_pem(pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    let roots = Some(certificates.collect::<Vec<_>>()).filter(|it| !it.is_empty())?;
    Some(TlsConfig::builder().root_certs(RootCerts::from(roots)).build())
}

/// ureq's defaults, with the ciphers that it needs for any `https` address.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
pub fn with_ciphers() -> ConfigBuilder<AgentScope> {
    // This fails only if they are installed already.
    rustls::crypto::ring::default_provider().install_default().ok();
    Agent::config_builder()
}

pub fn config(tls: &TlsConfig) -> ConfigBuilder<AgentScope> {
    // A redirect could carry a token elsewhere. Commands and the daemon must take the same way,
    // and the daemon inherits no proxy.
    with_ciphers()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .tls_config(tls.clone())
        .user_agent(concat!("hailer/", env!("CARGO_PKG_VERSION")))
}

pub fn agent(tls: &TlsConfig, limit: Duration) -> Agent {
    config(tls).timeout_global(Some(limit)).build().into()
}

/// The host and port of an address, if it is one that can be used.
pub fn host(url: &str) -> Result<String, Refusal> {
    let uri =
        url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    let authority = uri.as_ref().and_then(Uri::authority).map(|authority| authority.as_str());
    let host = authority.and_then(|authority| authority.rsplit('@').next());
    host.map(str::to_owned)
        .ok_or_else(|| refusal!(BadConfig, "'url' must start with https:// or http:// and a host"))
}

pub fn unreachable(error: Error) -> Failure {
    Failure::passing(match error {
        Error::Timeout(_) => "it did not answer in time".to_owned(),
        Error::HostNotFound => "no network: its host was not found".to_owned(),
        Error::Io(error) => format!("no connection: {}", network::explain(&error)),
        Error::Rustls(error) => format!("no secure connection: {error}"),
        Error::BadUri(_) | Error::Http(_) => return Failure::lasting("its address cannot be used"),
        _ => "no connection".to_owned(),
    })
}

pub struct Answer {
    pub status: u16,
    /// Null unless it is JSON.
    pub body: Value,
    retry_after: Duration,
}

impl Answer {
    pub fn to(request: Result<Response<Body>, Error>) -> Result<Self, Failure> {
        let mut response = request.map_err(unreachable)?;
        let header = response.headers().get("retry-after").and_then(|value| value.to_str().ok());
        let retry_after = Duration::from_secs(header.and_then(|it| it.parse().ok()).unwrap_or(0));
        let bytes = response.body_mut().with_config().limit(LONGEST_ANSWER).read_to_vec();
        let body = serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
        Ok(Self { status: response.status().as_u16(), body, retry_after })
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// By HTTP's own rules: a server that is busy or broken may be asked again.
    pub fn failure(&self) -> Failure {
        let meaning = match self.status {
            300..=399 => "it redirects; give the address that it leads to",
            401 | 403 => "the token is wrong, missing or not allowed",
            404 => "there is nothing at that address",
            429 => "too many requests",
            500.. => "the server has a fault",
            _ => "it refused the request",
        };
        let retry = matches!(self.status, 408 | 429 | 500..).then_some(self.retry_after);
        Failure { why: format!("{meaning} (HTTP {})", self.status), retry }
    }
}
