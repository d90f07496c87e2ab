//! `hailer export`, `import`, `backup`, `prune` and `repair`.

use std::io::Read;
use std::path::PathBuf;
use std::rc::Rc;

use hailer_core::refusal;
use hailer_core::text::{count, list, quoted};
use hailer_core::time::Length;
use hailer_host::world::Machine;
use hailer_ops::Result;

use super::NoArguments;
use crate::context::{Context, note, parse};

#[derive(clap::Args)]
pub struct Export {
    /// Export this room only
    #[arg(long)]
    room: Option<String>,
}

pub fn export(context: &Context, args: Export) -> Result<()> {
    let lines = Context { json: true, ..context.clone() };
    let room = parse(&args.room)?;
    context.open()?.export(room.as_ref(), &mut |message| lines.print(message, |_| String::new()))
}

#[derive(clap::Args)]
pub struct Import {
    /// A chat log in JSON Lines, or - for stdin
    file: PathBuf,
    /// The room to add it to; without this, each line must name its own
    #[arg(long)]
    room: Option<String>,
}

pub fn import(context: &Context, args: Import) -> Result<()> {
    let (room, mut log) = (parse(&args.room)?, Vec::new());
    // One byte more shows that it is too long.
    let most = hailer_host::chat_log::MOST_BYTES as u64 + 1;
    let read = match args.file.as_os_str() == "-" {
        true => std::io::stdin().take(most).read_to_end(&mut log),
        false => std::fs::File::open(&args.file).and_then(|it| it.take(most).read_to_end(&mut log)),
    };
    read.map_err(|error| {
        refusal!(BadFile, "cannot read {}: {error}", args.file.display())
            .hint("give the path of one file")
    })?;
    let result = context.open()?.import(&context.caller()?, &log, room.as_ref())?;
    if !context.json {
        result
            .skipped
            .iter()
            .for_each(|it| note(&format!("Skipped line {}: {}.", it.line, it.why)));
    }
    context.print(&result, |result| {
        let mut text = format!("Imported {}", count(result.imported, "message"));
        if !result.rooms.is_empty() {
            text += &format!(" into {}", list(result.rooms.iter().map(|room| format!("#{room}"))));
        }
        if result.known > 0 {
            text += &format!("; {} had been stored before", result.known);
        }
        if !result.skipped.is_empty() {
            text += &format!("; skipped {}", count(result.skipped.len(), "line"));
        }
        let renamed = result
            .renamed
            .iter()
            .map(|(old, new)| format!("\n  {} is stored as {new}", quoted(old)));
        format!("{text}.{}", renamed.collect::<String>())
    })?;
    if result.rooms.is_empty() && !result.skipped.is_empty() {
        return Err(refusal!(BadFile, "no line holds a message")
            .hint(r#"each line should look like {"from": "api", "text": "hello", "time": "2026-01-31T09:30:00Z"}"#));
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Backup {
    /// A new folder. The output says which secrets it holds
    folder: PathBuf,
}

pub fn backup(context: &Context, args: Backup) -> Result<()> {
    context.print(&context.open()?.backup(&args.folder)?, |backup| {
        let messages = count(backup.messages, "message");
        let part = |head: &str, lines: &[String]| {
            let lines: String = lines.iter().map(|line| format!("\n  {line}")).collect();
            (!lines.is_empty()).then(|| format!("\n{head}{lines}"))
        };
        let secrets = part("Keep it private. It holds these secrets:", &backup.secrets);
        let head =
            "It holds no environment variables. After a restore, run these where those are set:";
        format!(
            "Backed up {messages} and the settings to {}.{}{}",
            backup.folder.display(),
            secrets.as_deref().unwrap_or("\nIt holds no secrets but those in messages."),
            part(head, &backup.after_restore).unwrap_or_default(),
        )
    })
}

#[derive(clap::Args)]
pub struct Prune {
    /// Delete what is older than this, such as 30d, 6mo or 1y
    #[arg(long, value_name = "DURATION")]
    older_than: String,
    /// Prune this room only
    #[arg(long)]
    room: Option<String>,
    /// Count, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn prune(context: &Context, args: Prune) -> Result<()> {
    let (age, room) = (
        Length::of_age(&args.older_than).map_err(|it| it.so("nothing was deleted"))?,
        parse(&args.room)?,
    );
    let pruned = context.open()?.prune(&context.caller()?, age, room.as_ref(), args.dry_run)?;
    context.print(&pruned, |pruned| {
        format!(
            "{} {} from before {}. Unread mail, open tasks and questions, charters and threads with newer messages stay.",
            if pruned.dry_run { "Would delete" } else { "Deleted" },
            count(pruned.messages, "message"),
            jiff::tz::TimeZone::system().to_datetime(pruned.before).strftime("%Y-%m-%d %H:%M:%S"),
        )
    })
}

pub fn repair(context: &Context, _: NoArguments) -> Result<()> {
    let config = context.home.load_config().config;
    let repair = hailer_ops::upkeep::repair(&context.home, &config, Rc::new(Machine))?;
    context.open_with_daemon().ok();
    context.print(&repair, |repair| repair.report.clone())
}
