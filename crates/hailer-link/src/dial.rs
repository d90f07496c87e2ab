//! Connecting to a broker, and what a command asks over a connection of its own.

use std::time::{Duration, Instant};

use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, RequestErrorKind, jetstream};
use hailer_core::link::Broker;
use hailer_core::{Refusal, refusal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::code::Code;
use crate::login::Login;
use crate::{pin, subject};

pub(crate) const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// How long the broker may take over one request.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// While nats-server reloads its logins it drops new connections, and JetStream does not answer (seen in 2.9).
pub(crate) const RELOAD: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum NoConnection {
    /// By a broker that hailer runs.
    #[error(
        "the broker does not let this machine in, as no pairing links it with the machine that runs the broker"
    )]
    Refused,
    #[error("{0}")]
    Failed(Refusal),
}

/// Gets word when a connection is lost.
pub type HangUps = UnboundedReceiver<()>;

pub(crate) fn unreachable(broker: &Broker, error: &dyn std::fmt::Display) -> Refusal {
    let through = if broker.tunnel.is_some() { " through the ssh tunnel" } else { "" };
    let error = hailer_host::os::network::explain(error);
    refusal!(LinkDown, "the broker cannot be reached{through}: {error}")
}

/// Runs the work on a runtime of its own, whose end also ends the client's tasks.
pub fn block_on<T>(work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| refusal!(LinkDown, "{error}"))?.block_on(work)
}

/// The file holds NATS credentials, an nkey seed, `USER:PASSWORD` or a token.
fn with_credentials(
    options: ConnectOptions,
    path: &std::path::Path,
) -> Result<ConnectOptions, Refusal> {
    let bad = |error| refusal!(LinkDown, "cannot use {}: {error}", path.display());
    let text = std::fs::read_to_string(path).map_err(bad)?.trim().to_owned();
    Ok(match text.split_once(':') {
        _ if text.contains("BEGIN NATS") => options.credentials(&text).map_err(bad)?,
        Some((user, password)) => options.user_and_password(user.to_owned(), password.to_owned()),
        None if text.starts_with("SU") && text.len() == 58 => options.nkey(text),
        None => options.token(text),
    })
}

/// `login` counts only at a broker that hailer runs. A silent broker is asked every `ping` whether it is there.
pub async fn connect(
    broker: &Broker,
    login: &Login,
    ping: Duration,
) -> Result<(Client, HangUps), NoConnection> {
    // For any other TLS the client takes the process's provider, and panics if there is none. One may be set already.
    pin::provider().install_default().ok();
    let mut options = match &broker.pin {
        Some(pin) => {
            let tls = pin::config(pin)
                .map_err(|error| NoConnection::Failed(refusal!(LinkDown, "{error}")))?;
            login
                .options(broker.token.clone())
                .require_tls(true)
                .tls_client_config(tls)
                .ignore_discovered_servers()
        }
        None => ConnectOptions::new(),
    };
    if let Some(ca) = &broker.ca {
        options = options.require_tls(true).add_root_certificates(ca.clone());
    }
    if let Some(path) = &broker.creds {
        options = with_credentials(options, path).map_err(NoConnection::Failed)?;
    }
    let (hang_up, hang_ups) = unbounded_channel();
    let on_event = move |event| {
        if matches!(event, Event::Disconnected | Event::Closed) {
            hang_up.send(()).ok();
        }
        std::future::ready(())
    };
    let options =
        options.name("hailer").connection_timeout(PATIENCE).request_timeout(Some(PATIENCE));
    match options.ping_interval(ping).event_callback(on_event).connect(&broker.urls).await {
        Ok(client) => Ok((client, hang_ups)),
        Err(error)
            if broker.pin.is_some() && error.kind() == ConnectErrorKind::AuthorizationViolation =>
        {
            Err(NoConnection::Refused)
        }
        Err(error) => Err(NoConnection::Failed(unreachable(broker, &error))),
    }
}

/// Keeps trying for `patience`, as a broker or a tunnel may be starting.
async fn connect_within(
    broker: &Broker,
    login: &Login,
    patience: Duration,
) -> Result<Client, Refusal> {
    let start = Instant::now();
    loop {
        match connect(broker, login, PATIENCE).await {
            Err(_) if start.elapsed() < patience => tokio::time::sleep(FIRST_PAUSE).await,
            connected => {
                return connected
                    .map(|(client, _)| client)
                    .map_err(|why| refusal!(LinkDown, "{why}"));
            }
        }
    }
}

fn refusal(broker: &Broker, why: Refusal) -> Refusal {
    refusal!(NoBroker, "{why}").hint(format!(
        "check that it runs at {}, that no firewall is in the way, and any --creds and --ca",
        broker.urls.join(" or ")
    ))
}

/// Waits until the broker lets that login in.
pub fn await_login(broker: &Broker, login: &Login, patience: Duration) -> Result<(), Refusal> {
    let connected = block_on(async { connect_within(broker, login, patience).await.map(drop) });
    connected.map_err(|why| refusal(broker, why))
}

/// Proves that the broker answers, takes the credentials and has JetStream.
pub fn probe(broker: &Broker, login: &Login, patience: Duration) -> Result<(), Refusal> {
    let probed = block_on(async {
        let context = jetstream::new(connect_within(broker, login, patience).await?);
        let start = Instant::now();
        loop {
            // The client's own `query_account` cannot read the answer of nats-server 2.9.
            let account = context.request::<_, _, serde_json::Value>("INFO", &()).await;
            let fault = account.map_or_else(
                |error| Some(error.to_string()),
                |it| it.get("error").map(|it| it.to_string()),
            );
            match fault {
                None => return Ok(()),
                // This machine's own broker always has it, except while it reloads.
                Some(_) if broker.served.is_some() && start.elapsed() < patience => {
                    tokio::time::sleep(FIRST_PAUSE).await;
                }
                Some(why) => {
                    return Err(refusal!(
                        LinkDown,
                        "the broker has no JetStream for this account: {why}"
                    ));
                }
            }
        }
    });
    probed.map_err(|why| refusal(broker, why))
}

/// The answer of the machine at that address. `None` if the connection ends first, or it is not there.
async fn ask(
    broker: &Broker,
    (client, mut hang_ups): (Client, HangUps),
    address: &str,
    frame: &[u8],
) -> Option<Result<Vec<u8>, Refusal>> {
    let answer = tokio::select! {
        biased;
        answer = client.request(subject::live(address), frame.to_vec().into()) => answer,
        _ = hang_ups.recv() => return None,
    };
    match answer {
        Ok(answer) => Some(Ok(answer.payload.into())),
        Err(error)
            if matches!(
                error.kind(),
                RequestErrorKind::NoResponders | RequestErrorKind::TimedOut
            ) =>
        {
            None
        }
        Err(error) => Some(Err(refusal(broker, unreachable(broker, &error)))),
    }
}

/// Sends a frame to the machine that made the code, and returns its answer. `None` if it gives none within `patience`.
pub fn show_code(
    broker: &Broker,
    (code, own): (&Code, &Login),
    address: &str,
    frame: &[u8],
    patience: Duration,
) -> Result<Option<Vec<u8>>, Refusal> {
    let attempts = async {
        let (start, mut login, mut was_in) = (Instant::now(), code.login(), false);
        while start.elapsed() < patience {
            match connect(broker, &login, PATIENCE).await {
                Ok(connection) => match ask(broker, connection, address, frame).await {
                    Some(answer) => return answer.map(Some),
                    None => was_in = true,
                },
                // The pairing has ended the code's login and made this machine's, before the answer came.
                Err(NoConnection::Refused) if was_in => login = own.clone(),
                Err(_) if was_in || start.elapsed() < RELOAD => {}
                Err(NoConnection::Refused) => {
                    return Err(refusal!(
                        CodeUnknown,
                        "the code has expired, or has been used already"
                    )
                    .hint("run `hailer link invite` again for a new one"));
                }
                Err(NoConnection::Failed(why)) => return Err(refusal(broker, why)),
            }
            tokio::time::sleep(FIRST_PAUSE).await;
        }
        Ok(None)
    };
    block_on(async { Ok(attempts.await) }).map_err(|why| refusal(broker, why))?
}
