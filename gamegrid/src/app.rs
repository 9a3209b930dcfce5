use std::{error::Error, fmt, marker::PhantomData, pin::Pin, process::ExitCode};

use gamegrid_world::Game;
use gamegrid_zone_node::Service;
use tokio_util::sync::CancellationToken;

use crate::{
    bots::{self, Bot, Options, Report, Wanderer},
    cli::{self, OwnCommand},
    client,
};

/// Runs the command line of a game that has no page and no bots of its own.
///
/// It is short for `App::<G>::new().run()`.
pub fn main<G: Game>() -> ExitCode {
    App::<G>::new().run()
}

/// A game's program: the game, its page and its bots.
///
/// # Examples
///
/// ```
/// use std::process::ExitCode;
///
/// use gamegrid::{App, Game, bots::{Bot, Turn}};
///
/// #[derive(Default)]
/// struct Jumper;
///
/// impl Bot for Jumper {
///     fn play(&mut self, turn: &mut Turn<'_>) {
///         turn.send("jump");
///     }
/// }
///
/// fn run<G: Game>() -> ExitCode {
///     App::<G>::new().page(&[("index.html", b"<h1>Jump!</h1>")]).bots::<Jumper>().run()
/// }
/// ```
pub struct App<G> {
    pub(crate) page: Vec<(String, &'static [u8])>,
    pub(crate) commands: Vec<OwnCommand>,
    pub(crate) services: Vec<Service>,
    pub(crate) run_bots: RunBots,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> App<G> {
    /// A program with no page, whose bots are [`Wanderer`]s.
    pub fn new() -> Self {
        Self {
            page: Vec::new(),
            commands: Vec::new(),
            services: Vec::new(),
            run_bots: run_bots::<G, Wanderer>,
            game: PhantomData,
        }
    }

    /// Adds files for gateways to serve, by their paths. `index.html` is served at `/`.
    #[must_use]
    pub fn page(mut self, files: &[(&str, &'static [u8])]) -> Self {
        self.page.extend(files.iter().map(|&(path, contents)| (path.to_owned(), contents)));
        self
    }

    /// Answers the game's [calls](crate::Ctx::call) to the service `name` in this program, unless
    /// the operator gives that name an address with `--service`.
    ///
    /// `handler` gets the payload, at least once for each call. It runs outside the world, so it may
    /// block for up to 5 s and need not be deterministic. Its error is a refusal.
    #[must_use]
    pub fn service(
        mut self,
        name: &str,
        handler: impl Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync + 'static,
    ) -> Self {
        self.services.push(Service::local(name, handler));
        self
    }

    /// Sets how the bots of `bots` and `dev --bots` play.
    #[must_use]
    pub fn bots<B: Bot>(self) -> Self {
        Self { run_bots: run_bots::<G, B>, ..self }
    }

    /// Adds a command of the game's own, which `--help` lists with `about`.
    ///
    /// `run` gets all arguments after the name, `--help` included. No runtime or log is set up for
    /// it. Its error is printed, and the program then exits with 1.
    #[must_use]
    pub fn command(
        mut self,
        name: &'static str,
        about: &'static str,
        run: impl Fn(Vec<String>) -> Result<ExitCode, Box<dyn Error>> + Send + Sync + 'static,
    ) -> Self {
        self.commands.push(OwnCommand { name, about, run: Box::new(run) });
        self
    }

    /// Runs the command that the program's arguments name. Return the result from `main`.
    ///
    /// It starts its own tokio runtime, so call it outside of one. It installs a `tracing`
    /// subscriber, unless the program already has.
    pub fn run(self) -> ExitCode {
        cli::run(self)
    }
}

impl<G: Game> Default for App<G> {
    fn default() -> Self {
        Self::new()
    }
}

impl<G> fmt::Debug for App<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let page: Vec<_> = self.page.iter().map(|(path, _)| path).collect();
        f.debug_struct("App").field("page", &page).finish_non_exhaustive()
    }
}

pub(crate) type RunBots = fn(Options, CancellationToken) -> BotRun;
type BotRun = Pin<Box<dyn Future<Output = Result<Report, client::Error>>>>;

fn run_bots<G: Game, B: Bot>(mut options: Options, stop: CancellationToken) -> BotRun {
    Box::pin(async move {
        options.schema = client::Schema::new(G::SCHEMA)?;
        bots::run::<B>(options, stop).await
    })
}
