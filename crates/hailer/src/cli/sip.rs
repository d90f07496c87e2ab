//! `hailer notify setup sip` and `hailer notify test --call`.

use hailer_core::human::call::Outcome;
use hailer_core::refusal;
use hailer_core::text::visible;
use hailer_ops::Result;
use hailer_ops::human::calls::{SipReady, SipSettings};

use super::notify::secret;
use crate::context::{Context, note, warn};
use crate::render::call::transcript;

#[derive(clap::Args)]
pub struct Args {
    /// The account that hailer calls from; not the one on your phone. Its password is read from stdin
    #[arg(long, value_name = "USER@HOST")]
    account: Option<String>,
    /// Whom to ring: your softphone's address, or a number at the account's host
    #[arg(long, value_name = "ADDRESS")]
    ring: Option<String>,
    /// The name to log in with, if it is not the account's
    #[arg(long, value_name = "NAME")]
    login: Option<String>,
    /// The outbound proxy, if it is not the account's host
    #[arg(long, value_name = "HOST[:PORT]")]
    proxy: Option<String>,
    /// How SIP is carried [default: tls]
    #[arg(long, value_parser = ["tls", "tcp", "udp"])]
    transport: Option<String>,
    /// Whether the sound is encrypted [default: offer]
    #[arg(long, value_parser = ["offer", "require", "dtls", "off"])]
    srtp: Option<String>,
    /// A STUN server, for ICE behind a NAT
    #[arg(long, value_name = "HOST[:PORT]")]
    stun: Option<String>,
    /// Call without registering, as a trunk or a phone on the local network allows
    #[arg(long)]
    no_register: bool,
    /// Register again, after --no-register
    #[arg(long, conflicts_with = "no_register")]
    register: bool,
    /// The Whisper model: a name on Hugging Face, a folder or a ggml file [default: openai/whisper-base]
    #[arg(long)]
    model: Option<String>,
    /// Also send pushes as SIP messages, after the notifiers that are there
    #[arg(long)]
    messages: bool,
}

impl Args {
    /// `None` leaves it as it is.
    fn registers(&self) -> Option<bool> {
        (self.register || self.no_register).then_some(self.register)
    }
}

pub fn set_up(context: &Context, args: Args) -> Result<()> {
    let (mut hailer, caller) = (context.open()?, context.caller()?);
    let (is_new, register) = (args.account.is_some(), args.registers());
    let password = match is_new.then(|| secret("The account's password")) {
        Some(Err(_)) if !register.unwrap_or(hailer.config().sip_register) => Some(String::new()),
        asked => asked.transpose()?,
    };
    let settings = SipSettings {
        password,
        register,
        account: args.account,
        ring: args.ring,
        login: args.login,
        proxy: args.proxy,
        transport: args.transport,
        srtp: args.srtp,
        stun: args.stun,
        model: args.model,
        messages: args.messages,
    };
    let ready = hailer.set_up_sip(&caller, &settings)?;
    ready.warning.iter().for_each(warn);
    context.print(&ready, describe)
}

fn describe(ready: &SipReady) -> String {
    let registered = if ready.registered { ", which registered" } else { "" };
    let listens = match (ready.listens_with, &ready.sample) {
        (Some(scribe), Some((said, heard))) => {
            format!(" and listens with {scribe}: it said {said:?} and heard {heard:?}")
        }
        _ => String::new(),
    };
    format!(
        "Calls go to {} from {}{registered}.\nhailer speaks with {}{listens}.\n\
         To prove it: hailer notify test --call",
        ready.ring, ready.account, ready.speaks_with,
    )
}

pub fn test_call(context: &Context) -> Result<()> {
    let ringing =
        |ring: &str| note(&format!("Ringing {}. Press 1, or say something.", visible(ring)));
    let test = context.open()?.test_call(&context.caller()?, ringing)?;
    context.print(&test, |test| transcript(&test.call))?;
    match test.outcome {
        Outcome::Unanswered { cause } => Err(refusal!(CallUnanswered, "{cause}").hint(
            "`hailer config` shows the [sip] settings, and `hailer notify setup sip` changes them",
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, Command, FromArgMatches};

    use super::Args;

    #[test]
    fn only_its_own_options_change_registration() {
        let registers = |option| {
            let given = Args::augment_args(Command::new("sip")).get_matches_from(["sip", option]);
            Args::from_arg_matches(&given).unwrap().registers()
        };
        let options = ["--account=me@host", "--no-register", "--register"];
        assert_eq!(options.map(registers), [None, Some(false), Some(true)]);
    }
}
