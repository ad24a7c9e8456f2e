//! bitgym's environments as text, for language models.
//!
//! A [`TextView`] writes a task's rules and states, and reads a model's replies. A [`TextEnv`] plays
//! episodes through one, turn by turn or in one shot, and gives their [`Score`].
//!
//! ```
//! use bitgym_text::{Mode, TextOptions, TextView};
//!
//! let task = bitgym_suite::registry().task("Lava-v0")?.build()?;
//! let mut env = TextView::new(&task, TextOptions::new(Mode::OneShot))?.env(0);
//! let prompt = env.messages();
//! assert!(prompt[1].content.contains("@ = player"));
//! env.step("The lava is close, so I have to hurry.\n**Answer:** Up, right x2")?;
//! println!("{}", env.score().reward);
//! # Ok::<(), bitgym_gym::Error>(())
//! ```

mod answer;
mod demonstration;
mod env;
mod events;
mod line;
mod moves;
mod score;
mod state;
mod view;

pub use env::{Message, Role, TextEnv, Turn};
pub use score::{Grade, Score};
pub use view::{Format, Mode, TextOptions, TextView};
