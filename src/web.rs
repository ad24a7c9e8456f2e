//! The router of `/play`: the pages of the `play` crate, and a session for each page that is open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};
use bitgym::gym::text::printable;
use bitgym::play::web::{Call, ClientSession};
use bitgym::play::{GameRecord, GameRequest, Platform, Player};
use bitgym::replay::service::MountedResponse;
use bitgym::replay::service::http::{Method, Request, Response, StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::native::SaveFolder;

/// With more pages open than this, the one that has been idle for longest is closed. It opens its
/// game again from the save.
const MAX_PAGES: usize = 64;
/// The most browsers whose saves a service keeps, since playing needs no token.
const MAX_BROWSERS: usize = 10_000;

/// Whose saves a page uses.
pub(crate) enum Players {
    /// The person at this machine, whose saves the terminal uses too.
    Local(Player),
    /// Each browser has its saves in a subfolder of this folder.
    PerBrowser(Arc<dyn Platform>, PathBuf),
}

/// Stores the replay file of a game, and returns the receipt.
type StoreReplay = Arc<dyn Fn(Vec<u8>, &GameRecord<'_>) -> Result<Value> + Send + Sync>;

#[derive(Deserialize)]
struct PageCall {
    /// Random ids of the open page and of the browser that it is in.
    page: String,
    browser: String,
    /// Counts the page's calls. One that is sent again has the same number.
    number: Option<u64>,
    #[serde(flatten)]
    call: Call,
}

struct OpenPage {
    session: ClientSession,
    /// The latest call's number and answer, in case that answer was lost on its way.
    latest: Option<(u64, Value)>,
    /// The receipt of the game that was just recorded, until an answer takes it to the page.
    receipt: Arc<Mutex<Value>>,
}

type SharedPage = Arc<Mutex<OpenPage>>;

pub(crate) struct PlayRouter {
    players: Players,
    /// The game that the command line asked for.
    given: Option<GameRequest>,
    upload: StoreReplay,
    /// Each open page by its id, with the time of its last call.
    pages: Mutex<HashMap<String, (Instant, SharedPage)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PlayRouter {
    /// Each game is handed to `upload`.
    pub(crate) fn new(players: Players, given: Option<GameRequest>, upload: StoreReplay) -> Self {
        Self { players, given, upload, pages: Mutex::default() }
    }

    pub(crate) fn respond(&self, request: &Request<Vec<u8>>) -> MountedResponse {
        let (content_type, body) = match (request.uri().path(), request.method()) {
            ("/play/call", &Method::POST) => {
                let answer = self.call(request).map_err(|error| {
                    (StatusCode::BAD_REQUEST, printable(&format!("{error:#}")).into_owned())
                })?;
                ("application/json", answer.to_string())
            }
            ("/play/call", _) => {
                let message = "this route does not take that method";
                return Err((StatusCode::METHOD_NOT_ALLOWED, message.into()));
            }
            (path, _) => bitgym::play::web::file(path)
                .map(|(content_type, text)| (content_type, text.into()))
                .ok_or_else(|| (StatusCode::NOT_FOUND, format!("there is no route {path}")))?,
        };
        let response = Response::builder().header(header::CONTENT_TYPE, content_type);
        Ok(response.body(body.into_bytes()).expect("the header is valid"))
    }

    /// Records the games that are still under way.
    pub(crate) fn close(&self) {
        for (_, page) in std::mem::take(&mut *lock(&self.pages)).into_values() {
            _ = lock(&page).session.leave();
        }
    }

    fn call(&self, request: &Request<Vec<u8>>) -> Result<Value> {
        // A form on another site can post any text, but not under this content type.
        let content_type = request.headers().get(header::CONTENT_TYPE);
        let is_json = content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
        ensure!(is_json, "the body must have the type application/json");
        let PageCall { page, browser, number, call } = serde_json::from_slice(request.body())?;
        let is_id = |id: &str| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(
            is_id(&page) && is_id(&browser),
            "`page` and `browser` must be 32 hexadecimal digits"
        );

        let page = self.page(page, &browser);
        let mut page = lock(&page);
        if let Some((_, answer)) = page.latest.as_ref().filter(|it| Some(it.0) == number) {
            return Ok(answer.clone());
        }
        let mut answer = page.session.handle(call)?;
        answer["recorded"] = lock(&page.receipt).take();
        page.latest = number.map(|number| (number, answer.clone()));
        Ok(answer)
    }

    fn page(&self, id: String, browser: &str) -> SharedPage {
        let (mut pages, now) = (lock(&self.pages), Instant::now());
        if pages.len() >= MAX_PAGES && !pages.contains_key(&id) {
            let oldest = pages.values().map(|&(used, _)| used).min();
            pages.retain(|_, &mut (used, _)| Some(used) != oldest);
        }
        let (used, page) =
            pages.entry(id).or_insert_with(|| (now, Arc::new(self.open_page(browser).into())));
        *used = now;
        page.clone()
    }

    fn open_page(&self, browser: &str) -> OpenPage {
        let mut player = match &self.players {
            Players::Local(player) => player.clone(),
            Players::PerBrowser(platform, folder) => {
                let has_room = || folder.read_dir().map_or(0, Iterator::count) < MAX_BROWSERS;
                let saves =
                    SaveFolder(Some(folder.join(browser)).filter(|it| it.exists() || has_room()));
                Player::new(platform.clone(), saves, Arc::new(|_| Ok(())))
            }
        };
        let receipt = Arc::<Mutex<Value>>::default();
        let (platform, upload, latest) =
            (player.platform.clone(), self.upload.clone(), receipt.clone());
        let record_locally = player.record;
        player.record = Arc::new(move |game| {
            // A game that cannot be stored still goes on, so the failure is only shown as a notice.
            let receipt = upload(game.to_file(platform.as_ref())?, game);
            *lock(&latest) = receipt.unwrap_or_else(|it| json!({"error": it.to_string()}));
            record_locally(game)
        });
        player.asks_for_a_name = true;
        OpenPage { session: ClientSession::new(&player, self.given.clone()), latest: None, receipt }
    }
}

#[cfg(test)]
mod tests {
    use bitgym::gym::ARROW_KEYS;
    use bitgym::{Budget, Start};

    use super::*;
    use crate::native::NativePlatform;
    use crate::output::merged;

    #[test]
    fn a_game_that_is_only_registered_is_played_and_recorded_in_the_browser() {
        let (registry, saves) =
            (bitgym::registry().with(slide::Slide), tempfile::tempdir().unwrap());
        let platform =
            NativePlatform::new(registry.clone(), "solver", bitgym::play::person()).unwrap();
        let players = Players::PerBrowser(platform, saves.path().into());
        let upload = |file: Vec<u8>, _: &GameRecord<'_>| Ok(json!({"bytes": file.len()}));
        let router = PlayRouter::new(players, None, Arc::new(upload));
        let call = |command: Value| -> Value {
            let body = merged(json!({"page": "0".repeat(32), "browser": "1".repeat(32)}), command);
            let request = Request::post("/play/call").header("content-type", "application/json");
            let response = router.respond(&request.body(body.to_string().into()).unwrap());
            serde_json::from_slice(response.unwrap().body()).unwrap()
        };

        let menu = call(json!({"do": "menu", "system": "en"}));
        assert_eq!(menu["games"].as_array().unwrap().last().unwrap()["game"], "Slide");
        let mut view =
            call(json!({"do": "start", "game": "Slide", "mode": "classic", "resumes": false}));
        assert_eq!(view["guide"]["keys"][0], json!(["arrows/wasd", "move"]));
        let mut env = registry.task("slide").unwrap().build().unwrap().env(0);
        env.reset(Start::seed(0).on_level(view["level"].as_u64().unwrap() as usize)).unwrap();
        for (number, action) in env.solve(&Budget::default(), 0).actions.into_iter().enumerate() {
            let key = ARROW_KEYS[usize::from(action)];
            let key = json!({"do": "key", "key": key, "event": "down", "number": number});
            view = call(key.clone());
            assert_eq!(call(key), view, "a call that is sent again is not played again");
        }
        assert_eq!([&view["status"], &view["stars"]], [&json!("won"), &json!(3)]);
        assert!(view["recorded"]["bytes"].is_u64());
    }
}
