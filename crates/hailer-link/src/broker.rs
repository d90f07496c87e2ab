//! Carrying frames through NATS. The broker sees only who writes to whom, and is trusted with nothing.
//!
//! Each machine has a JetStream stream that keeps its frames while it is away, and a plain subject for those
//! that count only now.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_nats::Client;
use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::{self, stream};
use futures_util::StreamExt;
use hailer_core::link::Broker;
use hailer_core::{Refusal, refusal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::access::Peers;
use crate::dial::{FIRST_PAUSE, NoConnection, PATIENCE, RELOAD, block_on, connect, unreachable};
use crate::login::Login;
use crate::subject::{self, live, mailbox};

/// Past this many frames a mailbox drops its oldest, which their senders still have.
const MAILBOX_FRAMES: i64 = 10_000;
const CONSUMER: &str = "hailer";
/// A broker that keeps a mailbox closed for this long may be letting the machine only listen.
const SLOW_OPENING: Duration = Duration::from_millis(500);

pub enum Heard {
    Connected,
    Lost(String),
    /// The broker does not know this machine's login.
    Refused,
    /// At this machine's own broker: whom the machine of that address meets there.
    Peers(String, Peers),
    /// Once it has been dealt with, it is [`answer`](Connection::answer)ed.
    Frame(Vec<u8>, Answerable),
}

/// Where a stored frame is acknowledged, or the sender of a request waits.
pub struct Answerable {
    subject: Option<String>,
    stored: bool,
}

enum Outgoing {
    Stored(String, Vec<u8>),
    Plain(String, Vec<u8>),
    /// Makes the mailbox of that address.
    Mailbox(String),
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub beat: Duration,
    /// How long a mailbox keeps a frame.
    pub keep: Duration,
}

/// A thread that stays connected to one broker, until this is dropped.
pub struct Connection(UnboundedSender<Outgoing>);

type Tell<'a> = &'a (dyn Fn(Heard) + Send);

impl Connection {
    /// `address` and `login` are this machine's.
    pub fn open(
        broker: Broker,
        (address, login): (String, Login),
        timing: Timing,
        tell: impl Fn(Heard) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (sender, mut outgoings) = unbounded_channel();
        let stay = move || {
            let (mut pause, mut last) = (FIRST_PAUSE, String::new());
            while !outgoings.is_closed() {
                let (start, mut connected) = (Instant::now(), false);
                let session = attend(
                    &broker,
                    (&address, &login),
                    timing,
                    &mut outgoings,
                    &mut connected,
                    &tell,
                );
                let Err(Refusal { message: why, .. }) = block_on(session) else { return };
                if (connected || why != last) && !outgoings.is_closed() {
                    tell(Heard::Lost(why.clone()));
                }
                pause = if start.elapsed() > timing.beat {
                    FIRST_PAUSE
                } else {
                    (pause * 2).min(timing.beat)
                };
                last = why;
                std::thread::sleep(pause);
            }
        };
        std::thread::Builder::new().spawn(stay).map(|_| Self(sender))
    }

    /// A frame may be lost, like any that is handed to a broker; its sender then sends it again.
    pub fn send(&self, address: &str, frame: Vec<u8>, stored: bool) {
        let outgoing = match stored {
            true => Outgoing::Stored(address.to_owned(), frame),
            false => Outgoing::Plain(live(address), frame),
        };
        self.0.send(outgoing).ok();
    }

    /// Tells the machine that runs the broker whom this one, at `address`, meets there.
    pub fn tell_peers(&self, address: &str, peers: &Peers) {
        let list = serde_json::json!(peers).to_string().into_bytes();
        self.0.send(Outgoing::Plain(subject::peers(address), list)).ok();
    }

    pub fn make_mailbox(&self, address: &str) {
        self.0.send(Outgoing::Mailbox(address.to_owned())).ok();
    }

    pub fn answer(&self, to: Answerable, frame: Option<Vec<u8>>) {
        let frame = if to.stored { Some(Vec::new()) } else { frame };
        if let Some((subject, frame)) = to.subject.zip(frame) {
            self.0.send(Outgoing::Plain(subject, frame)).ok();
        }
    }
}

async fn open_mailbox(
    context: &jetstream::Context,
    broker: &Broker,
    address: &str,
    keep: Duration,
) -> Result<stream::Stream, Refusal> {
    let config = stream::Config {
        name: subject::stream(address),
        subjects: vec![mailbox(address)],
        retention: stream::RetentionPolicy::WorkQueue,
        max_messages: MAILBOX_FRAMES,
        max_age: keep,
        num_replicas: broker.replicas.max(1),
        ..Default::default()
    };
    let start = Instant::now();
    loop {
        match context.get_or_create_stream(config.clone()).await {
            Err(_) if start.elapsed() < RELOAD => tokio::time::sleep(FIRST_PAUSE).await,
            opened => {
                return opened.map_err(|error| {
                    refusal!(LinkDown, "the broker's JetStream keeps no mailbox: {error}")
                });
            }
        }
    }
}

/// False at another machine's broker that gives each its own rights, where that machine makes the mailboxes.
fn makes_mailboxes(broker: &Broker, client: &Client) -> bool {
    broker.pin.is_none() || broker.served.is_some() || client.server_info().nonce.is_empty()
}

fn as_frame(message: async_nats::Message, stored: bool) -> Heard {
    let subject = message.reply.map(|subject| subject.to_string());
    let subject = subject.filter(|subject| stored || subject.starts_with("_INBOX."));
    Heard::Frame(message.payload.into(), Answerable { subject, stored })
}

/// One connection, from its start to its loss. It ends well only once nobody wants it.
async fn attend(
    broker: &Broker,
    (address, login): (&str, &Login),
    timing: Timing,
    outgoings: &mut UnboundedReceiver<Outgoing>,
    connected: &mut bool,
    tell: Tell<'_>,
) -> Result<(), Refusal> {
    let failed = |error: &dyn std::fmt::Display| unreachable(broker, error);
    let connection = connect(broker, login, timing.beat.max(Duration::from_secs(1))).await;
    if let Err(NoConnection::Refused) = connection {
        tell(Heard::Refused);
    }
    let (client, mut hung_up) = connection.map_err(|why| refusal!(LinkDown, "{why}"))?;
    let mut context = jetstream::new(client.clone());
    context.set_timeout(PATIENCE);
    let open = async {
        let stream = match makes_mailboxes(broker, &client) {
            true => open_mailbox(&context, broker, address, timing.keep).await?,
            false => (context.get_stream(subject::stream(address)).await).map_err(|error| {
                refusal!(LinkDown, "the broker opens no mailbox to this machine: {error}")
            })?,
        };
        // A new consumer starts with the oldest frame that is left, where an old one would bring it last.
        stream.delete_consumer(CONSUMER).await.ok();
        let config = pull::Config {
            durable_name: Some(CONSUMER.to_owned()),
            max_ack_pending: 256,
            ..Default::default()
        };
        let consumer = stream.create_consumer(config).await.map_err(|error| failed(&error))?;
        let pulls =
            consumer.stream().max_messages_per_batch(128).heartbeat(PATIENCE).expires(PATIENCE * 3);
        pulls.messages().await.map_err(|error| failed(&error))
    };
    let session = async {
        let mut plain = client.subscribe(live(address)).await.map_err(|error| failed(&error))?;
        let listen = async {
            tokio::time::sleep(SLOW_OPENING).await;
            while let Some(message) = plain.next().await {
                tell(as_frame(message, false));
            }
        };
        let mut stored = tokio::select! {
            opened = open => opened?,
            () = listen => return Err(failed(&"it has hung up")),
        };
        let mut lists = match broker.served {
            Some(_) => client
                .subscribe(subject::peers("*"))
                .await
                .map_err(|error| failed(&error))?
                .left_stream(),
            None => futures_util::stream::empty().right_stream(),
        };
        while outgoings.try_recv().is_ok() {}
        *connected = true;
        tell(Heard::Connected);
        let receive = async {
            loop {
                tell(tokio::select! {
                    biased;
                    Some(it) = stored.next() => as_frame(it.map_err(|error| failed(&error))?.message, true),
                    Some(it) = plain.next() => as_frame(it, false),
                    Some(it) = lists.next() => {
                        let Ok(peers) = serde_json::from_slice(&it.payload) else { continue };
                        Heard::Peers(it.subject.rsplit('.').next().unwrap_or_default().to_owned(), peers)
                    }
                    else => return Err(failed(&"it has hung up")),
                });
            }
        };
        tokio::select! {
            ended = receive => ended,
            ended = send_all(&context, broker, timing.keep, outgoings) => ended,
        }
    };
    tokio::select! {
        ended = session => ended,
        _ = hung_up.recv() => Err(failed(&"the connection was lost")),
    }
}

async fn send_all(
    context: &jetstream::Context,
    broker: &Broker,
    keep: Duration,
    outgoings: &mut UnboundedReceiver<Outgoing>,
) -> Result<(), Refusal> {
    let (client, opened) = (context.client(), Arc::new(Mutex::new(HashSet::new())));
    let makes_mailboxes = makes_mailboxes(broker, &client);
    while let Some(outgoing) = outgoings.recv().await {
        let (address, frame) = match outgoing {
            Outgoing::Stored(address, frame) => (address, Some(frame)),
            Outgoing::Mailbox(address) => (address, None),
            Outgoing::Plain(subject, frame) => {
                client
                    .publish(subject, frame.into())
                    .await
                    .map_err(|error| unreachable(broker, &error))?;
                continue;
            }
        };
        if makes_mailboxes
            && opened.lock().unwrap_or_else(PoisonError::into_inner).insert(address.clone())
        {
            open_mailbox(context, broker, &address, keep).await?;
        }
        let Some(frame) = frame else { continue };
        let stored = context.publish(mailbox(&address), frame.into()).await;
        let (stored, opened) =
            (stored.map_err(|error| unreachable(broker, &error))?, opened.clone());
        tokio::spawn(async move {
            if stored.await.is_err() {
                opened.lock().unwrap_or_else(PoisonError::into_inner).remove(&address);
            }
        });
    }
    client.flush().await.ok();
    Ok(())
}
