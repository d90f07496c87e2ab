//! Carrying frames through NATS. The broker sees only who writes to whom, and is trusted with nothing.
//!
//! Each machine has a JetStream stream that keeps its frames while it is away, and a plain subject for those
//! that count only now.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_nats::jetstream::{self, consumer::pull, stream};
use async_nats::{Client, ConnectOptions, Event, RequestErrorKind};
use futures_util::StreamExt;
use hailer_core::Refusal;
use hailer_core::link::Broker;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::pin;

/// Past this many frames a mailbox drops its oldest, which their senders still have.
const MAILBOX_FRAMES: i64 = 10_000;
const CONSUMER: &str = "hailer";
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// How long the broker may take over one request.
const PATIENCE: Duration = Duration::from_secs(10);

pub enum Heard {
    Connected,
    Lost(String),
    /// Once it has been dealt with, it is [`answer`](Connection::answer)ed.
    Frame(Vec<u8>, Answerable),
}

/// Where a stored frame is acknowledged, or the sender of a request waits.
pub struct Answerable {
    subject: Option<String>,
    stored: bool,
}

enum Parcel {
    Stored(String, Vec<u8>),
    Plain(String, Vec<u8>),
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub beat: Duration,
    /// How long a mailbox keeps a frame.
    pub keep: Duration,
}

/// A thread that stays connected to one broker, until this is dropped.
pub struct Connection(UnboundedSender<Parcel>);

type Tell<'a> = &'a (dyn Fn(Heard) + Send);

fn mailbox(address: &str) -> String {
    format!("hailer.mail.{address}")
}

fn live(address: &str) -> String {
    format!("hailer.live.{address}")
}

fn unreachable(broker: &Broker, error: &dyn std::fmt::Display) -> String {
    let through = if broker.tunnel.is_some() { " through the ssh tunnel" } else { "" };
    format!("the broker cannot be reached{through}: {error}")
}

/// Runs the work on a runtime of its own, whose end also ends the client's tasks.
pub fn block_on<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| error.to_string())?.block_on(work)
}

impl Connection {
    /// `address` is this machine's.
    pub fn open(
        broker: Broker,
        address: String,
        timing: Timing,
        tell: impl Fn(Heard) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (sender, mut parcels) = unbounded_channel();
        let stay = move || {
            let (mut pause, mut last) = (FIRST_PAUSE, String::new());
            while !parcels.is_closed() {
                let (start, mut connected) = (Instant::now(), false);
                let session =
                    attend(&broker, &address, timing, &mut parcels, &mut connected, &tell);
                let Err(why) = block_on(session) else { return };
                if (connected || why != last) && !parcels.is_closed() {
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
        let parcel = match stored {
            true => Parcel::Stored(address.to_owned(), frame),
            false => Parcel::Plain(live(address), frame),
        };
        self.0.send(parcel).ok();
    }

    pub fn answer(&self, to: Answerable, frame: Option<Vec<u8>>) {
        let frame = if to.stored { Some(Vec::new()) } else { frame };
        if let Some((subject, frame)) = to.subject.zip(frame) {
            self.0.send(Parcel::Plain(subject, frame)).ok();
        }
    }
}

/// The file holds NATS credentials, an nkey seed, `USER:PASSWORD` or a token.
fn with_credentials(
    options: ConnectOptions,
    path: &std::path::Path,
) -> Result<ConnectOptions, String> {
    let bad = |error| format!("cannot use {}: {error}", path.display());
    let text = std::fs::read_to_string(path).map_err(bad)?.trim().to_owned();
    Ok(match text.split_once(':') {
        _ if text.contains("BEGIN NATS") => options.credentials(&text).map_err(bad)?,
        Some((user, password)) => options.user_and_password(user.to_owned(), password.to_owned()),
        None if text.starts_with("SU") && text.len() == 58 => options.nkey(text),
        None => options.token(text),
    })
}

pub async fn connect(broker: &Broker, options: ConnectOptions) -> Result<Client, String> {
    let mut options =
        options.name("hailer").connection_timeout(PATIENCE).request_timeout(Some(PATIENCE));
    // For any other TLS the client takes the process's provider, and panics if there is none. One may be set already.
    pin::provider().install_default().ok();
    if let Some(pin) = &broker.pin {
        let tls = pin::config(pin).map_err(|error| error.to_string())?;
        options = options.require_tls(true).tls_client_config(tls).ignore_discovered_servers();
    }
    if let Some(token) = &broker.token {
        options = options.token(token.clone());
    }
    if let Some(ca) = &broker.ca {
        options = options.require_tls(true).add_root_certificates(ca.clone());
    }
    if let Some(path) = &broker.creds {
        options = with_credentials(options, path)?;
    }
    options.connect(&broker.urls).await.map_err(|error| unreachable(broker, &error))
}

async fn open_mailbox(
    context: &jetstream::Context,
    broker: &Broker,
    address: &str,
    keep: Duration,
) -> Result<stream::Stream, String> {
    let config = stream::Config {
        name: format!("hailer-{address}"),
        subjects: vec![mailbox(address)],
        retention: stream::RetentionPolicy::WorkQueue,
        max_messages: MAILBOX_FRAMES,
        max_age: keep,
        num_replicas: broker.replicas.max(1),
        ..Default::default()
    };
    let opened = context.get_or_create_stream(config).await;
    opened.map_err(|error| format!("the broker's JetStream keeps no mailbox: {error}"))
}

/// One connection, from its start to its loss. It ends well only once nobody wants it.
async fn attend(
    broker: &Broker,
    address: &str,
    timing: Timing,
    parcels: &mut UnboundedReceiver<Parcel>,
    connected: &mut bool,
    tell: Tell<'_>,
) -> Result<(), String> {
    let failed = |error: &dyn std::fmt::Display| unreachable(broker, error);
    let (hang_up, mut hung_up) = unbounded_channel();
    let on_event = move |event| {
        if matches!(event, Event::Disconnected | Event::Closed) {
            hang_up.send(()).ok();
        }
        std::future::ready(())
    };
    let options = ConnectOptions::new().ping_interval(timing.beat.max(Duration::from_secs(1)));
    let client = connect(broker, options.event_callback(on_event)).await?;
    let mut context = jetstream::new(client.clone());
    context.set_timeout(PATIENCE);
    let session = async {
        let stream = open_mailbox(&context, broker, address, timing.keep).await?;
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
        let mut stored = pulls.messages().await.map_err(|error| failed(&error))?;
        let mut plain = client.subscribe(live(address)).await.map_err(|error| failed(&error))?;
        while parcels.try_recv().is_ok() {}
        *connected = true;
        tell(Heard::Connected);
        let receive = async {
            loop {
                let (message, stored) = tokio::select! {
                    biased;
                    Some(it) = stored.next() => (it.map_err(|error| failed(&error))?.message, true),
                    Some(it) = plain.next() => (it, false),
                    else => return Err(failed(&"it has hung up")),
                };
                let subject = message.reply.map(|subject| subject.to_string());
                let subject = subject.filter(|subject| stored || subject.starts_with("_INBOX."));
                tell(Heard::Frame(message.payload.into(), Answerable { subject, stored }));
            }
        };
        tokio::select! {
            ended = receive => ended,
            ended = send_all(&context, broker, timing.keep, parcels) => ended,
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
    parcels: &mut UnboundedReceiver<Parcel>,
) -> Result<(), String> {
    let (client, opened) = (context.client(), Arc::new(Mutex::new(HashSet::new())));
    while let Some(parcel) = parcels.recv().await {
        let (address, frame) = match parcel {
            Parcel::Stored(address, frame) => (address, frame),
            Parcel::Plain(subject, frame) => {
                client
                    .publish(subject, frame.into())
                    .await
                    .map_err(|error| unreachable(broker, &error))?;
                continue;
            }
        };
        if opened.lock().unwrap_or_else(PoisonError::into_inner).insert(address.clone()) {
            open_mailbox(context, broker, &address, keep).await?;
        }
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

/// Keeps trying for `patience`, as a broker or a tunnel may be starting.
async fn connect_within(broker: &Broker, patience: Duration) -> Result<Client, String> {
    let start = Instant::now();
    loop {
        match connect(broker, ConnectOptions::new()).await {
            Err(_) if start.elapsed() < patience => tokio::time::sleep(FIRST_PAUSE).await,
            connected => return connected,
        }
    }
}

fn refusal(broker: &Broker, why: String) -> Refusal {
    Refusal::new("no_broker", why).hint(format!(
        "check that it runs at {}, that no firewall is in the way, and any --creds and --ca",
        broker.urls.join(" or ")
    ))
}

/// Proves that the broker answers, takes the credentials and has JetStream.
pub fn probe(broker: &Broker, patience: Duration) -> Result<(), Refusal> {
    let probed = block_on(async {
        let context = jetstream::new(connect_within(broker, patience).await?);
        // The client's own `query_account` cannot read the answer of nats-server 2.9.
        let account = context.request::<_, _, serde_json::Value>("INFO", &()).await;
        let fault = account.map_or_else(
            |error| Some(error.to_string()),
            |it| it.get("error").map(|it| it.to_string()),
        );
        fault.map_or(Ok(()), |why| {
            Err(format!("the broker has no JetStream for this account: {why}"))
        })
    });
    probed.map_err(|why| refusal(broker, why))
}

/// Sends a frame to a machine, and returns its answer. `None` if it gives none within `patience`.
pub fn request(
    broker: &Broker,
    address: &str,
    frame: &[u8],
    patience: Duration,
) -> Result<Option<Vec<u8>>, Refusal> {
    let answered = block_on(async {
        let (client, start) = (connect_within(broker, Duration::ZERO).await?, Instant::now());
        while start.elapsed() < patience {
            match client.request(live(address), frame.to_vec().into()).await {
                Ok(answer) => return Ok(Some(answer.payload.into())),
                Err(error) if error.kind() == RequestErrorKind::NoResponders => {
                    tokio::time::sleep(FIRST_PAUSE).await;
                }
                Err(error) if error.kind() == RequestErrorKind::TimedOut => {}
                Err(error) => return Err(unreachable(broker, &error)),
            }
        }
        Ok(None)
    });
    answered.map_err(|why| refusal(broker, why))
}
