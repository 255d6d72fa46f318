//! Starts and stops the server.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use germane::Target;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::allocator;
use crate::app::App;
use crate::config::Config;
use crate::gateway::Totals;
use crate::scorers::Scorers;
use crate::storage::OpenError;
use crate::team::Team;

/// How long requests under way may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(30);
/// How long a connection may take over its first request's head.
const FIRST_REQUEST: Duration = Duration::from_secs(30);
/// How long a connection may be idle. Longer than a load balancer's, which must close first.
const IDLE: Duration = Duration::from_secs(620);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Where and how to listen.
#[derive(Debug, Clone)]
pub struct Listen {
    /// An address or a name. Anything but loopback needs a master key.
    pub host: String,
    /// The port, or 0 for any free one.
    pub port: u16,
    /// Serve HTTPS.
    pub tls: Option<Tls>,
}

/// PEM files for HTTPS.
#[derive(Debug, Clone)]
pub struct Tls {
    /// The certificate, followed by its chain.
    pub certificate: PathBuf,
    /// The private key.
    pub key: PathBuf,
}

/// Why the server cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The host is neither an address nor a known name.
    #[error("cannot resolve the host {0:?}")]
    Resolve(String, #[source] io::Error),
    /// Other machines could reach a server that has no key.
    #[error(
        "refusing to listen on {0} without a master key, as anyone who can reach it could use \
         it: set GERMANE_MASTER_KEY or general_settings.master_key"
    )]
    Unprotected(SocketAddr),
    /// The port is taken or not allowed.
    #[error("cannot listen on {0}")]
    Bind(SocketAddr, #[source] io::Error),
    /// The certificate or its key is unusable.
    #[error("cannot use the certificate {} with the key {}", .0.certificate.display(), .0.key.display())]
    Tls(Tls, #[source] io::Error),
    /// The database is unusable.
    #[error(transparent)]
    Database(#[from] OpenError),
    /// An embedding model is misnamed or cannot be loaded.
    #[error(transparent)]
    Embedding(#[from] germane_semantic::Error),
    /// The system refused more threads.
    #[error("cannot start the worker threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Listen {
    /// Makes every check of [`Server::start`] that needs no socket.
    pub async fn check(&self, config: &Config) -> Result<(), StartError> {
        self.address(config)?;
        Scorers::check(config)?;
        self.certificate().await.map(drop)
    }

    fn address(&self, config: &Config) -> Result<SocketAddr, StartError> {
        let addresses = (self.host.trim_matches(['[', ']']), self.port).to_socket_addrs();
        // Of the addresses of `localhost`, clients are surest to try the IPv4 one.
        let address = addresses
            .and_then(|all| {
                all.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound.into())
            })
            .map_err(|error| StartError::Resolve(self.host.clone(), error))?;
        if config.master_key.is_none() && !address.ip().to_canonical().is_loopback() {
            return Err(StartError::Unprotected(address));
        }
        Ok(address)
    }

    async fn certificate(&self) -> Result<Option<RustlsConfig>, StartError> {
        let Some(tls) = &self.tls else { return Ok(None) };
        let loaded = RustlsConfig::from_pem_file(&tls.certificate, &tls.key).await;
        loaded.map(Some).map_err(|error| StartError::Tls(tls.clone(), error))
    }
}

/// A running server. It needs a multi-threaded Tokio runtime, and runs until that ends or
/// [`stop`](Self::stop) is called.
pub struct Server {
    app: Arc<App>,
    address: SocketAddr,
    scheme: &'static str,
    handle: Handle<SocketAddr>,
    serving: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Returns once requests are answered at full speed.
    pub async fn start(config: Config, listen: &Listen) -> Result<Self, StartError> {
        let wanted = listen.address(&config)?;
        allocator::return_large_blocks();
        let warming = tokio::task::spawn_blocking(warm_up);
        let certificate = listen.certificate().await?;
        let team = Team::open(&config).await?;
        let app = Arc::new(App::new(config, team)?);
        tokio::spawn(sweep(Arc::downgrade(&app)));
        let service = app.clone().router().into_make_service();
        _ = warming.await;

        let unbound = |error| StartError::Bind(wanted, error);
        let listener = TcpListener::bind(wanted).await.map_err(unbound)?;
        let address = listener.local_addr().map_err(unbound)?;
        let handle = Handle::new();
        let mut server = axum_server::Server::from_listener(listener)
            .handle(handle.clone())
            .first_request_timeout(FIRST_REQUEST);
        server.http_builder().http1().header_read_timeout(IDLE);
        let (scheme, serving) = match certificate {
            None => ("http", tokio::spawn(server.acceptor(NoDelayAcceptor).serve(service))),
            Some(certificate) => {
                let acceptor = RustlsAcceptor::new(certificate).acceptor(NoDelayAcceptor);
                ("https", tokio::spawn(server.acceptor(acceptor).serve(service)))
            }
        };
        Ok(Self { app, address, scheme, handle, serving })
    }

    /// The address that it listens on, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The base URL, such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address)
    }

    /// The gateway's figures for the requests that have ended.
    pub async fn totals(&self) -> Totals {
        self.app.gateway.totals().await
    }

    /// Takes no more connections, and returns when the requests under way are done or out of time.
    pub async fn stop(self) -> io::Result<()> {
        self.handle.graceful_shutdown(Some(GRACE));
        let served = self.serving.await?;
        self.app.gateway.totals().await;
        if let Some(team) = &self.app.team {
            team.stop().await;
        }
        served
    }
}

/// Runs the engine once, so that the first request waits for nothing that is set up on first use.
fn warm_up() {
    let text = "The depot opens at six. Refunds take ten working days.\n".repeat(20);
    _ = germane::compress(&text, "How long do refunds take?", &Target::Ratio(2.0).into());
}

/// Expired originals leave memory even when no request comes.
async fn sweep(app: Weak<App>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(app) = app.upgrade() else { return };
        app.store.sweep();
    }
}
