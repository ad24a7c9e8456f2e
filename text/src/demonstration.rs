//! The solver's play as chats, for supervised training.

use bitgym_gym::text::printable;
use bitgym_gym::{Budget, Error, Result, Split, Start, Status};

use crate::{Message, Mode, Role, TextView};

impl TextView {
    /// The solver's play of an episode, as chats that each are a prompt and then its answer. There
    /// is one in one shot, and one for each move turn by turn. There is none if the solver does not
    /// win with `budget` for each plan.
    ///
    /// It fails for an episode that is not of the training split.
    pub fn demonstrations(&self, start: Start, budget: &Budget) -> Result<Vec<Vec<Message>>> {
        let (task, mut env) = (self.task(), self.env(0));
        env.reset(start)?;
        let level = env.env().episode().level;
        let split = task.split_at(level)?;
        if split != Split::Train {
            let name = printable(task.level(level)?.name()).into_owned();
            return Err(Error::Invalid(format!(
                "`{name}` is of split={split}, which is kept unseen; demonstrations come only from split=train"
            )));
        }
        let (mut solver, mode) = (env.env().duplicate(), self.options().mode);
        let actions = match task.spec().winnable {
            false if mode == Mode::OneShot => solver.plan(budget, 0),
            _ => solver.play_solver(budget, usize::MAX)?,
        };
        if actions.is_empty() || task.spec().winnable && solver.episode().status != Status::Won {
            return Ok(Vec::new());
        }
        let chat = |plan: &[_]| {
            let (mut messages, answer) = (env.messages(), self.answer(plan));
            env.step(&answer)?;
            messages.push(Message::new(Role::Assistant, answer));
            Ok(messages)
        };
        actions.chunks(if mode == Mode::OneShot { actions.len() } else { 1 }).map(chat).collect()
    }
}
