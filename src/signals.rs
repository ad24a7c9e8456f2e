//! Handling Ctrl-C, SIGTERM and SIGHUP: a command can stop gracefully, and none leaves a temporary
//! file behind.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;
use std::{io, process};

use anyhow::{Context, Result};
use bitgym::gym::AtomicFile;
use signal_hook::consts::{SIGINT, TERM_SIGNALS};

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// Whether the command polls [`STOP`]. If not, the first signal ends the process.
static IS_WATCHED: AtomicBool = AtomicBool::new(false);
static FIRST_SIGNAL: OnceLock<(c_int, Instant)> = OnceLock::new();

/// A flag that Ctrl-C, SIGTERM and SIGHUP set, so that the command can save and return. A second
/// signal ends the process at once. Under `nohup`, SIGHUP stays ignored.
pub(crate) fn on_signal() -> Result<Arc<AtomicBool>> {
    IS_WATCHED.store(true, Ordering::SeqCst);
    system::listen(TERM_SIGNALS).context("cannot listen for signals")?;
    Ok(STOP.clone())
}

/// Whether a signal has asked the command to stop.
pub(crate) fn is_stopped() -> bool {
    STOP.load(Ordering::SeqCst)
}

/// From now on, a signal that ends the process first removes the temporary files of every
/// [`AtomicFile`].
pub(crate) fn clean_up_on_signal() -> io::Result<()> {
    system::listen(&[])
}

/// Ends the process by the signal that stopped the command. Unlike an exit code of 130, this also
/// stops a shell script that was waiting for it.
pub(crate) fn exit() -> ! {
    die_by(FIRST_SIGNAL.get().map_or(SIGINT, |&(signal, _)| signal))
}

fn die_by(signal: c_int) -> ! {
    let _no_new_files = AtomicFile::discard_all();
    _ = signal_hook::low_level::emulate_default_handler(signal);
    process::exit(128 + signal)
}

#[cfg(unix)]
pub(crate) use system::survive_file_size_limit;

#[cfg(unix)]
mod system {
    use std::sync::{Mutex, PoisonError};
    use std::time::Duration;
    use std::{mem, ptr, thread};

    use signal_hook::consts::{SIGHUP, SIGXFSZ};
    use signal_hook::iterator::{Handle, Signals};

    use super::*;

    /// A signal this soon after the first counts as the same request. `timeout`, for example, signals
    /// the command and then its whole process group.
    const DEBOUNCE: Duration = Duration::from_millis(100);

    /// Handles the fatal signals that are not ignored, and those in `even_if_ignored`. A shell
    /// starts a background job with SIGINT ignored, and `kill -INT` should still stop it.
    pub(super) fn listen(even_if_ignored: &[c_int]) -> io::Result<()> {
        static LISTENER: Mutex<Option<Handle>> = Mutex::new(None);
        let mut listener = LISTENER.lock().unwrap_or_else(PoisonError::into_inner);
        if listener.is_none() {
            let fatal = TERM_SIGNALS.iter().chain(&[SIGHUP]).filter(|&&signal| !is_ignored(signal));
            let mut signals = Signals::new(fatal)?;
            let handle = signals.handle();
            thread::Builder::new().spawn(move || signals.forever().for_each(receive))?;
            *listener = Some(handle);
        }
        let add = |&signal| listener.iter().try_for_each(|handle| handle.add_signal(signal));
        even_if_ignored.iter().try_for_each(add)
    }

    fn receive(signal: c_int) {
        let is_second = FIRST_SIGNAL.set((signal, Instant::now())).is_err();
        let is_late = FIRST_SIGNAL.get().is_some_and(|(_, time)| time.elapsed() > DEBOUNCE);
        // A closing terminal sends SIGHUP more than once, which is no request to hurry.
        if !IS_WATCHED.load(Ordering::SeqCst) || is_second && is_late && signal != SIGHUP {
            die_by(signal);
        }
        STOP.store(true, Ordering::SeqCst);
    }

    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    }

    /// Makes a write past `ulimit -f` fail like one to a full disk, instead of killing the process.
    pub(crate) fn survive_file_size_limit() {
        // SAFETY: this installs no handler.
        unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    }
}

/// Without Unix signals no thread can wait for one, so only the flag is set.
#[cfg(not(unix))]
mod system {
    use super::*;

    pub(super) fn listen(signals: &[c_int]) -> io::Result<()> {
        static IS_LISTENING: AtomicBool = AtomicBool::new(false);
        if signals.is_empty() || IS_LISTENING.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        signals.iter().try_for_each(|&signal| {
            // The two run in this order, so only a second signal ends the process.
            signal_hook::flag::register_conditional_default(signal, STOP.clone())?;
            signal_hook::flag::register(signal, STOP.clone()).map(drop)
        })
    }
}
