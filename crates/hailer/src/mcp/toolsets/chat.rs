//! The default tools. `setup` allows them in advance, so they can chat and can run nothing.

use hailer_core::human::answer::with_choices;
use hailer_core::mail::frame::Delivery;
use hailer_core::{AgentName, Kind, Priority, Refusal, refusal};
use hailer_ops::Result;
use hailer_ops::mail::deliver::ReadOptions;
use hailer_ops::mail::send::{Draft, Sent};
use hailer_ops::mail::wait::Waited;

use crate::mcp::call::{Call, clamp, describe};
use crate::mcp::tool::Shape::{Flag, List, Number, Text};
use crate::mcp::tool::{Parameter, Tool, Toolset, optional, required};
use crate::render;

const PRIORITY: Parameter = optional("priority", Text, "low, medium (push) or critical (call)");
const TIMEOUT: Parameter = optional("timeout_s", Number, "Default and most: 50");

pub const TOOLSET: Toolset = Toolset {
    name: super::DEFAULT,
    tools: &[
        Tool {
            name: "register",
            about: "Take a name, so that other agents can write to you.",
            parameters: &[
                required("name", Text, "Short, for your role: api, reviewer"),
                optional("takeover", Flag, "Ask your user to take it from a live session"),
            ],
            run: |call| register(call, "name"),
        },
        Tool {
            name: "send_message",
            about: "Write to agents and wake them. With no to, reply_to or @name it is a room post, which wakes nobody.",
            parameters: &[
                required("text", Text, ""),
                optional("to", List, "Agents, or human"),
                optional("room", Text, "Default: your project's"),
                optional("reply_to", Text, "Id of the message that this answers"),
                optional("task", Flag, "Track it until its recipient calls done"),
                optional("after", List, "Ids of tasks that this task waits for"),
                optional("quiet", Flag, "Wake nobody; it comes with their next turn"),
                PRIORITY,
                optional("as_agent", Text, "Default: you"),
            ],
            run: send_message,
        },
        Tool {
            name: "ask",
            about: "Send a question and block until it is answered or cannot be. A late answer comes as mail.",
            parameters: &[
                required("to", Text, "An agent, or human"),
                required("text", Text, ""),
                optional("choices", List, ""),
                PRIORITY,
                TIMEOUT,
            ],
            run: ask,
        },
        Tool {
            name: "done",
            about: "Close a task that you were given, and wake its sender.",
            parameters: &[
                required("id", Text, "The task's id"),
                required("summary", Text, "What came of it"),
                optional("failed", Flag, "It could not be done"),
            ],
            run: done,
        },
        Tool {
            name: "read_messages",
            about: "Get your unread mail and room posts, and mark them read.",
            parameters: &[],
            run: read_messages,
        },
        Tool {
            name: "wait",
            about: "Block until mail is directed to you. Needless if mail arrives by itself.",
            parameters: &[
                optional("room", Text, "Only this room's"),
                optional("cursor", Text, "An earlier wait's, to replay mail since then"),
                optional(
                    "tasks",
                    Flag,
                    "Wait instead until the tasks that you gave out are closed",
                ),
                TIMEOUT,
            ],
            run: wait,
        },
        Tool {
            name: "who",
            about: "List the agents, with their status and rooms.",
            parameters: &[],
            run: who,
        },
    ],
};

/// `argument` holds the name.
pub(super) fn register(call: &Call, argument: &str) -> Result<()> {
    let registered =
        call.register(&call.arguments.one(argument)?, call.arguments.flag("takeover"))?;
    let warnings = registered.warnings.iter().map(|why| format!("\nwarning: {why}"));
    let advice =
        "This client now acts under it. Nothing can wake you: mail comes when you read or wait.";
    call.say(&(render::register::text(&registered, advice) + &warnings.collect::<String>()))
}

fn warnings(all: &[Refusal]) -> String {
    all.iter().map(|warning| describe("warning", warning)).collect()
}

fn exclusive(one: &str, other: &str) -> Refusal {
    refusal!(BadArgument, "'{one}' does not go with {other}").hint("leave one out")
}

fn send_message(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let read = || {
        if given.flag("task") && given.flag("quiet") {
            return Err(exclusive("task", "'quiet'"));
        }
        let after = given.list("after")?;
        if !after.is_empty() && !given.flag("task") {
            return Err(refusal!(BadArgument, "only a task can wait for others").hint("set 'task'"));
        }
        let draft = Draft {
            to: call.names("to")?,
            after,
            room: given.maybe("room")?,
            kind: if given.flag("task") { Kind::Task } else { Kind::Chat },
            quiet: given.flag("quiet"),
            reply_to: given.maybe("reply_to")?,
            priority: given.maybe("priority")?.unwrap_or_default(),
            ..Draft::new(given.body("text")?)
        };
        Ok((draft, call.caller()?, call.open()?))
    };
    let (draft, caller, mut hailer) = read().map_err(|refusal| refusal.so("nothing was sent"))?;
    let mut sent = hailer.send(&caller, &draft)?;
    let is_for_agent = sent.recipients.iter().any(|it| !it.name.is_human());
    if draft.quiet && draft.priority != Priority::Normal && is_for_agent {
        let why = "quiet mail has no deadline, so the human is not told if an agent never hears it";
        sent.warnings.push(refusal!(PriorityUnused, "{why}").hint("for that, leave 'quiet' out"));
    }
    call.say(&(call.shown(|| render::send::text(&sent)) + &warnings(&sent.warnings)))
}

/// A wait's mail, and why it ended if not as hoped. That is no error, as the reply may hold mail all the same.
fn outcome(waited: &Waited, delivery: &Delivery, shortfall: Option<Refusal>) -> String {
    let mail = render::wait::text(waited, delivery.text.trim_end());
    let why = shortfall.map(|why| describe("ended", &why)).unwrap_or_default();
    if mail.is_empty() { why } else { format!("{mail}\n{why}") }
}

fn ask(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let read = || {
        let draft = Draft {
            priority: given.maybe("priority")?.unwrap_or_default(),
            ..Draft::new(with_choices(given.body("text")?, &given.texts("choices"))?)
        };
        Ok((call.name("to")?, draft, call.caller()?, call.open()?))
    };
    let (name, draft, caller, mut hailer): (AgentName, _, _, _) =
        read().map_err(|refusal: Refusal| refusal.so("nothing was sent"))?;
    let most = hailer.config().mcp_wait;
    let (timeout, clamped) = clamp(given.seconds("timeout_s").unwrap_or(most), most);
    let receipt = std::cell::Cell::new(String::new());
    let sent = &mut |sent: &Sent| {
        receipt.set(format!("Asked {name} as {}.\n{}", sent.id, warnings(&sent.warnings)));
    };
    hailer.ask(&caller, &name, draft, call.limits(timeout), sent, &mut |waited, mail| {
        let outcome = outcome(waited, mail, render::wait::no_answer(&name, waited));
        call.hand_over(&(receipt.take() + &outcome + clamped.as_deref().unwrap_or_default()))
    })?;
    Ok(())
}

fn done(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let (id, summary, failed) = (given.one("id")?, given.body("summary")?, given.flag("failed"));
    let done = call.open()?.done(&call.caller()?, &id, failed, summary)?;
    call.say(&(render::tasks::closing(&id, failed, &done) + &warnings(done.warnings())))
}

fn read_messages(call: &Call) -> Result<()> {
    let (caller, mut hailer) = (call.caller()?, call.open()?);
    let delivery =
        hailer.read(&caller, ReadOptions::default(), &mut |mail| call.hand_over(&mail.text))?;
    hailer.keep_daemon_if_needed();
    if delivery.text.is_empty() { call.say(render::read::NO_MAIL) } else { Ok(()) }
}

fn wait(call: &Call) -> Result<()> {
    let given = &call.arguments;
    let (tasks, room, cursor) = (given.flag("tasks"), given.maybe("room")?, given.text("cursor"));
    if tasks && (room.is_some() || cursor.is_some()) {
        return Err(exclusive("tasks", "'room' or 'cursor'"));
    }
    let (caller, mut hailer) = (call.caller()?, call.open()?);
    let most = hailer.config().mcp_wait;
    let (timeout, clamped) = clamp(given.seconds("timeout_s").unwrap_or(most), most);
    let conclude = &mut |waited: &Waited, mail: &Delivery| {
        let shortfall = render::wait::shortfall(waited, tasks);
        let end = shortfall.is_none().then(|| render::wait::arrival(waited, tasks) + "\n");
        let notes: String = [end.as_deref(), clamped.as_deref()].into_iter().flatten().collect();
        call.hand_over(&(outcome(waited, mail, shortfall) + &notes))
    };
    match tasks {
        true => hailer.wait_for_tasks(&caller, call.limits(timeout), conclude)?,
        false => hailer.wait(&caller, room.as_ref(), cursor, call.limits(timeout), conclude)?,
    };
    hailer.keep_daemon_if_needed();
    Ok(())
}

fn who(call: &Call) -> Result<()> {
    let mut hailer = call.open()?;
    call.say(&render::who::roll(&hailer.everyone()?, hailer.now()))
}
