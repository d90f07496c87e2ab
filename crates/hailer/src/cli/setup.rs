//! `hailer setup`.

use std::io::IsTerminal;

use hailer_core::text::visible;
use hailer_core::{Client, refusal};
use hailer_host::clients::codex;
use hailer_host::setup::agent_chat;
use hailer_ops::Result;
use hailer_ops::upkeep::setup;
use hailer_ops::upkeep::setup::{Choices, ClientSetup};

use crate::context::{Context, note, parse, warn};
use crate::render::{BAD, BOLD, DIM, GOOD};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shared: Shared,
    /// Set Claude Code's crossSessionInbound to "accept", so that sessions which bypass permissions can be woken
    #[arg(long, conflicts_with = "remove")]
    accept_inbound: bool,
    /// Set up this client only
    #[arg(long)]
    client: Option<String>,
}

// The options of both `setup` and `setup-codex`.
#[derive(clap::Args)]
pub struct Shared {
    /// Show the changes as diffs, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Set up the current project only, not every session of yours
    #[arg(long)]
    project: bool,
    /// Take out what setup added. Mail and config stay
    #[arg(long)]
    remove: bool,
    /// Have Codex show its thread's id in the terminal's title, which proves its pane for typing
    #[arg(long, conflicts_with = "remove")]
    title_id: bool,
    /// Give every new session a name such as shop-otter, until --remove
    #[arg(long, conflicts_with = "remove")]
    auto_register: bool,
    /// Answer to that tool's name too. A program that has it is moved aside until --remove
    #[arg(long, value_name = "NAME", value_parser = [agent_chat::NAME])]
    alias: Option<String>,
    /// Replace the hooks of agent-chat with hailer's, without asking
    #[arg(long, conflicts_with = "remove")]
    replace_agent_chat: bool,
}

pub fn codex(context: &Context, shared: Shared) -> Result<()> {
    run(context, Args { shared, accept_inbound: false, client: Some(codex::CLIENT.to_string()) })
}

pub fn run(context: &Context, Args { shared: args, accept_inbound, client }: Args) -> Result<()> {
    let caller = context.caller()?;
    let mut choices = Choices {
        project: args.project.then_some(caller.cwd),
        client: parse(&client)?,
        remove: args.remove,
        accept_inbound,
        title_id: args.title_id,
        auto_register: args.auto_register,
        alias: args.alias.is_some(),
        replace_agent_chat: args.replace_agent_chat,
    };
    let mut setups = setup::plan(&context.home, &choices)?;
    let mut inbound = setup::inbound_question(&setups).filter(|_| !args.remove && !accept_inbound);
    let first_time = setups.iter().any(|setup| !setup.plan.changes.is_empty());
    if first_time
        && caller.is_person
        && std::io::stdin().is_terminal()
        && !args.dry_run
        && !context.json
    {
        if let Some(why) = inbound.take() {
            choices.accept_inbound = consents(why, "Set it to \"accept\"?")?;
        }
        if setups.iter().any(|setup| setup.plan.has_agent_chat) {
            let why = "Your settings have hooks of agent-chat, whose work hailer does too. A \
                       backup is kept.";
            choices.replace_agent_chat = consents(why, "Replace them?")?;
        }
        setups = setup::plan(&context.home, &choices)?;
    }
    let alias = setup::plan_alias(&choices)?;
    if !args.dry_run {
        if !args.remove {
            context.home.create()?;
        }
        // The link comes first, so that no rule allows the other program in advance.
        alias.iter().try_for_each(agent_chat::Alias::apply).map_err(setup::refusal)?;
        setups.iter().try_for_each(ClientSetup::apply)?;
    }
    let inbound = inbound.map(|why| format!("{why}\nTo allow it: hailer setup --accept-inbound"));
    let result = serde_json::json!({ "dry_run": args.dry_run, "clients": setups, "alias": alias, "note": inbound });
    context.print(&result, |_| {
        let client = setups.first().map_or(Client::usual(), |setup| setup.client);
        let prompt = if client.profile().named_at_start { "" } else { " give it any prompt," };
        let start = format!(
            "Next: start an agent with a name (HAILER_NAME=api {client}),{prompt} then run \
             `hailer ping api`."
        );
        let next = match (args.dry_run, args.remove) {
            (true, _) => "Nothing was written.",
            (false, true) => "hailer's own mail and config were left in place.",
            (false, false) if args.auto_register => {
                "Next: start any agent; `hailer who` shows the name that it got."
            }
            (false, false) => &start,
        };
        let alias = alias.iter().map(|alias| alias_text(alias, args.remove));
        let parts = setups
            .iter()
            .map(|setup| text(setup, &args))
            .chain(alias)
            .chain(inbound)
            .chain([next.to_owned()]);
        parts.collect::<Vec<_>>().join("\n\n")
    })?;
    setup::path_warning().filter(|_| !args.remove).iter().for_each(warn);
    Ok(())
}

fn alias_text(alias: &agent_chat::Alias, remove: bool) -> String {
    let change = match (remove, &alias.earlier) {
        (false, None) => "link to hailer".to_owned(),
        (false, Some(aside)) => {
            format!("link to hailer, and keep the earlier program as {}", aside.display())
        }
        (true, None) => "remove the link".to_owned(),
        (true, Some(_)) => "put the earlier program back".to_owned(),
    };
    format!("{}: {change}", alias.path.display())
}

fn consents(why: &str, question: &str) -> Result<bool> {
    note(&format!("{why}\n{BOLD}{question} [y/N]{BOLD:#}"));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).map_err(|error| {
        refusal!(Stdin, "cannot read the answer ({error}); nothing was changed")
            .hint("run it again")
    })?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn text(setup: &ClientSetup, args: &Shared) -> String {
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", setup.title)];
    if setup.plan.changes.is_empty() {
        lines.push(
            if args.remove { "  nothing to remove" } else { "  already set up; nothing to change" }
                .to_owned(),
        );
    }
    for change in &setup.plan.changes {
        lines.push(format!("  {}: {}", change.path.display(), change.summary));
        if args.dry_run {
            lines.extend(visible(&change.diff).lines().map(|line| {
                let style = match line.chars().next() {
                    Some('+') => GOOD,
                    Some('-') => BAD,
                    _ => DIM,
                };
                format!("    {style}{line}{style:#}")
            }));
        } else if let Some(backup) = &change.backup {
            lines.push(format!("    {DIM}backup: {}{DIM:#}", backup.display()));
        }
    }
    lines.extend(setup.plan.notes.iter().map(|note| format!("  {note}")));
    if !setup.restart.is_empty() {
        lines.push(
            "  These sessions started before the change; restart them to be sure that they have \
             it:"
            .to_owned(),
        );
        lines.extend(
            setup
                .restart
                .iter()
                .map(|session| format!("    pid {} in {}", session.pid, visible(&session.cwd))),
        );
    }
    lines.join("\n")
}
