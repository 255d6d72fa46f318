//! Germane's HTTP server.
//!
//! ```
//! use germane_server::{Listen, Server, config::Config};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let listen = Listen { host: "127.0.0.1".into(), port: 0, tls: None };
//! let server = Server::start(Config::default(), &listen).await?;
//! assert_ne!(server.address().port(), 0);
//! server.stop().await?;
//! # Ok(())
//! # }
//! ```
//!
//! A request passes `front`, is identified as a `Caller`, has its body read as a `Payload`, and
//! does its heavy work as a job of the `Pool`. Any failure is an `Error`, which `front` renders.

mod admin;
mod allocator;
mod api;
mod app;
mod body;
mod caller;
mod clock;
mod compress;
pub mod config;
mod error;
mod front;
mod gateway;
mod linger;
mod local;
pub mod mcp;
mod metrics;
mod pool;
mod scorers;
mod scoring;
mod server;
mod shared;
mod spelling;
mod spend;
mod status;
mod storage;
mod store;
mod team;
mod tuning;
mod ui;
mod wildcard;

pub use gateway::Totals;
pub use server::{Listen, Server, StartError, Tls};
pub use storage::OpenError;
pub use tuning::{InvalidOption, Recipe, Tuning};
