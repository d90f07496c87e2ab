//! The daemon's link thread: it opens the frames that come in, and seals those that the operations leave to go out.

pub mod admission;
mod logins;
pub mod pair;
mod programs;
pub mod ssh;
pub mod ssh_agent;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use hailer_core::human::presence::Presence;
use hailer_core::link::Broker;
use hailer_core::link::wire::Content;
use hailer_core::{Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::Machine;
use hailer_link::broker::{Connection, Heard, Timing};
use hailer_link::frame::{Rejection, Sealer};
use hailer_link::keys::{Keys, Public};
use hailer_ops::link::{Asked, Exchanges};
use hailer_ops::{Hailer, Result};
pub use programs::tether;
use tracing::warn;

/// The most calls that are answered at once.
const MOST_CALLS: usize = 32;
/// Frames beyond this many that wait are dropped, and so sent again.
const BACKLOG: usize = 2048;
const RETRY: Duration = Duration::from_secs(1);

/// What other threads hand to the link's.
enum Arrival {
    /// From the broker of that id.
    Heard(String, Heard),
    /// A fresh directory, with the call that asked for it if one did.
    Surveyed(Result<String>, Option<Asked>),
    Answered(Asked, Result<String>),
    Desk((Presence, bool)),
}

#[derive(Clone)]
struct Doorway(SyncSender<Arrival>, Home);

impl Doorway {
    fn hand_in(&self, arrival: Arrival) {
        match arrival {
            Arrival::Heard(_, Heard::Frame(..) | Heard::Peers(..)) => {
                drop(self.0.try_send(arrival))
            }
            _ => drop(self.0.send(arrival)),
        }
        self.1.signal(Topic::Link);
    }
}

pub fn sealer(home: &Home) -> Result<Sealer> {
    Ok(Sealer::new(home.link_secret("keys", Keys::generate)?.parse()?))
}

/// Starts the link's thread once there is something to link. It lasts as long as the daemon.
pub fn keep(hailer: &Hailer) {
    static STARTED: AtomicBool = AtomicBool::new(false);
    let is_wanted =
        || hailer.home().link_config().is_ok_and(|link_config| !link_config.brokers.is_empty());
    if STARTED.load(Ordering::Relaxed) || !is_wanted() {
        return;
    }
    let home = hailer.home().clone();
    let started = std::thread::Builder::new().spawn(move || {
        while home.store_file().exists() {
            // A panic too must not leave the daemon with no link.
            let run = std::panic::catch_unwind(|| Link::open(&home).and_then(Link::run));
            if let Err(fault) = run.unwrap_or_else(|_| Err(refusal!(LinkFailed, "it panicked"))) {
                warn!(target: "link", "{fault}");
            }
            std::thread::sleep(RETRY * 5);
        }
        // The store may be put back.
        STARTED.store(false, Ordering::Relaxed);
    });
    match started {
        Ok(_) => STARTED.store(true, Ordering::Relaxed),
        Err(error) => warn!(target: "link", "{error}"),
    }
}

fn open(home: &Home) -> Result<Hailer> {
    Hailer::open(home.clone(), home.load_config().config, Rc::new(Machine))
}

struct Link {
    hailer: Hailer,
    sealer: Sealer,
    exchanges: Exchanges,
    connections: HashMap<String, (Broker, Connection)>,
    /// Why a connection is down, by its broker's id.
    losses: HashMap<String, String>,
    /// By the id of each broker that is connected.
    told: HashMap<String, logins::Told>,
    admission: admission::Admission,
    /// This machine's broker has yet to read its new configuration.
    reload_is_due: bool,
    programs: programs::Kept,
    doorway: Doorway,
    arrivals: Receiver<Arrival>,
    start: Instant,
    /// When the next survey is due; never while one is under way.
    survey_at: Duration,
    calls: usize,
}

impl Link {
    fn open(home: &Home) -> Result<Self> {
        let (sender, arrivals) = sync_channel(BACKLOG);
        let sealer = sealer(home)?;
        Ok(Self {
            hailer: open(home)?,
            told: HashMap::new(),
            admission: admission::Admission::new(home, sealer.public()),
            reload_is_due: false,
            sealer,
            exchanges: Exchanges::default(),
            connections: HashMap::new(),
            losses: HashMap::new(),
            programs: programs::Kept::default(),
            doorway: Doorway(sender, home.clone()),
            arrivals,
            start: Instant::now(),
            survey_at: Duration::ZERO,
            calls: 0,
        })
    }

    fn run(mut self) -> Result<()> {
        let listener = self.hailer.home().listen(Topic::Link)?;
        let (mut configured, mut last_fault) = (Instant::now(), None);
        while listener.is_in_place() {
            if configured.elapsed() > RETRY {
                configured = Instant::now();
                self.hailer.reload_config();
            }
            let turn = self.turn();
            if let Err(fault) = &turn
                && last_fault.as_ref() != Some(fault)
            {
                warn!(target: "link", "{fault}");
            }
            last_fault = turn.clone().err();
            listener.wait(turn.map_or(RETRY, |next| next.saturating_sub(self.start.elapsed())))?;
        }
        Ok(())
    }

    /// Returns when the next is due.
    fn turn(&mut self) -> Result<Duration> {
        self.hailer.open_exchanges(&mut self.exchanges, self.start.elapsed())?;
        let retry = self.follow_brokers()?;
        // A flood of frames must not keep the beats from going out. What is left has been signalled.
        for count in 1.. {
            let Ok(arrival) = self.arrivals.try_recv() else { break };
            if let Err(fault) = self.take(arrival) {
                warn!(target: "link", "{fault}");
            }
            if count == 64 {
                self.hailer.home().signal(Topic::Link);
                break;
            }
        }
        let next = self.keep_logins()?;
        let next = next.min(self.hailer.give_out(&mut self.exchanges, self.start.elapsed())?);
        self.send();
        self.hailer.gather()?;
        self.start_work()?;
        let survey_at = self.exchanges.has_listener().then_some(self.survey_at);
        Ok([survey_at, retry.then(|| self.start.elapsed() + RETRY)]
            .into_iter()
            .flatten()
            .fold(next, Duration::min))
    }

    /// Keeps a connection to each broker in use, and the programs that they need. True if it keeps any program.
    fn follow_brokers(&mut self) -> Result<bool> {
        let (link_config, now) = (self.exchanges.link_config(), self.hailer.now());
        self.reload_is_due |= self.admission.follow(
            self.hailer.home(),
            link_config,
            now,
            self.hailer.config().link_beat,
        )?;
        let brokers: Vec<_> = link_config.in_use(now).cloned().collect();
        for id in self.programs.follow(self.hailer.home(), &brokers) {
            self.tell_loss(&id)?;
        }
        let unused = self.connections.extract_if(|_, (broker, _)| !brokers.contains(broker));
        for (id, _) in unused.collect::<Vec<_>>() {
            self.losses.remove(&id);
            self.told.remove(&id);
            self.hailer.broker_changed(
                &mut self.exchanges,
                &id,
                Some("the broker is not in use"),
            )?;
        }
        let config = self.hailer.config();
        let timing = Timing { beat: config.link_beat, keep: config.link_keep };
        for broker in brokers {
            let (id, doorway) = (broker.id(), self.doorway.clone());
            if !self.connections.contains_key(&id) {
                let tell = move |heard| doorway.hand_in(Arrival::Heard(id.clone(), heard));
                let own = (self.sealer.public().address(), self.sealer.login());
                let opened = Connection::open(broker.clone(), own, timing, tell);
                self.connections.insert(broker.id(), (broker, opened.map_err(no_thread)?));
            }
        }
        Ok(!self.programs.is_empty())
    }

    /// Records why the broker cannot be used, if it cannot, with the last words of its program.
    fn tell_loss(&mut self, id: &str) -> Result<()> {
        let Some(loss) = self.losses.get(id) else { return Ok(()) };
        let why = self.programs.complaint(id).map_or(loss.clone(), |it| format!("{loss}; {it}"));
        self.hailer.broker_changed(&mut self.exchanges, id, Some(&why))
    }

    fn take(&mut self, arrival: Arrival) -> Result<()> {
        let (hailer, all, clock) = (&mut self.hailer, &mut self.exchanges, self.start.elapsed());
        match arrival {
            Arrival::Heard(id, Heard::Connected) => {
                self.losses.remove(&id);
                self.programs.forget_complaint(&id);
                self.told.insert(id.clone(), logins::Told::default());
                hailer.broker_changed(all, &id, None)
            }
            Arrival::Heard(id, Heard::Lost(why)) => {
                self.told.remove(&id);
                self.losses.insert(id.clone(), why);
                self.tell_loss(&id)
            }
            Arrival::Heard(id, Heard::Refused) => self.give_up_telling(&id),
            Arrival::Heard(_, Heard::Peers(address, peers)) => {
                if self.admission.take(address, peers) {
                    hailer.home().signal(Topic::Link);
                }
                Ok(())
            }
            Arrival::Heard(id, Heard::Frame(frame, answerable)) => {
                let answer = self.take_frame(&frame);
                if let Some((_, connection)) = self.connections.get(&id) {
                    connection.answer(answerable, answer.clone().unwrap_or_default());
                }
                answer.map(drop)
            }
            Arrival::Surveyed(agents, asked) => {
                let surveyed = agents.map(|agents| hailer.set_directory(all, agents));
                let Some(asked) = asked else {
                    self.survey_at = clock + hailer.config().link_beat;
                    return surveyed;
                };
                self.take(Arrival::Answered(asked, surveyed.map(|()| "null".to_owned())))
            }
            Arrival::Desk(desk) => {
                hailer.tell_presence(all, &desk, clock);
                Ok(())
            }
            Arrival::Answered(asked, result) => {
                self.calls = self.calls.saturating_sub(1);
                hailer.give_answer(all, &asked, result, clock)
            }
        }
    }

    /// Returns the frame that answers it, if it is a request.
    fn take_frame(&mut self, frame: &[u8]) -> Result<Option<Vec<u8>>> {
        match self.sealer.open(frame) {
            Ok((from, packet)) => {
                let clock = self.start.elapsed();
                let answer =
                    self.hailer.take_in(&mut self.exchanges, &from.to_string(), packet, clock)?;
                answer.map(|answer| self.sealer.seal(from, &answer)).transpose()
            }
            Err(Rejection::Version(from, version)) => {
                self.hailer.take_version(&self.exchanges, &from.to_string(), version).map(|()| None)
            }
            Err(why) => Err(refusal!(BadFrame, "refused a frame: {why}")),
        }
    }

    fn send(&mut self) {
        for out in std::mem::take(&mut self.exchanges.outgoing) {
            let Some((_, connection)) = self.connections.get(&out.broker) else { continue };
            let stored = matches!(out.packet.content, Content::Pieces(_) | Content::Gone);
            let sent = out.key.parse().and_then(|to: Public| {
                self.sealer
                    .seal(to, &out.packet)
                    .map(|frame| connection.send(&to.address(), frame, stored))
            });
            if let Err(fault) = sent {
                warn!(target: "link", "{fault}");
            }
        }
    }

    /// Surveys and answers look at terminals and clients, so each gets a thread.
    fn start_work(&mut self) -> Result<()> {
        if self.exchanges.has_listener() && self.survey_at <= self.start.elapsed() {
            let doorway = self.doorway.clone();
            self.aside(move |hailer| {
                hailer.iter().for_each(|it| doorway.hand_in(Arrival::Desk(it.own_desk())));
                Arrival::Surveyed(hailer.and_then(|mut it| it.survey()), None)
            })?;
            self.survey_at = Duration::MAX;
        }
        for asked in std::mem::take(&mut self.exchanges.asked) {
            if self.calls >= MOST_CALLS {
                let busy =
                    refusal!(NotNow, "the machine is answering too many calls").hint("try again");
                self.hailer.give_answer(
                    &mut self.exchanges,
                    &asked,
                    Err(busy),
                    self.start.elapsed(),
                )?;
                self.send();
                continue;
            }
            self.aside(move |hailer| match asked.wants_directory() {
                true => Arrival::Surveyed(hailer.and_then(|mut it| it.survey()), Some(asked)),
                false => {
                    let result = hailer.and_then(|mut it| it.answer(&asked));
                    Arrival::Answered(asked, result)
                }
            })?;
            self.calls += 1;
        }
        Ok(())
    }

    fn aside(&self, work: impl FnOnce(Result<Hailer>) -> Arrival + Send + 'static) -> Result<()> {
        let doorway = self.doorway.clone();
        let started =
            std::thread::Builder::new().spawn(move || doorway.hand_in(work(open(&doorway.1))));
        started.map(drop).map_err(no_thread)
    }
}

fn no_thread(error: std::io::Error) -> Refusal {
    refusal!(LinkFailed, "cannot start a thread: {error}")
}
