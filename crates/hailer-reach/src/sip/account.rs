//! The `[sip]` settings, checked so that none can break out of its place in baresip's files.

use hailer_core::text::quoted;
use hailer_core::{Config, Refusal, refusal};
use hailer_host::home::Home;

/// baresip cuts an account's line at 512 bytes.
const LONGEST_LINE: usize = 500;

/// It has no `Debug`, as it holds the password.
pub struct Account {
    pub(super) config: Config,
    password: String,
    /// The URI to ring.
    pub(super) ring: String,
    /// Its line in baresip's `accounts`.
    pub(super) line: String,
}

fn bad(key: &str, wanted: &str) -> Refusal {
    refusal!(BadSip, "sip.{key} must be {wanted}")
        .hint("mend it in config.toml, or run `hailer notify setup sip` again")
}

fn is_made_of(text: &str, symbols: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || symbols.contains(c))
}

fn is_host(text: &str) -> bool {
    is_made_of(text, ".-:[]")
}

/// The user and host. A fault never repeats the text, in which someone may have put a password.
fn address<'a>(key: &str, text: &'a str) -> Result<(&'a str, &'a str), Refusal> {
    let parts = text.trim().trim_start_matches("sip:").split_once('@');
    let parts = parts.filter(|(user, host)| is_made_of(user, "._-+~%*") && is_host(host));
    parts.ok_or_else(|| bad(key, "USER@HOST or USER@HOST:PORT, with no password or parameters"))
}

fn optional_host<'a>(key: &str, text: &'a str) -> Result<Option<&'a str>, Refusal> {
    match text.trim().trim_start_matches("sip:").trim_start_matches("stun:") {
        "" => Ok(None),
        host if is_host(host) => Ok(Some(host)),
        _ => Err(bad(key, "HOST or HOST:PORT")),
    }
}

impl Account {
    /// The note in the home that holds the password, which no listing of the config can then show.
    pub const PASSWORD: &str = "sip-password";

    pub fn of(home: &Home, config: &Config) -> Result<Self, Refusal> {
        Self::new(config, &home.read_note::<String>(Self::PASSWORD).unwrap_or_default())
    }

    pub fn new(config: &Config, password: &str) -> Result<Self, Refusal> {
        if config.sip_account.is_empty() || config.sip_ring.is_empty() {
            return Err(refusal!(NoSip, "no phone line is set up").hint(
                "the human runs: hailer notify setup sip --account USER@HOST --ring USER@HOST",
            ));
        }
        let (user, host) = address("account", &config.sip_account)?;
        let number = config.sip_ring.replace([' ', '-', '(', ')'], "");
        let digits = number.trim_start_matches('+');
        let callee = if !digits.is_empty() && digits.chars().all(|c| c.is_ascii_digit()) {
            (number.as_str(), host)
        } else {
            address("ring", &config.sip_ring)?
        };
        let transport = config.sip_transport.as_str();
        if !["tls", "tcp", "udp"].contains(&transport) {
            return Err(bad("transport", &format!("tls, tcp or udp, not {}", quoted(transport))));
        }
        let encryption = match config.sip_srtp.as_str() {
            "offer" => ";mediaenc=srtp",
            "require" => ";mediaenc=srtp-mand",
            "dtls" => ";mediaenc=dtls_srtp",
            "off" => "",
            other => {
                return Err(bad(
                    "srtp",
                    &format!("offer, require, dtls or off, not {}", quoted(other)),
                ));
            }
        };
        let login = if config.sip_login.is_empty() { user } else { &config.sip_login };
        if !is_made_of(login, "._-+~%*@") {
            return Err(bad("login", "letters, digits and ._-+~%*@"));
        }
        if !config.sip_interface.is_empty() && !is_made_of(&config.sip_interface, "._-:") {
            return Err(bad("interface", "the name or address of a network interface"));
        }
        if password.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
            return Err(refusal!(
                BadSip,
                "baresip cannot take a password with a quote, a backslash or a control character"
            )
            .hint("change the account's password, and run `hailer notify setup sip` again"));
        }
        // With no password at all, baresip would ask for one.
        let secret = if password.is_empty() { "none" } else { password };
        let mut line = format!(
            "<sip:{user}@{host};transport={transport}>;regint={};answermode=manual;mwi=no;\
             call_transfer=no{encryption};auth_user={login}",
            if config.sip_register { 600 } else { 0 },
        );
        // The first hop is always named, as baresip would send a message by UDP whatever the account's transport.
        let usual = if config.sip_register { host } else { callee.1 };
        let proxy = optional_host("proxy", &config.sip_proxy)?.unwrap_or(usual);
        line += &format!(";outbound=\"sip:{proxy};transport={transport}\"");
        if let Some(stun) = optional_host("stun", &config.sip_stun)? {
            line += &format!(";medianat=ice;stunserver=\"stun:{stun}\"");
        }
        line += &format!(";auth_pass=\"{secret}\"");
        if line.len() > LONGEST_LINE {
            return Err(bad("account", "shorter, with its password, than baresip's limit"));
        }
        let ring = format!("sip:{}@{}", callee.0, callee.1);
        Ok(Self { config: config.clone(), password: password.to_owned(), ring, line })
    }

    pub(super) fn takes_any_certificate(&self) -> bool {
        self.config.sip_certificates == "any"
    }

    /// True if the user counts on the server's certificate to keep their login safe.
    pub(super) fn trusts_tls_with_password(&self) -> bool {
        let is_checked = self.config.sip_transport == "tls" && !self.takes_any_certificate();
        is_checked && !self.password.is_empty()
    }

    /// baresip repeats an account's whole line when it dislikes it.
    pub(super) fn without_password(&self, text: &str) -> String {
        let text = text.split(";auth_pass").next().unwrap_or_default();
        if self.password.is_empty() { text.into() } else { text.replace(&self.password, "…") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(account: &str, ring: &str) -> Config {
        Config { sip_account: account.into(), sip_ring: ring.into(), ..Config::default() }
    }

    #[test]
    fn a_number_is_rung_at_the_accounts_host() {
        let account = Account::new(&config("sip:bot@pbx.test", "+1 (555) 010-0"), "").unwrap();
        assert_eq!(account.ring, "sip:+15550100@pbx.test");
    }

    #[test]
    fn nothing_breaks_out_of_the_line_and_no_fault_shows_a_password() {
        for (account, ring, password) in [
            ("bot:hunter2@pbx.test", "me@pbx.test", ""),
            ("bot@pbx.test>;answermode=auto", "me@pbx.test", ""),
            ("bot@pbx.test", "me@pbx.test\n/quit", ""),
            ("bot@pbx.test", "me", ""),
            ("bot@pbx.test", "me@pbx.test", "hunter2\";x=\""),
            ("bot@pbx.test", "me@pbx.test", &"hunter2".repeat(80)),
        ] {
            let fault = Account::new(&config(account, ring), password).err().unwrap();
            assert!(
                fault.code == hailer_core::ErrorCode::BadSip
                    && !format!("{fault:?}").contains("hunter2"),
                "{fault}"
            );
        }
    }
}
