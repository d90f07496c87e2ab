//! Reads a file of a model on Hugging Face.

use std::io::{self, Read};
use std::time::Duration;

use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

/// The file and its size. `HF_ENDPOINT` names a mirror, and `SSL_CERT_FILE` the certificates to trust.
pub fn open(model: &str, file: &str) -> io::Result<(Box<dyn Read>, Option<u64>)> {
    let is_word = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if !model.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name)) {
        return Err(io::Error::other("that is neither OWNER/NAME nor a path that exists"));
    }
    let hub = std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty());
    let hub = hub.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    let mut tls = TlsConfig::builder();
    if let Some(pem) = std::env::var_os("SSL_CERT_FILE").and_then(|file| std::fs::read(file).ok()) {
        let certificates = parse_pem(&pem).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        });
        tls = tls.root_certs(RootCerts::new_with_certs(&certificates.collect::<Vec<_>>()));
    }
    let agent = ureq::Agent::config_builder()
        .timeout_connect(Some(Duration::from_secs(30)))
        .tls_config(tls.build())
        .build()
        .new_agent();
    let reply = agent.get(format!("{hub}/{model}/resolve/main/{file}")).call();
    let body = reply.map_err(io::Error::other)?.into_body();
    let size = body.content_length();
    Ok((Box::new(body.into_reader()), size))
}
