//! What befalls the agents from outside: mail, people, deaths and faults.

use std::rc::Rc;

use hailer_core::agent::hook::{HookEvent, Moment, Prompt, Start};
use hailer_core::{AgentName, Priority, RoomName};
use hailer_host::clients::{claude, opencode};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_ops::sessions::hook::{Glance, glance};

use crate::client::{Activity, Client, Conduct, Line, Temper};
use crate::hooks::event;
use crate::mail::{human, script};
use crate::sim::{FOLDER, NAMES, Sim, secs};
use crate::{calls, far, page, runs, supervision, teams, upkeep, watching, workers};

pub struct Action {
    pub name: &'static str,
    pub weight: usize,
    /// Returns `None` if there was nothing to do it to.
    pub run: fn(&Sim) -> Option<()>,
}

const fn action(name: &'static str, weight: usize, run: fn(&Sim) -> Option<()>) -> Action {
    Action { name, weight, run }
}

pub const ACTIONS: &[Action] = &[
    action("directed mail", 24, directed_mail),
    action("post", 8, post),
    action("withdraw", 4, withdraw),
    action("prompt", 8, prompt),
    action("interrupt", 6, interrupt),
    action("sub-agent's tool", 2, sub_agent),
    action("compact", 1, compact),
    action("clear", 2, clear),
    action("exit", 2, exit),
    action("die", 2, die),
    action("resume", 6, resume),
    action("start named", 4, start_named),
    action("take over", 2, take_over),
    action("unregister", 1, unregister),
    action("change routes", 5, change_routes),
    action("loop of two", 1, |sim| start_loop(sim, 2, Temper::AnswersForEver)),
    action("loop of three", 1, |sim| start_loop(sim, 3, Temper::Relays)),
    action("daemon down", 1, |sim| sim.daemon.take().map(drop)),
    action("daemon up", 4, daemon_up),
    action("clock forward", 1, |sim| jump(sim, &sim.clock.forward)),
    action("clock back", 1, |sim| jump(sim, &sim.clock.back)),
    action("lift", 1, |sim| lift(sim, &sim.any_name())),
    action("human reads", 1, human_reads),
    action("teammate joins", 2, runs::teammate_joins),
    action("teammate goes", 1, runs::teammate_goes),
    action("role mail", 6, runs::role_mail),
    action("wake on message", 2, runs::wake_on),
    action("worker dies", 5, workers::kill),
    action("cancel a run", 5, runs::cancel),
    action("key", 3, crate::human::press_key),
    action("mail to the human", 7, crate::human::write_to_human),
    action("reply", 6, crate::human::reply),
    action("acknowledge", 2, crate::human::acknowledge),
    action("arm", 2, crate::human::arm),
    action("task", 5, teams::task),
    action("done", 3, teams::done),
    action("wait", 4, teams::wait),
    action("ask", 3, teams::ask),
    action("charter", 1, teams::set_charter),
    action("require", 2, teams::require),
    action("release", 1, teams::release_one),
    action("pause", 1, teams::pause),
    action("end the pause", 8, teams::resume),
    action("subscribe", 5, watching::subscribe),
    action("decide", 2, watching::decide),
    action("take subscriptions over", 1, watching::take_over),
    action("unsubscribe", 1, watching::unsubscribe),
    action("supervise", 3, supervision::supervise),
    action("supervised agent ends", 3, supervision::end),
    action("usage limit", 3, supervision::hit_limit),
    action("talk", 4, calls::talk),
    action("mail to another machine", 4, far::write_to),
    action("mail from another machine", 5, far::write_from),
    action("another machine reads", 2, far::read),
    action("another machine watches", 3, far::watch),
    action("link cut", 1, |sim| far::cut_off(sim, true)),
    action("link mended", 3, |sim| far::cut_off(sim, false)),
    action("look at the page", 2, page::look),
    action("read on the page", 2, page::mark_read),
    action("schedule", 2, upkeep::schedule),
    action("import", 1, upkeep::import),
    action("prune", 1, upkeep::prune),
];

pub fn free_client(sim: &Sim, fits: impl Fn(&Client) -> bool) -> Option<Rc<Client>> {
    sim.pick(sim.free_clients().into_iter().filter(|client| fits(client)))
}

pub fn any_sender(sim: &Sim) -> Caller {
    let agent = free_client(sim, |_| true).filter(|_| !sim.one_in(4));
    agent.map_or_else(|| sim.pick([human(), script()]).unwrap(), |client| client.caller())
}

fn directed_mail(sim: &Sim) -> Option<()> {
    let sent = sim.send(&any_sender(sim), |draft| {
        draft.to = vec![sim.any_name()];
        draft.to.extend(sim.one_in(5).then(|| sim.any_name()));
        draft.to.dedup();
        draft.quiet = sim.one_in(6);
        draft.deadline = sim.one_in(4).then(|| sim.millis(500..60_000));
        if sim.one_in(5) {
            draft.priority = *sim.pick(Priority::ALL).unwrap();
        }
    });
    sent.map(drop)
}

fn post(sim: &Sim) -> Option<()> {
    sim.send(&any_sender(sim), |draft| draft.room = sim.one_in(2).then(RoomName::general)).map(drop)
}

fn withdraw(sim: &Sim) -> Option<()> {
    let count = sim.ledger.borrow().letters.len();
    sim.pick(count.saturating_sub(4)..count).map(|letter| sim.withdraw(letter))
}

fn prompt(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |client| client.is(Activity::Idle))?;
    sim.start_turn(&client, if sim.one_in(4) { Prompt::Machine } else { Prompt::Other });
    Some(())
}

/// Escape, which fires no hook.
pub fn interrupt(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |c| !c.is(Activity::Idle) && !c.is(Activity::Ending))?;
    sim.lose_turn(&client);
    sim.settle_injections(&client, Some("cut short"));
    if client.has_hooks() && sim.transcript(&client, |transcript| transcript.take_back()) {
        sim.met("prompt taken back");
    } else {
        sim.record(&client, Line::Failed);
    }
    sim.enter(&client, Activity::Idle);
    Some(())
}

fn sub_agent(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |_| true)?;
    let event = HookEvent { in_subagent: true, ..event(&client, Moment::ToolDone) };
    let seen = glance(&sim.home, &event, sim.now()).unwrap();
    assert_eq!(seen, Glance::NotOurs, "a sub-agent's hook would take {client}'s mail");
    Some(())
}

fn compact(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |_| true)?;
    sim.hook(&client, Moment::Start(Start::Compacted), None);
    Some(())
}

fn clear(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |client| client.is(Activity::Idle) && client.has_hooks())?;
    sim.move_name(&client.name, || {
        sim.hook(&client, Moment::End, None);
        client.id.replace(sim.new_session_id());
        sim.hook(&client, Moment::Start(Start::Cleared), None);
    });
    Some(())
}

fn exit(sim: &Sim) -> Option<()> {
    let nameless = free_client(sim, |client| !sim.holds_name(client));
    nameless.or_else(|| free_client(sim, |_| true)).map(|client| quit(sim, &client))
}

pub fn quit(sim: &Sim, client: &Client) {
    sim.lose_turn(client);
    sim.hook(client, Moment::End, None);
    let holder = sim.inspect(|tx| tx.agent_of(&client.session().key));
    let binding = holder.and_then(|it| sim.inspect(|tx| tx.binding(it.id)));
    client.said_goodbye.set(binding.is_some_and(|it| it.ended_at.is_some()));
    sim.enter(client, Activity::Gone);
}

/// A kill, which may come in the middle of the client's own hook.
fn die(sim: &Sim) -> Option<()> {
    let clients = sim.clients.borrow().clone();
    let client = sim.pick(clients.iter().filter(|client| !client.is(Activity::Gone)))?;
    sim.enter(client, Activity::Gone);
    Some(())
}

pub fn live_holder(sim: &Sim, name: &AgentName) -> Option<Rc<Client>> {
    let clients = sim.clients.borrow();
    let holds = |c: &&Rc<Client>| c.name == *name && !c.is(Activity::Gone) && sim.holds_name(c);
    clients.iter().find(holds).cloned()
}

fn resume(sim: &Sim) -> Option<()> {
    let clients = sim.clients.borrow().clone();
    let vacant =
        |c: &&Rc<Client>| live_holder(sim, &c.name).is_none() && sim.holds_name(c) && c.has_hooks();
    let earlier = sim.pick(clients.iter().filter(vacant))?;
    let client = sim.launch_as(earlier.kind, &earlier.name, earlier.id.borrow().clone());
    sim.move_name(&client.name, || sim.hook(&client, Moment::Start(Start::Opened), None));
    Some(())
}

fn start_named(sim: &Sim) -> Option<()> {
    let names = NAMES.map(|name| name.parse::<AgentName>().unwrap());
    let name = sim.pick(names.into_iter().filter(|name| live_holder(sim, name).is_none()))?;
    start_as(sim, &name);
    Some(())
}

pub fn start_as(sim: &Sim, name: &AgentName) {
    let client = sim.launch_as(claude::CLIENT, name, sim.new_session_id());
    sim.move_name(name, || sim.hook(&client, Moment::Start(Start::Opened), Some(name.key())));
    note_membership(sim, &client);
}

fn take_over(sim: &Sim) -> Option<()> {
    register(sim, &sim.any_name())
}

/// Gives the name to a new session.
pub fn register(sim: &Sim, name: &AgentName) -> Option<()> {
    let kind = if sim.one_in(5) { opencode::CLIENT } else { claude::CLIENT };
    give_name(sim, &sim.launch_as(kind, name, sim.new_session_id()))
}

pub fn give_name(sim: &Sim, client: &Client) -> Option<()> {
    let name = &client.name;
    sim.note(format_args!("{client} registers from {}", client.kind));
    client.blocked.set(true);
    let registered = sim.move_name(name, || {
        sim.call(&[], |hailer| {
            hailer.register(name, Some(&client.session()), FOLDER.as_ref(), true)
        })
    });
    client.blocked.set(false);
    note_membership(sim, client);
    registered.map(drop)
}

fn note_membership(sim: &Sim, client: &Client) {
    if sim.holds_name(client) {
        sim.ledger.borrow_mut().name(&client.name).member_since.get_or_insert(sim.tick());
    }
}

fn unregister(sim: &Sim) -> Option<()> {
    let name = Some(sim.any_name()).filter(|name| !teams::is_on_roster(sim, name))?;
    sim.note(format_args!("unregister {name}"));
    // It leaves its rooms, and so gives up their posts.
    let mut ledger = sim.ledger.borrow_mut();
    ledger.name(&name).member_since = None;
    ledger.letters.iter_mut().for_each(|letter| letter.members.retain(|member| *member != name));
    ledger.supervised.remove(&name);
    drop(ledger);
    sim.move_name(&name, || {
        sim.call(&["unknown_agent"], |hailer| hailer.unregister(&human(), Some(&name))).map(drop)
    })
}

fn change_routes(sim: &Sim) -> Option<()> {
    use Conduct::{Closed, Late, Lies, Refuses, Works};
    let client = free_client(sim, Client::has_hooks)?;
    let routes = [(); 3].map(|()| sim.pick([Works, Works, Closed, Refuses, Lies, Late]).unwrap());
    sim.note(format_args!("{client}'s routes: {routes:?}"));
    client.routes.set(routes);
    Some(())
}

fn start_loop(sim: &Sim, size: usize, temper: Temper) -> Option<()> {
    let holders = NAMES[..size].iter().map(|name| live_holder(sim, &name.parse().unwrap()));
    let clients: Vec<_> = holders.collect::<Option<_>>()?;
    clients.iter().for_each(|client| client.temper.set(temper));
    sim.send(&clients[0].caller(), |draft| draft.to = vec![clients[1].name.clone()]).map(drop)
}

pub fn daemon_up(sim: &Sim) -> Option<()> {
    let mut daemon = sim.daemon.borrow_mut();
    daemon.is_none().then(|| *daemon = Some(sim.home.listen(Topic::Daemon).unwrap()))
}

fn jump(sim: &Sim, total: &std::cell::Cell<std::time::Duration>) -> Option<()> {
    let length = secs(sim.pick([1, 10, 60, 300])?);
    sim.note(format_args!("the clock jumps by {length:?}"));
    total.update(|total| total + length);
    sim.clock.jumped_at.set(Some(sim.tick()));
    Some(())
}

pub fn lift(sim: &Sim, name: &AgentName) -> Option<()> {
    // A wake that is charged before a lift and made after it would be counted differently by each side.
    if !sim.calls.borrow().is_empty() {
        return None;
    }
    sim.note(format_args!("lift {name}"));
    sim.ledger.borrow_mut().name(name).wakes.clear();
    sim.call(&["unknown_agent"], |hailer| hailer.lift(&human(), name)).map(drop)
}

fn human_reads(sim: &Sim) -> Option<()> {
    sim.read_as(&AgentName::human(), &human());
    Some(())
}
