//! `hailer setup`.

use std::io::IsTerminal;

use hailer_core::text::{list, visible};
use hailer_core::{Client, refusal};
use hailer_host::clients::codex;
use hailer_host::setup::agent_chat;
use hailer_ops::Result;
use hailer_ops::upkeep::setup;
use hailer_ops::upkeep::setup::{Choices, ClientSetup};

use crate::context::{Context, note, parse, warn};
use crate::render;
use crate::render::{BAD, BOLD, DIM, GOOD};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shared: Shared,
    /// Set Claude Code's crossSessionInbound to "accept", so that sessions which bypass permissions can be woken
    #[arg(long, conflicts_with = "remove")]
    accept_inbound: bool,
    /// Turn on GitHub Copilot CLI's experimental features, without which only a typed line can wake it
    #[arg(long, conflicts_with = "remove")]
    experimental: bool,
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
    /// Have Codex show its thread's id in the terminal's title, which proves its pane. This is the default
    #[arg(long, conflicts_with = "remove")]
    title_id: bool,
    /// Give every new session a name such as shop-otter. This is the default
    #[arg(long, conflicts_with = "remove")]
    auto_register: bool,
    /// Name only the sessions that ask for it, by HAILER_NAME or `hailer register`. Later runs keep this choice
    #[arg(long, conflicts_with_all = ["remove", "auto_register"])]
    no_auto_register: bool,
    /// Answer to that tool's name too. A program that has it is moved aside until --remove
    #[arg(long, value_name = "NAME", value_parser = [agent_chat::NAME])]
    alias: Option<String>,
    /// Replace the hooks of agent-chat with hailer's
    #[arg(long, conflicts_with = "remove")]
    replace_agent_chat: bool,
}

pub fn codex(context: &Context, shared: Shared) -> Result<()> {
    run(
        context,
        Args {
            shared,
            accept_inbound: false,
            experimental: false,
            client: Some(codex::CLIENT.to_string()),
        },
    )
}

pub fn run(
    context: &Context,
    Args { shared: args, accept_inbound, experimental, client }: Args,
) -> Result<()> {
    let caller = context.caller()?;
    let mut choices = Choices {
        project: args.project.then_some(caller.cwd),
        client: parse(&client)?,
        remove: args.remove,
        accept_inbound,
        experimental,
        auto_register: (args.auto_register || args.no_auto_register).then_some(args.auto_register),
        alias: args.alias.is_some(),
        replace_agent_chat: args.replace_agent_chat,
    };
    let (mut setups, alias) = (setup::plan(&context.home, &choices)?, setup::plan_alias(&choices)?);
    let can_ask = caller.is_person
        && std::io::stdin().is_terminal()
        && !args.dry_run
        && !args.remove
        && !context.json;
    // Whoever has said no is not asked again until there is more to change.
    let offer = setups
        .iter()
        .filter(|it| !it.plan.changes.is_empty())
        .find_map(|it| it.plan.experimental_offer);
    if let Some(offer) = offer.filter(|_| can_ask)
        && consents(offer, "Turn them on? [y/N]", false)?
    {
        choices.experimental = true;
        setups = setup::plan(&context.home, &choices)?;
    }
    let changes = setups.iter().map(|setup| changes(setup, &args));
    let changes = changes
        .chain(alias.iter().map(|alias| alias_text(alias, args.remove)))
        .collect::<Vec<_>>()
        .join("\n");
    let has_changes = alias.is_some() || setups.iter().any(|setup| !setup.plan.changes.is_empty());
    let asks = has_changes && can_ask;
    if asks
        && !consents(
            &format!("hailer will change these files, and keep a copy of each:\n{changes}"),
            "Go ahead? [Y/n]",
            true,
        )?
    {
        return Err(refusal!(Cancelled, "nothing was changed")
            .hint("`hailer setup --dry-run` shows each change in full"));
    }
    if !args.dry_run {
        if !args.remove {
            context.home.create()?;
        }
        // The link comes first, so that no rule allows the other program in advance.
        alias.iter().try_for_each(agent_chat::Alias::apply).map_err(setup::refusal)?;
        setups.iter().try_for_each(ClientSetup::apply)?;
    }
    let inbound = setup::inbound_question(&setups).filter(|_| !args.remove && !accept_inbound);
    let inbound = inbound.map(|why| format!("{why} To allow that: hailer setup --accept-inbound"));
    let result = serde_json::json!({ "dry_run": args.dry_run, "clients": setups, "alias": alias, "note": inbound });
    context.print(&result, |_| {
        let notes = setups.iter().flat_map(notes).chain(inbound).map(|note| format!("- {note}\n"));
        let parts = [
            if asks { String::new() } else { changes },
            notes.collect(),
            next_step(&setups, &args),
        ];
        parts
            .iter()
            .map(|it| it.trim_end())
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    })?;
    setup::path_warning().filter(|_| !args.remove).iter().for_each(warn);
    Ok(())
}

fn next_step(setups: &[ClientSetup], args: &Shared) -> String {
    let client = setups.first().map_or(Client::usual(), |setup| setup.client);
    let prompt = if client.profile().named_at_start { "" } else { " and give it any prompt" };
    match (args.dry_run, args.remove) {
        (true, _) => "Nothing was written.".to_owned(),
        (false, true) => "hailer's own mail and config were left in place.".to_owned(),
        (false, false) if args.no_auto_register => {
            format!(
                "Next: start an agent with a name (HAILER_NAME=api {client}){prompt}, then run `hailer ping api`."
            )
        }
        (false, false) => format!(
            "Next: start `{client}` in a project{prompt}, then run `hailer` to see it and its name."
        ),
    }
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

fn consents(plan: &str, question: &str, by_default: bool) -> Result<bool> {
    note(&format!("{plan}\n{BOLD}{question}{BOLD:#}"));
    let mut answer = String::new();
    let read = std::io::stdin().read_line(&mut answer).map_err(|error| {
        refusal!(Stdin, "cannot read the answer ({error}); nothing was changed")
            .hint("run it again")
    })?;
    let answer = answer.trim().to_lowercase();
    Ok(read > 0 && (answer == "y" || answer == "yes" || (answer.is_empty() && by_default)))
}

/// A line for each file, and for a dry run its diff.
fn changes(setup: &ClientSetup, args: &Shared) -> String {
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", setup.title)];
    if setup.plan.changes.is_empty() {
        lines.push(
            if args.remove { "  nothing to remove" } else { "  already set up; nothing to change" }
                .to_owned(),
        );
    }
    for change in &setup.plan.changes {
        lines.push(format!("  {}: {}", render::path(&change.path), change.summary));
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
            lines.push(format!("    {DIM}backup: {}{DIM:#}", render::path(backup)));
        }
    }
    lines.join("\n")
}

fn notes(setup: &ClientSetup) -> Vec<String> {
    let sessions =
        list(setup.restart.iter().map(|it| format!("pid {} in {}", it.pid, visible(&it.cwd))));
    let restart = format!(
        "These {} sessions started before the change; restart them: {sessions}",
        setup.title
    );
    setup.plan.notes.iter().cloned().chain((!setup.restart.is_empty()).then_some(restart)).collect()
}
