//! The live page. Each request opens the home afresh, calls the operations and renders what they return.

mod actions;
mod guard;
mod keys;
mod live;
mod place;
mod views;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::rc::Rc;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum::{Router, middleware};
use guard::Guard;
use hailer_core::{Body, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::world::Machine;
use hailer_ops::{Hailer, Result};
pub use keys::Keys;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::access::Access;

/// Each with its path, its type and its text.
const ASSETS: [(&str, &str, &str); 8] = [
    ("/assets/page.css", "text/css", include_str!("assets/page.css")),
    ("/assets/page.js", "text/javascript", include_str!("assets/page.js")),
    ("/assets/forms.js", "text/javascript", include_str!("assets/forms.js")),
    ("/assets/morph.js", "text/javascript", include_str!("assets/morph.js")),
    ("/assets/names.js", "text/javascript", include_str!("assets/names.js")),
    ("/assets/presses.js", "text/javascript", include_str!("assets/presses.js")),
    ("/assets/secret.js", "text/javascript", include_str!("assets/secret.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// What all requests share.
struct Site {
    home: Home,
    access: Access,
    changes: watch::Receiver<()>,
    last_form: Arc<actions::LastForm>,
}

impl Site {
    /// Runs operations, which block, off the server's thread. A faulty config key keeps its default.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Hailer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let home = self.home.clone();
        let done = tokio::task::spawn_blocking(move || {
            let config = home.load_config().config;
            work(&mut Hailer::open(home, config, Rc::new(Machine))?)
        });
        done.await.map_err(broken)?
    }
}

fn broken(why: impl std::fmt::Display) -> Refusal {
    refusal!(WebFailed, "the page cannot be served: {why}").hint("`hailer doctor` checks the home")
}

/// A port that is taken.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    hosts: Vec<String>,
}

impl Server {
    /// `hosts` are the names that it answers to beside its address.
    pub fn bind(wanted: SocketAddr, hosts: Vec<String>) -> Result<Self> {
        let listener = TcpListener::bind(wanted).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => {
                refusal!(PortInUse, "port {} is in use", wanted.port())
                    .hint("if `hailer web` runs already, open the link that it printed; port 0 picks a free one")
            }
            _ => refusal!(CannotListen, "cannot listen on {wanted}: {error}")
                .hint("choose a port above 1023, and an address of this machine"),
        })?;
        listener.set_nonblocking(true).map_err(broken)?;
        let address = listener.local_addr().map_err(broken)?;
        Ok(Self { listener, address, hosts })
    }

    pub fn url(&self, keys: &Keys) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}/?key={}", keys.own())
    }

    /// Serves until it is interrupted, terminated or hung up on.
    pub fn serve(self, home: &Home, access: Access, keys: Keys) -> Result<()> {
        let site = Site {
            home: home.clone(),
            access,
            changes: live::listen(home)?,
            last_form: Arc::default(),
        };
        let assets = ASSETS.into_iter().fold(Router::new(), |routes, (path, kind, text)| {
            routes.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }))
        });
        let routes = assets
            .route("/do/{action}", post(actions::act))
            .fallback(get(live::page))
            // A form spells each byte with up to three.
            .layer(DefaultBodyLimit::max(4 * Body::LIMIT))
            .with_state(Arc::new(site));
        // The guard changes the path, so it stands before the routing.
        let guard = Guard::new(self.address, self.hosts, keys);
        let guard = middleware::from_fn_with_state(Arc::new(guard), guard::check);
        let routes = Router::new().fallback_service(routes).layer(guard);
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(broken)?;
        let served = runtime.block_on(async {
            let mut interrupt = signal(SignalKind::interrupt())?;
            let mut terminate = signal(SignalKind::terminate())?;
            let mut hangup = signal(SignalKind::hangup())?;
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            tokio::select! {
                served = axum::serve(listener, routes) => served,
                _ = interrupt.recv() => Ok(()),
                _ = terminate.recv() => Ok(()),
                _ = hangup.recv() => Ok(()),
            }
        });
        served.map_err(broken)
    }
}
