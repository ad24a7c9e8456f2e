//! The commands and flags of the replay service.

use std::path::PathBuf;

use bitgym::replay::service::Config;
use clap::{Args, value_parser};

#[derive(Args)]
pub(crate) struct TokenFlags {
    /// A file with the service's token; by default it is that of BITGYM_TOKEN, if that is set
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// The address to listen on; any but loopback needs a token
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    /// The port; 0 takes any that is free
    #[arg(long, default_value_t = Config::PORT)]
    pub port: u16,
    /// The folder of the database; by default one in your data folder
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
    #[command(flatten)]
    pub token: TokenFlags,
    /// A file with a second token, which playing then needs and which allows nothing else
    #[arg(long, value_name = "FILE")]
    pub play_token_file: Option<PathBuf>,
    /// Ask for the token before reading too, and not only before writing
    #[arg(long)]
    pub private: bool,
    /// A host name by which the service is reached; it can be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// The requests a second that one address may make; 1000 by default
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    pub rate: Option<u32>,
    /// The seconds that a client may stay quiet before it is disconnected; 30 by default
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=3600))]
    pub timeout: Option<u64>,
}

#[derive(Args)]
pub(crate) struct PushArgs {
    /// The replay files
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The service's address
    #[arg(long, value_name = "URL", default_value_t = format!("http://127.0.0.1:{}", Config::PORT))]
    pub to: String,
    /// Only this episode of one file, counting from 0
    #[arg(long, value_name = "N")]
    pub episode: Option<u64>,
    #[command(flatten)]
    pub token: TokenFlags,
}
