"""The games as a task for Inspect. It needs the extra `inspect`.

inspect eval bitgym/game -T game=lava -T difficulty=medium --model openai/my-model
"""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from . import _native, text

_ROLES: dict[str, Any] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}


@task
def game(
    game: str = "lava",
    episodes: int = 1000,
    one_shot: bool = False,
    seed: int = 0,
    format: text.Format = "grid",
    history: int = _native.HISTORY,
    **options: Any,
) -> Task:
    """Play the episodes of `bitgym eval`, with the same prompts.

    Args:
        game: A game's id or name.
        episodes: How many samples there are.
        one_shot: Whether the model is asked once for the whole plan, and not turn by turn.
        seed: It fixes the episodes' random events.
        format: How the board is written.
        history: How many earlier turns a prompt repeats.
        **options: As for `bitgym.Task`. The split is `test` by default.
    """
    if "level" not in options:
        options = {"split": "test"} | options
    prompts = text.Prompts(game, episodes, seed=seed, format=format, **options)

    @solver
    def play() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            if one_shot:
                return _answered(await generate(state))
            env = prompts.env(state.metadata["episode"], history=history)
            # The replies are stored as they come, so a sample that hits a limit is still scored.
            replies = state.metadata["replies"] = []
            while env.episode.status == "playing":
                state.messages = _chat(env.messages())
                state = _answered(await generate(state))
                replies.append(state.output.completion)
                env.step(replies[-1])
            return state

        return solve

    @scorer(metrics={"won": [mean(), stderr()], "reward": [mean(), stderr()]})
    def replay() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            if one_shot:
                result = prompts.score(state.metadata["episode"], state.output.completion)
            else:
                env = prompts.env(state.metadata["episode"], history=0)
                for reply in state.metadata.get("replies", ()):
                    env.step(reply)
                result = env.score()
            value = {"won": float(result.won), "reward": result.reward}
            return Score(value=value, explanation=result.error, metadata=result._asdict())

        return score

    def sample(episode: int) -> Sample:
        messages = prompts[episode]["prompt"] if one_shot else prompts.env(episode).messages()
        return Sample(_chat(messages), id=episode + 1, metadata={"episode": episode})

    samples = [sample(episode) for episode in range(len(prompts))]
    return Task(
        samples, solver=play(), scorer=replay(), display_name=prompts.task.id, fail_on_error=False
    )


def _answered(state: TaskState) -> TaskState:
    """Make a request that the server refused an error of its sample, which is then not scored."""
    if state.output.stop_reason in ("model_length", "content_filter"):
        raise RuntimeError(f"the request failed with {state.output.stop_reason}")
    return state


def _chat(messages: list[text.Message]) -> list[ChatMessage]:
    return [_ROLES[message["role"]](content=message["content"]) for message in messages]
