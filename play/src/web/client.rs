//! One open page: its game or its editor, and the calls that it can make.

use std::collections::{BTreeMap, HashSet};

use bitgym_gym::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::games::{self, GameCommand};
use super::views;
use crate::editor::{Change, Editor};
use crate::job::{EpisodeLog, Job, Work};
use crate::link::{level_code, level_of_code, to_base64};
use crate::mailbox::Pending;
use crate::messages::Language;
use crate::player::Player;
use crate::profile::Setting;
use crate::request::{GameRequest, Mode, OpenGame};
use crate::saves::merged;
use crate::{backup, blast};

const MAX_NAME_CHARS: usize = 40;
/// The most films that a page can wait for at once.
const MAX_FILMS: usize = 16;
/// The level of a campaign that the first page shows. The very first are too bare.
const SHOWN_LEVEL: usize = 3;

/// What a page asks for. It is read from the JSON that `web/play/api.js` sends.
#[derive(Deserialize)]
pub struct Call {
    /// The name that the person has typed in, for their recordings.
    name: Option<String>,
    /// The language that the page shows. Every call has it, so that a new session needs no other.
    language: Option<Language>,
    #[serde(flatten)]
    command: PageCommand,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum PageCommand {
    /// Leaves any game. `chosen` is from the page's address, and `system` from the browser.
    Menu {
        chosen: Option<Language>,
        system: Language,
    },
    Setting {
        setting: Setting,
        on: bool,
    },
    Language,
    Export,
    Import {
        text: String,
    },
    /// The mode `given` is the game that the command line asked for. `level` is the number of a
    /// campaign's level, or the code of a shared one.
    Start {
        game: String,
        mode: String,
        level: Option<String>,
        resumes: bool,
    },
    /// Opens the editor, on the level with this code or else on the saved draft.
    Edit {
        game: String,
        level: Option<String>,
    },
    Change(Change),
    /// Fetches the editor's level as a file.
    LevelFile {
        format: String,
    },
    /// Each of these three starts a job and answers with a `ticket`, for which `Film` then asks.
    Sample {
        game: String,
    },
    Watch {
        base64: String,
        episode: u64,
    },
    Compare,
    Film {
        ticket: u32,
    },
    /// Fetches the game as a replay file.
    Download,
    /// Fetches the code of the level that is being played.
    LevelCode,
    #[serde(untagged)]
    InGame(GameCommand),
}

enum Screen {
    Menu,
    Game(OpenGame),
    Editor(Box<Editor>),
}

/// The state behind one open page.
pub struct ClientSession {
    player: Player,
    given: Option<GameRequest>,
    screen: Screen,
    /// The looks of this game that the page already has.
    sent_looks: HashSet<&'static str>,
    films: BTreeMap<u32, Pending<Value>>,
    last_ticket: u32,
}

impl ClientSession {
    /// A page that opens with the game `given`, or else with the menu.
    pub fn new(player: &Player, given: Option<GameRequest>) -> Self {
        let (player, (sent_looks, films, last_ticket)) =
            (player.on_another_screen(), Default::default());
        Self { player, given, screen: Screen::Menu, sent_looks, films, last_ticket }
    }

    /// Closes the open game, and records it if it is under way.
    pub fn leave(&mut self) -> Result<()> {
        self.sent_looks.clear();
        self.films.clear();
        match std::mem::replace(&mut self.screen, Screen::Menu) {
            Screen::Game(mut game) => game.leave(),
            _ => Ok(()),
        }
    }

    /// Answers a call with the JSON object that the page draws.
    ///
    /// A call for a game or an editor that is not open is answered with `is_lost`. That happens after
    /// a restart, and the page then opens it again from its save.
    pub fn handle(&mut self, Call { name, language, command }: Call) -> Result<Value> {
        let name = String::from_iter(name.unwrap_or_default().trim().chars().take(MAX_NAME_CHARS));
        if !name.is_empty() {
            self.player.set_name(&name);
        }
        language.into_iter().for_each(|language| self.player.set_language(language));
        let answer = self.answer(command)?.unwrap_or_else(|| json!({"is_lost": true}));
        Ok(merged(answer, json!({"notice": self.player.take_notice()})))
    }

    fn answer(&mut self, command: PageCommand) -> Result<Option<Value>> {
        let player = self.player.clone();
        let (registry, language) = (player.platform.registry(), player.language());
        Ok(Some(match (command, &mut self.screen) {
            (PageCommand::Menu { chosen, system }, _) => {
                self.leave()?;
                player.set_language(chosen.or(player.profile().language).unwrap_or(system));
                let given = self.given.as_ref().map(|request| request.task().spec().name());
                merged(views::menu(&player), json!({"given": given}))
            }
            (PageCommand::Setting { setting, on }, _) => {
                player.update_profile(|profile| _ = profile.settings.insert(setting, on));
                json!({})
            }
            (PageCommand::Language, _) => {
                player.update_profile(|profile| profile.language = Some(language));
                json!({})
            }
            (PageCommand::Export, _) => json!({"text": backup::export(&player)}),
            (PageCommand::Import { text }, _) => {
                self.leave()?;
                backup::import(&player, &text).map(|()| json!({}))?
            }
            (PageCommand::Start { game, mode, level, resumes }, _) => {
                self.leave()?;
                let request = self.request(&game, &mode, level, resumes)?;
                self.screen = Screen::Game(request.open(player.clone())?);
                return self.answer(PageCommand::InGame(GameCommand::Update));
            }
            (PageCommand::Edit { game, level }, _) => {
                self.leave()?;
                let game = registry.task(&game)?;
                let level = level.map(|code| level_of_code(&game, &code, language)).transpose()?;
                let mut editor = Editor::open(game, level, player.clone())?;
                let view = merged(views::palette(&editor), views::editor(&mut editor));
                self.screen = Screen::Editor(editor.into());
                view
            }
            (PageCommand::Change(change), Screen::Editor(editor)) => {
                editor.change(change).map(|()| views::editor(editor))?
            }
            (PageCommand::InGame(_), Screen::Editor(editor)) => views::editor(editor),
            (PageCommand::LevelFile { format }, Screen::Editor(editor)) => {
                let format = editor.game.spec().format(Some(&format))?;
                let text =
                    editor.level().map(|it| editor.game.definition().write_level(it, format));
                json!({"text": text.transpose()?})
            }
            (PageCommand::Sample { game }, _) => {
                let request = GameRequest::from_menu(player.platform.as_ref(), &game, "")?;
                let (task, mut env) = (request.task(), request.task().env(1));
                let level = if blast::is_blast(task.spec()) { 0 } else { SHOWN_LEVEL };
                env.reset(bitgym_gym::Start::seed(1).on_level(level.min(task.num_levels() - 1)))?;
                self.start_film(Work::Compare(EpisodeLog::of(env.as_ref(), &[])?))
            }
            (PageCommand::Watch { base64, episode }, _) => {
                self.start_film(Work::Watch { base64, episode })
            }
            (PageCommand::Compare, Screen::Game(game)) => match games::log_to_compare(game)? {
                Some(log) => self.start_film(Work::Compare(log)),
                None => json!({"warning": game.session().warning()}),
            },
            (PageCommand::Film { ticket }, _) => {
                let Some(job) = self.films.get(&ticket) else { return Ok(None) };
                let Some(film) = job.next() else { return Ok(Some(json!({}))) };
                self.films.remove(&ticket);
                let cause = |it: Error| language.format("cannot_show", &[("detail", &it)]);
                views::film(&player, film.map_err(|it| Error::Invalid(cause(it)))?)
            }
            (PageCommand::Download, Screen::Game(game)) => {
                let file = game.session().with_record(|it| it.to_file(player.platform.as_ref()))?;
                json!({"base64": to_base64(&file)})
            }
            (PageCommand::LevelCode, Screen::Game(game)) => {
                let session = game.session();
                let (task, index) = (session.env().task(), session.env().episode().level);
                // The editor's solver would help with the daily challenge, unrecorded.
                let is_daily = matches!(session.mode, Mode::Daily(_));
                json!({"code": (!is_daily).then_some(level_code(task.spec().id, &task.level(index)?))})
            }
            (PageCommand::InGame(command), Screen::Game(game)) => {
                games::handle(game, command, &mut self.sent_looks)?
            }
            _ => return Ok(None),
        }))
    }

    fn request(
        &self,
        game: &str,
        mode: &str,
        level: Option<String>,
        resumes: bool,
    ) -> Result<GameRequest> {
        let (player, platform) = (&self.player, self.player.platform.as_ref());
        let number = level.as_ref().and_then(|level| level.parse::<usize>().ok()?.checked_sub(1));
        Ok(match &self.given {
            Some(given) if mode == Mode::Given.word() && given.task().spec().name() == game => {
                given.clone().for_a_page(player, resumes)
            }
            _ if mode == Mode::Shared.word() => {
                let (builder, code) = (platform.registry().task(game)?, level.unwrap_or_default());
                GameRequest::shared(
                    platform,
                    game,
                    level_of_code(&builder, &code, player.language())?,
                )?
            }
            _ if mode == Mode::Campaign.word() => {
                GameRequest::from_menu(platform, game, mode)?.at_level(number)
            }
            _ => GameRequest::from_menu(platform, game, mode)?,
        })
    }

    fn start_film(&mut self, work: Work) -> Value {
        if self.films.len() == MAX_FILMS {
            self.films.pop_first();
        }
        self.last_ticket += 1;
        self.films
            .insert(self.last_ticket, Pending::start(self.player.platform.as_ref(), Job(work)));
        json!({"ticket": self.last_ticket})
    }
}
