//! `hailer notify`.

use std::io::{BufRead, IsTerminal, Read, Write};

use anstyle::{AnsiColor, Color};
use hailer_core::config::NotifierConfig;
use hailer_core::refusal;
use hailer_core::text::{count, visible};
use hailer_ops::Result;
use hailer_ops::human::NotifierView;
use hailer_reach::telegram;
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use super::sip;
use crate::context::{Context, note, warn};
use crate::render::{BAD, BOLD, GOOD, table};

/// A scanner needs light on dark to be that, whatever the terminal's colours.
const QR: anstyle::Style =
    AnsiColor::BrightWhite.on_default().bg_color(Some(Color::Ansi(AnsiColor::Black)));

const LONGEST_SECRET: usize = 8 << 10;

const OWN_NTFY: &str =
    "An iPhone is woken only if the server's config has upstream-base-url: \"https://ntfy.sh\"\n";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the notifiers in the order in which they are tried, and check each without sending
    List,
    /// Add a notifier [default: a new ntfy topic]. Secrets are asked for, or read from stdin
    #[command(args_conflicts_with_subcommands = true)]
    Setup {
        #[command(subcommand)]
        kind: Option<Setup>,
        #[command(flatten)]
        ntfy: Ntfy,
    },
    /// Send a push by each notifier
    Test(Test),
    /// Remove a notifier
    Remove {
        /// Its number in `notify list`
        number: usize,
    },
}

#[derive(clap::Subcommand)]
enum Setup {
    /// A topic that nobody can guess, with a QR code for the ntfy app. Takes answers from the phone
    Ntfy(Ntfy),
    /// Asks for a bot's token, and gives a link that ties the bot to your chat. Takes answers from the phone
    Telegram {
        /// The Bot API's server
        #[arg(long, value_name = "URL", default_value = telegram::SERVER)]
        server: String,
        #[command(flatten)]
        allow: Allow,
    },
    /// Asks for an application's token, then your user key
    Pushover,
    /// Asks for an address, to which each push is posted as JSON
    Webhook {
        /// Ask for a bearer token too
        #[arg(long)]
        token: bool,
    },
    /// An account for phone calls, the speech model, and if you like SIP messages
    Sip(Box<sip::Args>),
    /// A shell command, which gets HAILER_TITLE, HAILER_TEXT and HAILER_PRIORITY, and JSON on stdin
    Command {
        /// Exit 0 means sent, and 75 try again
        command: String,
    },
}

#[derive(clap::Args)]
struct Ntfy {
    /// The ntfy server
    #[arg(long, value_name = "URL", default_value = "https://ntfy.sh")]
    server: String,
    /// Ask for an access token
    #[arg(long)]
    token: bool,
    #[command(flatten)]
    allow: Allow,
}

#[derive(clap::Args)]
struct Allow {
    /// Let this phone allow what a dialog asks, without being asked here. Whoever can answer as you can then have any command run
    #[arg(long)]
    allow: bool,
}

impl Allow {
    /// Adds the human's yes to the table, if they give one. `who` could answer as them.
    fn ask(&self, context: &Context, table: NotifierConfig, who: &str) -> Result<NotifierConfig> {
        let mut answer = String::new();
        if !self.allow
            && std::io::stdin().is_terminal()
            && context.caller()?.is_person
            && !context.json
        {
            note(&format!(
                "From the phone you can always deny what an agent asks, and answer its questions.\nIf you can allow from there too, then {who} can let an agent run any command that it asks for.\n{BOLD}Allow from this phone? [y/N]{BOLD:#}"
            ));
            std::io::stdin().read_line(&mut answer).ok();
        }
        let agrees = self.allow || matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        Ok(if agrees { table.with("allow", "true") } else { table })
    }
}

#[derive(clap::Args)]
struct Test {
    /// Make a phone call instead, whatever your presence
    #[arg(long)]
    call: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    match args.action.unwrap_or(Action::List) {
        Action::List => list(context, &context.open()?.check_notifiers(), "ready"),
        Action::Setup { kind, ntfy } => set_up(context, kind.unwrap_or(Setup::Ntfy(ntfy))),
        Action::Test(Test { call: true }) => sip::test_call(context),
        Action::Test(Test { call: false }) => {
            let mut hailer = context.open()?;
            let tried = hailer.test_notifiers()?;
            let mut tables = hailer.config().notifiers.iter().zip(&tried);
            let commands = match tables
                .any(|(it, view)| it.kind == "command" && view.fault.is_some())
            {
                true => {
                    "; a command gets the daemon's variables and PATH, not this shell's, so give whole paths and read secrets from a file"
                }
                false => "",
            };
            list(context, &tried, "sent")?;
            match tried.iter().filter(|it| it.fault.is_some()).count() {
                0 => Ok(()),
                failed => Err(refusal!(NotPushed, "{} failed", count(failed, "notifier")).hint(
                    format!("they are set in {}{commands}", context.home.config_file().display()),
                )),
            }
        }
        Action::Remove { number } => {
            let removed = context.open()?.remove_notifier(&context.caller()?, number)?;
            context.print(&removed, |removed| format!("Removed {}.", removed.label))
        }
    }
}

fn list(context: &Context, notifiers: &[NotifierView], well: &str) -> Result<()> {
    let row = |it: &NotifierView| {
        let fault = it.fault.as_ref().map(|why| format!("{BAD}{}{BAD:#}", visible(why)));
        [it.number.to_string(), it.label.clone(), fault.unwrap_or(format!("{GOOD}{well}{GOOD:#}"))]
    };
    context.print(&serde_json::json!({ "notifiers": notifiers }), |_| match notifiers {
        [] => "No notifier is set up. `hailer notify setup` makes one in a minute.".to_owned(),
        _ => table(["#", "NOTIFIER", "STATE"], notifiers.iter().map(row)),
    })
}

fn set_up(context: &Context, kind: Setup) -> Result<()> {
    let (caller, mut hailer) = (context.caller()?, context.open()?);
    let signed = |table: NotifierConfig, token: bool| -> Result<_> {
        Ok(if token { table.with("token", &secret("Token")?) } else { table })
    };
    let table = match kind {
        Setup::Ntfy(Ntfy { server, token, allow }) => allow.ask(
            context,
            signed(hailer_reach::new_topic(&server)?, token)?,
            "whoever runs the server or learns the topic",
        )?,
        Setup::Telegram { server, allow } => {
            let table = NotifierConfig::new("telegram")
                .with("token", &secret("The token of your bot, from @BotFather")?);
            let table = if server == telegram::SERVER { table } else { table.with("url", &server) };
            let show = |link: &str| {
                note(&format!(
                    "Open this on your phone, and press Start:\n  {BOLD}{}{BOLD:#}",
                    visible(link)
                ))
            };
            allow.ask(
                context,
                hailer.pair_telegram(&caller, table, show)?,
                "Telegram, and whoever gets into your account,",
            )?
        }
        Setup::Pushover => NotifierConfig::new("pushover")
            .with("token", &secret("The application's API token")?)
            .with("user", &secret("Your user key")?),
        Setup::Webhook { token } => signed(
            NotifierConfig::new("webhook").with("url", &secret("The webhook's address")?),
            token,
        )?,
        Setup::Sip(args) => return sip::set_up(context, *args),
        Setup::Command { command } => NotifierConfig::new("command").with("command", &command),
    };
    let topic = table.get("url").filter(|_| table.kind == "ntfy").map(str::to_owned);
    let added = hailer.add_notifier(&caller, table)?;
    context.print(&serde_json::json!({ "notifier": added, "subscribe": topic }), |_| {
        let subscribe = topic.iter().map(|url| {
            let code = hailer_reach::qr_code(url).unwrap_or_default();
            let code: String = code.lines().map(|line| format!("{QR}{line}{QR:#}\n")).collect();
            let iphone = if url.starts_with("https://ntfy.sh/") { "" } else { OWN_NTFY };
            format!(
                "{code}Install the ntfy app. On Android, scan this; elsewhere, subscribe to\n  \
                 {BOLD}{url}{BOLD:#}\nWhoever knows that topic can read your pushes and answer as \
                 you, so keep it secret.\n{iphone}"
            )
        });
        format!(
            "Added {}.\n{}Then try it: hailer notify test",
            added.label,
            subscribe.collect::<String>()
        )
    })?;
    if let Some(why) = &added.fault {
        let hint = format!("to take it out again: hailer notify remove {}", added.number);
        warn(&refusal!(NotifierFails, "it does not work at present: {why}").hint(hint));
    }
    Ok(())
}

/// One line of stdin, which a terminal does not show. An argument would be open to every process.
pub fn secret(prompt: &str) -> Result<String> {
    let stdin = std::io::stdin();
    let shown = stdin.is_terminal().then(|| tcgetattr(&stdin).ok()).flatten();
    if let Some(mut hidden) = shown.clone() {
        hidden.local_modes.remove(LocalModes::ECHO);
        hidden.local_modes.insert(LocalModes::ECHONL);
        tcsetattr(&stdin, OptionalActions::Now, &hidden).ok();
        write!(std::io::stderr(), "{prompt}: ").ok();
    }
    let mut line = String::new();
    let read = stdin.lock().take(LONGEST_SECRET as u64).read_line(&mut line);
    shown.map(|modes| tcsetattr(&stdin, OptionalActions::Now, &modes));
    match line.trim() {
        _ if line.len() >= LONGEST_SECRET => {
            Err(refusal!(TooLong, "{} is over 8 KiB; nothing was changed", prompt.to_lowercase())
                .hint("give it as one line"))
        }
        secret if read.is_ok() && !secret.is_empty() => Ok(secret.to_owned()),
        _ => Err(refusal!(EmptyText, "{} is missing; nothing was changed", prompt.to_lowercase())
            .hint("type it at the prompt, or give it as a line on stdin")),
    }
}
