//! `hailer top`. This thread only draws and takes keys; others read the keyboard, look at the team and act.

mod detail;
mod draw;
mod foot;
mod keys;
mod looker;
mod rows;
mod state;
mod terminal;
mod text;

use std::io::{IsTerminal, Read};
use std::rc::Rc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use hailer_core::{AgentName, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::world::Machine;
use hailer_ops::actions::{Input, Outcome};
use hailer_ops::views::cards::Button;
use hailer_ops::views::dashboard::Dashboard;
use hailer_ops::{Hailer, Result};
use keys::Effect;
use looker::{Detail, Looker, Subject};
use ratatui::crossterm::event::Event;
use state::State;
use terminal::Screen;

use crate::access::Access;

/// What wakes the drawing thread.
enum Update {
    Key(Event),
    Team(Box<Result<Dashboard>>),
    Detail(Subject, Result<Detail>),
    /// With the button and the words that it was given.
    Done(Outcome, Button, String),
    Quit,
}

pub fn require_terminal(json: bool) -> Result<()> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|it| it == "dumb");
    if !json && !is_dumb && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        return Ok(());
    }
    Err(refusal!(NoTerminal, "the dashboard needs a terminal, and prints no JSON")
        .hint("`hailer --json` prints the same once, and `hailer who --follow` at each change"))
}

fn broken(why: std::io::Error) -> Refusal {
    refusal!(TerminalFailed, "the dashboard cannot go on: {why}")
}

/// A faulty config key keeps its default.
fn open(home: &Home) -> Result<Hailer> {
    Hailer::open(home.clone(), home.load_config().config, Rc::new(Machine))
}

fn start(work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    std::thread::Builder::new().spawn(work).map_err(broken)
}

pub fn run(home: &Home, access: Access, filter: String) -> Result<()> {
    let mut actions = Vec::new();
    let shown = show(home, State::new(access, filter), &mut actions);
    // A respawn that was cut short would leave its agent ended.
    for action in actions.into_iter().filter(|it| !it.is_finished()) {
        crate::context::note("Waiting for your last action to finish…");
        action.join().ok();
    }
    shown
}

fn show(home: &Home, mut state: State, actions: &mut Vec<JoinHandle<()>>) -> Result<()> {
    let (sender, updates) = channel();
    let (mut interrupt, quit) = (crate::interrupt::pipe()?, sender.clone());
    start(move || drop((interrupt.read(&mut [0]), quit.send(Update::Quit))))?;
    let mut looker = Looker::start(home, state.access.viewer(), sender.clone())?;
    let mut screen = Screen::enter(sender.clone())?;
    loop {
        screen.draw(|frame| draw::draw(frame, &mut state))?;
        looker.follow(state.subject());
        match updates.recv().unwrap_or(Update::Quit) {
            Update::Quit => return Ok(()),
            Update::Team(team) => state.show(*team),
            Update::Detail(subject, detail) => state.detail = Some((subject, detail)),
            Update::Done(outcome, button, words) => state.report(outcome, button, words),
            Update::Key(event) => {
                match keys::take(&mut state, &event) {
                    None => {}
                    Some(Effect::Quit) => return Ok(()),
                    Some(Effect::Redraw) => screen.forget()?,
                    Some(Effect::Suspend) => screen.suspend()?,
                    Some(Effect::Attach(name)) => {
                        state.notice =
                            attach(home, &name, &mut screen).err().map(|it| Outcome::refused(&it));
                    }
                    Some(Effect::Perform(button, words)) => {
                        actions.retain(|it| !it.is_finished());
                        actions.push(perform(home.clone(), button, words, sender.clone())?);
                    }
                }
                screen.read_on();
            }
        }
    }
}

fn attach(home: &Home, name: &AgentName, screen: &mut Screen) -> Result<()> {
    let pane = open(home)?.pane(name)?;
    screen.lend(|| pane.attach())?
}

fn perform(
    home: Home,
    button: Button,
    words: String,
    updates: Sender<Update>,
) -> Result<JoinHandle<()>> {
    start(move || {
        let input = Input { subject: button.subject.clone(), text: words, ..Input::default() };
        let outcome = open(&home).map(|mut hailer| hailer.perform(button.action, &input));
        let outcome = outcome.unwrap_or_else(|refusal| Outcome::refused(&refusal));
        // Whoever has left is told nothing.
        updates.send(Update::Done(outcome, button, input.text)).ok();
    })
}
