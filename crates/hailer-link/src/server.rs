//! The `nats-server` that hailer runs: finding it, and its certificate, token and configuration.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use hailer_core::Refusal;
use hailer_host::program;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{pin, random};

/// What a broker keeps for life, so that the machines that know it go on doing so.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
    pub pin: String,
    pub token: String,
}

impl Identity {
    /// A new one, as JSON.
    pub fn generate() -> Result<String, Refusal> {
        let made = rcgen::generate_simple_self_signed(["hailer".to_owned()]).map_err(|error| {
            Refusal::new("no_certificate", format!("cannot make a certificate: {error}"))
        })?;
        let identity = Self {
            certificate: made.cert.pem(),
            key: made.signing_key.serialize_pem(),
            pin: pin::of(made.cert.der()),
            token: crate::encode(&random::<18>()?),
        };
        Ok(json!(identity).to_string())
    }

    /// The server's configuration, given the files that hold the certificate and the key.
    pub fn config(
        &self,
        listen: SocketAddr,
        certificate: &Path,
        key: &Path,
        store: &Path,
    ) -> String {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let config = json!({
            "listen": listen.to_string(),
            "authorization": { "token": self.token, "timeout": 10 },
            "tls": { "cert_file": text(certificate), "key_file": text(key), "timeout": 10 },
            "jetstream": { "store_dir": text(store) },
        });
        format!("{config:#}\n")
    }
}

/// Debian puts it in `/usr/sbin`, which is on no ordinary user's `PATH`.
pub fn find() -> Result<PathBuf, Refusal> {
    let usual = ["/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"].map(PathBuf::from);
    program::find_in("nats-server", program::path().into_iter().chain(usual)).ok_or_else(|| {
        Refusal::new("no_nats_server", "nats-server is not installed")
            .hint("install it: `apt install nats-server` or `brew install nats-server`")
    })
}
