//! Reads a file of a model on Hugging Face.

use std::io::{self, Read};
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::typestate::AgentScope;

use crate::http;

const PATIENCE: Duration = Duration::from_secs(60);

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
    let pem = std::env::var_os("SSL_CERT_FILE").and_then(|file| std::fs::read(file).ok());
    let tls = pem.and_then(|pem| http::trusting(&pem)).unwrap_or_default();
    let agent = config(PATIENCE).tls_config(tls).build().new_agent();
    let reply = agent.get(format!("{hub}/{model}/resolve/main/{file}")).call();
    let body = reply.map_err(io::Error::other)?.into_body();
    let size = body.content_length();
    Ok((Box::new(body.into_reader()), size))
}

/// A download may take any time, but no step of it longer than `patience`.
fn config(patience: Duration) -> ConfigBuilder<AgentScope> {
    let limit = Some(patience);
    crate::http::with_ciphers()
        .timeout_resolve(limit)
        .timeout_connect(limit)
        .timeout_per_read(limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_falls_silent_is_given_up_on() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let agent = config(Duration::from_millis(100)).proxy(None).build().new_agent();
        let reply = agent.get(format!("http://{}", silent.local_addr().unwrap())).call();
        assert!(matches!(reply, Err(ureq::Error::Timeout(_))), "{reply:?}");
    }
}
