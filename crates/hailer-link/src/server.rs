//! The `nats-server` that hailer runs: finding it, and its certificate and configuration.

use std::net::SocketAddr;
use std::path::PathBuf;

use hailer_core::{Refusal, refusal};
use hailer_host::os::program;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::pin;

/// What a broker keeps for life, so that the machines that know it go on doing so.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
    pub pin: String,
}

impl Identity {
    /// A new one, as JSON.
    pub fn generate() -> Result<String, Refusal> {
        let made = rcgen::generate_simple_self_signed(["hailer".to_owned()])
            .map_err(|error| refusal!(NoCertificate, "cannot make a certificate: {error}"))?;
        let identity = Self {
            certificate: made.cert.pem(),
            key: made.signing_key.serialize_pem(),
            pin: pin::of(made.cert.der()),
        };
        Ok(json!(identity).to_string())
    }
}

/// The server's configuration. `files` are its certificate, its key and its store, and `authorization` has its
/// `users` or its `token`.
pub fn config(listen: SocketAddr, files: &[PathBuf; 3], mut authorization: Value) -> String {
    let [certificate, key, store] = files.each_ref().map(|path| path.to_string_lossy());
    authorization["timeout"] = 10.into();
    let config = json!({
        "listen": listen.to_string(),
        "authorization": authorization,
        "tls": { "cert_file": certificate, "key_file": key, "timeout": 10 },
        "jetstream": { "store_dir": store },
    });
    format!("{config:#}\n")
}

/// Debian puts it in `/usr/sbin`, which is on no ordinary user's `PATH`.
pub fn find() -> Result<PathBuf, Refusal> {
    let usual = ["/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"].map(PathBuf::from);
    program::find_in("nats-server", program::path().into_iter().chain(usual)).ok_or_else(|| {
        refusal!(NoNatsServer, "nats-server is not installed")
            .hint("install it: `apt install nats-server` or `brew install nats-server`")
    })
}
