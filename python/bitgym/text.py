"""The games as text, for language models.

`TextEnv` plays turn by turn. `Prompts` is a data set of one-shot prompts with a scoring function.
`gymnasium.make("bitgym/LavaText-v0")` also gives a `TextEnv`.
"""

import json
import secrets
import string
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypedDict

import gymnasium

from . import _checks, _files, _info, _native, _seeding, _time_limit
from ._checks import PathArg
from ._env import METADATA, Env, picture
from ._results import Episode, episode_of
from ._task import Task, task_of, with_pars

if TYPE_CHECKING:
    from ._recording import Recording

__all__ = ["NO_ACTION", "Message", "Prompt", "Prompts", "Score", "TextEnv"]

Format: TypeAlias = Literal["grid", "list"]
Grade: TypeAlias = Literal["best", "detour", "fatal", "hopeless", "illegal", "unknown"]

NO_ACTION = _native.NO_ACTION
"""What a recording has for a reply without a move. `Env.step` takes it as an illegal action."""

# No observation is longer than this. A longer reply is read too.
_MAX_LENGTH = 1 << 16


class Message(TypedDict):
    """A message of a chat, as chat templates and OpenAI's API take it."""

    role: str
    content: str


class Prompt(TypedDict):
    """A row of `Prompts`."""

    prompt: list[Message]
    episode: int


class Score(NamedTuple):
    """The result of an episode, as a trainer takes it."""

    reward: float
    """For a win, `0.5 + 0.5 * par / moves`, at most 1. Otherwise 0, or half of the `progress`. In
    a game that cannot be won, it is the return."""
    won: bool
    moves: int
    """Illegal ones count, as does a reply without a move."""
    illegal: int
    par: int | None
    excess: int | None
    """The moves over par, for a win on a level with a par."""
    error: str | None
    """Why the last reply has no move."""
    grades: list[Grade] | None
    """With `graded=True`, what the solver makes of each move."""
    progress: float | None
    """With `graded=True`, how much of the solver's distance to a win was closed, from 0 to 1."""


def _budget(graded: bool, solver_states: int) -> int | None:
    return _checks.integer("solver_states", solver_states, 1) if graded else None


class TextEnv(gymnasium.Env[str, str]):
    """A game as a Gymnasium environment whose observations and actions are text.

    An action is a model's whole reply, with one move or several. `info` is as for `Env`, without
    the mask, and with the `error` that a reply without a move gets, or else an empty string.

    Args:
        game: A game's id or name, or a `Task`.
        format: How the board is written.
        history: How many earlier turns `messages` repeats.
        render_mode: `rgb_array`, `ansi` or None.
        max_episode_steps: Gymnasium's name for the option `max_steps`, which counts moves.
        **options: As for `Task`.

    Attributes:
        rules: The system prompt: the game's rules, how to read a state, and how to answer.
        move_names: What each action is called.
    """

    metadata = METADATA

    def __init__(
        self,
        game: str | Task,
        *,
        format: Format = "grid",
        history: int = _native.HISTORY,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        for limit in (max_episode_steps, _time_limit.take_from_make(self)):
            options = _time_limit.with_limit(options, limit)
        self.task = with_pars(task_of(game, options))
        self.render_mode = _checks.render_mode(render_mode)
        self._settings = (False, format, _checks.integer("history", history))
        self._text = _native.Text(self.task._native, *self._settings, secrets.randbits(64))
        self._recording: Recording | None = None
        self.rules, self.move_names = self._text.rules(), self._text.move_names()
        self.observation_space = gymnasium.spaces.Text(_MAX_LENGTH, charset=string.printable)
        self.action_space = gymnasium.spaces.Text(
            _MAX_LENGTH, min_length=0, charset=string.printable
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start an episode, as `Env.reset` does."""
        seed = _seeding.checked(seed)
        level = _checks.reset_options(options, "level").get("level")
        level = None if level is None else self.task.level_index(level)
        super().reset(seed=seed)
        seed = _seeding.drawn(self.np_random) if seed is None else _seeding.narrowed(seed)
        self._text.reset(seed, level)
        return self._text.observation(), self._info(False, None)

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the moves of a reply, up to the first illegal one. The reward is their sum."""
        reward, terminated, truncated, illegal, error = self._text.step(action)
        return self._text.observation(), reward, terminated, truncated, self._info(illegal, error)

    def _info(self, illegal: bool, error: str | None) -> dict[str, Any]:
        episode = _info.of_episode(self.task, self._text.single())
        return {"illegal": illegal, "error": error or "", **episode}

    def messages(self) -> list[Message]:
        """Return the prompt for the next reply: the rules, the latest turns and the observation."""
        messages: list[Message] = json.loads(self._text.messages())
        return messages

    def parse(self, reply: str) -> list[int]:
        """Return the actions of a reply, or raise `ValueError` with what the model is told."""
        actions, error = self._text.parse(reply)
        if error is not None:
            raise ValueError(error)
        return actions

    def state_of(self, env: Env) -> str:
        """Return the state of an ordinary environment with the same options, as text."""
        return self._text.state_of(env._single)

    def score(self, *, graded: bool = False, solver_states: int = _native.SOLVER_STATES) -> Score:
        """Return the score of the episode so far. The arguments are as for `Prompts.score`."""
        return Score._make(self._text.score(_budget(graded, solver_states)))

    @property
    def episode(self) -> Episode:
        """The current episode."""
        return episode_of(self._text.single().episode())

    def render(self) -> Any:
        """Return the board as `Env.render` does."""
        return picture(self._text.single(), self.render_mode)

    def close(self) -> None:
        """Let go of the recording, which is finished if nothing else refers to it."""
        self._recording = None

    def _record_to(self, recording: "Recording") -> None:
        self._text.record_to(recording._writer)
        self._recording = recording

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_text": (self.episode, self._text.replies()), "_recording": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        episode, replies = state["_text"]
        vars(self).update(state)
        self._text = _native.Text(self.task._native, *self._settings, 0)
        self._text.reset(episode.seed, episode.level)
        for reply in replies:
            self._text.step(reply)


class Prompts:
    """One-shot prompts, each asking for a whole plan, and the function that scores a reply.

    Row `i` is episode `i` of `bitgym eval` with the same options and seed. It takes the levels in
    order. Rows are written on demand, so the data set takes no memory.

    Args:
        game: A game's id or name, or a `Task`.
        episodes: How many rows there are. By default there is one for each level, or 1,000 in a
            game without levels.
        seed: It fixes the episodes' random events.
        format: How the board is written.
        **options: As for `Task`. The split is `train` by default.

    Attributes:
        rules: The system prompt of every row.
    """

    def __init__(
        self,
        game: str | Task,
        episodes: int | None = None,
        *,
        seed: int = 0,
        format: Format = "grid",
        **options: Any,
    ) -> None:
        self.task, self.format = with_pars(task_of(game, options)), format
        self.seed = _checks.integer("seed", seed)
        if episodes is None:
            has_levels = self.task.par_kind is not None or self.task.num_levels > 1
            episodes = self.task.num_levels if has_levels else 1000
        self._episodes = range(_checks.integer("episodes", episodes, 1, 2**62))
        self._text = _native.Text(self.task._native, True, format, 0, 0)
        self._recording: Recording | None = None
        self.rules = self._text.rules()

    def __len__(self) -> int:
        return len(self._episodes)

    def __getitem__(self, episode: int) -> Prompt:
        episode = self._episodes[episode]
        state = self._text.prompt(self.seed, episode)
        return {
            "prompt": [
                {"role": "system", "content": self.rules},
                {"role": "user", "content": state},
            ],
            "episode": episode,
        }

    def __iter__(self) -> Iterator[Prompt]:
        return map(self.__getitem__, self._episodes)

    def score(
        self,
        episode: int,
        reply: str,
        *,
        graded: bool = False,
        solver_states: int = _native.SOLVER_STATES,
    ) -> Score:
        """Play the plan in a reply to row `episode`, and return its score.

        Args:
            episode: The row.
            reply: All that the model wrote.
            graded: Whether the solver grades each move. A plan that does not win then earns half
                of its progress, so a weak model's replies differ in their rewards.
            solver_states: The states that the solver may visit to judge one position.
        """
        budget = _budget(graded, solver_states)
        return Score._make(self._text.answer(self.seed, self._episodes[episode], reply, budget))

    def env(self, episode: int, *, history: int = _native.HISTORY) -> TextEnv:
        """Return an environment at the start of a row's episode, to play it turn by turn."""
        env = TextEnv(self.task, format=self.format, history=history)
        env._text.reset_listed(self.seed, self._episodes[episode])
        return env if self._recording is None else self._recording.attach(env)

    def solutions(self, *, turns: bool = False) -> Iterator[dict[str, Any]]:
        """Yield the solver's answers as chats, each a dict of its `episode` and its `messages`.

        An episode that the solver does not win is left out.

        Args:
            turns: Whether there is a chat for each move, as `TextEnv` asks for it.

        Raises:
            ValueError: An episode is not of the training split.
        """
        text = self.env(0)._text if turns else self._text.copy()
        for episode in self._episodes:
            for messages in json.loads(text.demonstrations(self.seed, episode)):
                yield {"episode": episode, "messages": messages}

    def export(self, path: PathArg, *, turns: bool = False, overwrite: bool = False) -> None:
        """Write the `solutions` as JSON Lines, for supervised training."""
        _files.check_not_an_input(path, self.task._places)
        if not overwrite and Path(path).exists():
            raise FileExistsError(f"{path} exists already; pass overwrite=True to replace it")
        lines = (json.dumps(chat).encode() + b"\n" for chat in self.solutions(turns=turns))
        _files.write(path, lines, overwrite=overwrite)

    def _record_to(self, recording: "Recording") -> None:
        self._text.record_to(recording._writer)
        self._recording = recording

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_text": None, "_recording": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        text = _native.Text(state["task"]._native, True, state["format"], 0, 0)
        vars(self).update(state, _text=text)

    def __repr__(self) -> str:
        return f"<{len(self)} prompts of {self.task} with seed {self.seed}>"
