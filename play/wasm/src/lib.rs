//! The static site's WebAssembly module. One instance answers a page's calls, and others run its jobs
//! in web workers. Each export reads JSON from the host's `input`, and gives JSON to its `output`.

#[cfg(feature = "full")]
mod golden;
mod host;
mod platform;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use bitgym_play::web::ClientSession;
use bitgym_play::{Job, Player};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::host::ask;
use self::platform::{Browser, LocalStorage};

type Answer = Result<Value, String>;

static BROWSER: LazyLock<Arc<Browser>> = LazyLock::new(|| {
    std::panic::set_hook(Box::new(|panic| _ = ask(("fail", panic.to_string()))));
    bitgym_levels::LOADER.get_or_init(|| pool);
    Arc::new(Browser::new())
});

thread_local! {
    static SESSION: RefCell<ClientSession> = {
        let player = Player::new(BROWSER.clone(), LocalStorage, Arc::new(|_| Ok(())));
        ClientSession::new(&player, None).into()
    };
}

fn pool(path: &str) -> Option<&'static [u8]> {
    static LOADED: Mutex<BTreeMap<String, Option<&[u8]>>> = Mutex::new(BTreeMap::new());
    let load = || ask(("file", path)).map(|bytes| &*bytes.leak());
    *LOADED.lock().ok()?.entry(path.into()).or_insert_with(load)
}

fn input<T: DeserializeOwned>() -> Result<T, String> {
    serde_json::from_slice(&ask(["input"]).unwrap_or_default()).map_err(|it| it.to_string())
}

fn output(answer: Answer) {
    ask(("output", json!(answer).to_string()));
}

/// Answers a call of the page, and then has the jobs stopped that nobody waits for any more.
#[unsafe(no_mangle)]
pub extern "C" fn call() {
    let handle = |call| SESSION.with_borrow_mut(|it| it.handle(call)).map_err(|it| it.to_string());
    output(input().and_then(handle));
    let mut jobs = BROWSER.jobs();
    for (id, _) in jobs.1.extract_if(.., |_, reply| reply.cancel_flag().load(Ordering::Relaxed)) {
        ask(("cancelJob", id));
    }
}

/// Runs a job in a worker. The page cancels one by ending the worker.
#[unsafe(no_mangle)]
pub extern "C" fn run_job() {
    static NEVER: AtomicBool = AtomicBool::new(false);
    match input::<Job>() {
        Ok(job) => job.run(BROWSER.as_ref(), &NEVER, &output),
        Err(cause) => output(Err(cause)),
    }
}

/// Takes a job's id with one of its answers, or with `null` at its end.
#[unsafe(no_mangle)]
pub extern "C" fn take_answer() {
    let (_, replies) = &mut *BROWSER.jobs();
    match input::<(u32, Option<Answer>)>() {
        Ok((id, Some(answer))) => {
            replies.get(&id).into_iter().for_each(|it| it.send(answer.clone()))
        }
        Ok((id, None)) => _ = replies.remove(&id),
        Err(cause) => output(Err(cause)),
    }
}
