//! Finds baresip, and writes its private configuration.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hailer_core::{Refusal, refusal};
use hailer_host::os::bounded;

use super::Account;
use crate::speech::{RATE, program};

const NEEDED: [&str; 5] = ["stdio", "g711", "aufile", "account", "menu"];
/// Not every build or version has these. Wide-band sound comes first, as it is transcribed better.
const WELCOME: [&str; 5] = ["g722", "libg722", "auconv", "auresamp", "sndfile"];
const SYSTEM_CERTIFICATES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const INSTALL: &str = "install it: `apt install baresip-core`, or `brew install baresip`";

/// The file that plays until something is said.
pub const QUIET: &str = "quiet.wav";
/// How the name of the file with the other end's sound ends.
pub const RECORDING: &str = "-dec.wav";

/// It prints its version before its usage.
fn checks_no_certificate(program: &Path) -> bool {
    let ran = bounded::program(Command::new(program).arg("-h"), &[], Duration::from_secs(10));
    let is_old = |text: &str| ["baresip v0.", "baresip v1.0."].iter().any(|it| text.contains(it));
    ran.is_ok_and(|(ran, errors)| is_old(&ran.output) || is_old(&errors))
}

pub struct Stack {
    pub program: PathBuf,
    modules: PathBuf,
    loaded: Vec<&'static str>,
}

impl Stack {
    pub fn find(account: &Account) -> Result<Self, Refusal> {
        let config = &account.config;
        let missing = |what: String| refusal!(NoBaresip, "{what}");
        let program = program::find(&config.sip_program).ok_or_else(|| {
            missing(format!("{} is not installed", config.sip_program)).hint(INSTALL)
        })?;
        if account.trusts_tls_with_password() && checks_no_certificate(&program) {
            return Err(missing(
                "baresip 1.0 checks no certificate, so an impostor could take its login".to_owned(),
            )
            .hint("install baresip 1.1 or later, or accept that with sip.certificates = \"any\""));
        }
        let real = program.canonicalize().unwrap_or_else(|_| program.clone());
        let prefix = real.ancestors().nth(2).unwrap_or(Path::new("/usr"));
        let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
        let usual =
            ["lib", "lib64", &multiarch].map(|lib| prefix.join(lib).join("baresip/modules"));
        let modules = match config.sip_modules.as_str() {
            "" => usual.iter().find(|folder| folder.is_dir()).unwrap_or(&usual[0]).clone(),
            chosen => chosen.into(),
        };
        let has = |name: &&str| modules.join(format!("{name}.so")).is_file();
        let mut needed = Vec::from(NEEDED);
        needed.push("contact");
        needed.extend(match config.sip_srtp.as_str() {
            "off" => None,
            "dtls" => Some("dtls_srtp"),
            _ => Some("srtp"),
        });
        needed.extend((!config.sip_stun.is_empty()).then_some("ice"));
        if let Some(name) = needed.iter().find(|name| !has(name)) {
            return Err(missing(format!(
                "baresip's module {name} is not in {}",
                modules.display()
            ))
            .hint("set sip.modules to the folder of its modules"));
        }
        let loaded = WELCOME.into_iter().filter(has).chain(needed).collect();
        Ok(Self { program, modules, loaded })
    }

    /// Paths are relative, as baresip cuts long ones. It runs in the folder.
    pub fn write(&self, account: &Account, folder: &Path) -> std::io::Result<()> {
        let config = &account.config;
        let mut text = format!(
            "call_max_calls 1\ncall_local_timeout 0\nrtp_timeout {}\nsip_verify_server {}\n\
             audio_path .\naudio_source aufile,{QUIET}\nausrc_srate {RATE}\nausrc_channels 1\nsnd_path .\n\
             statmode_default off\nringback_disabled yes\nmenu_bell no\nmodule_path {}\n",
            config.call_dropped.as_secs().max(1),
            if account.takes_any_certificate() { "no" } else { "yes" },
            self.modules.display(),
        );
        // Version 1.0 can record only through sndfile, and later builds may lack that.
        if !self.loaded.contains(&"sndfile") {
            text += &format!("audio_player aufile,heard{RECORDING}\nauplay_channels 1\n");
        }
        if !config.sip_interface.is_empty() {
            text += &format!("net_interface {}\n", config.sip_interface);
        }
        let system = SYSTEM_CERTIFICATES.into_iter().find(|file| Path::new(file).is_file());
        let chosen = Some(config.sip_certificates.as_str()).filter(|file| !file.is_empty());
        if let Some(file) = chosen.or(system).filter(|_| !account.takes_any_certificate()) {
            std::os::unix::fs::symlink(file, folder.join("trusted.pem"))?;
            text += "sip_cafile trusted.pem\n";
        }
        let is_app = |name: &str| ["account", "menu", "contact"].contains(&name);
        for name in &self.loaded {
            text += &format!("module{} {name}.so\n", if is_app(name) { "_app" } else { "" });
        }
        std::fs::write(folder.join("config"), text)?;
        std::fs::write(folder.join("contacts"), format!("<{}>\n", account.ring))?;
        std::fs::write(folder.join("accounts"), format!("{}\n", account.line))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use hailer_core::Config;

    use super::*;

    #[test]
    fn a_baresip_that_checks_no_certificate_gets_a_password_only_by_consent() {
        let folder = tempfile::tempdir().unwrap();
        let is_refused = |version: &str, certificates: &str| {
            let program = folder.path().join(version);
            std::fs::write(&program, format!("#!/bin/sh\necho 'baresip v{version} '\nexit 2"))
                .unwrap();
            std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
            let config = Config {
                sip_account: "bot@pbx.test".into(),
                sip_ring: "me@pbx.test".into(),
                sip_program: program.display().to_string(),
                sip_certificates: certificates.into(),
                ..Config::default()
            };
            let fault = Stack::find(&Account::new(&config, "secret").unwrap()).err().unwrap();
            fault.message.contains("impostor")
        };
        assert!(is_refused("1.0.0", ""));
        assert!(!is_refused("1.0.0", "any") && !is_refused("3.20.0", ""));
    }
}
