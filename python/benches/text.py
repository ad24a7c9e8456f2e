"""Measure the one-shot prompts that one core renders and scores in a second, from Python."""

import random
import time

import bitgym
from bitgym.text import Prompts

ROWS = 20_000
THOUGHT = "The way to the left is blocked, so I look for another route around the wall. " * 2


def rate(prompts: Prompts, replies: list[str], graded: bool = False) -> float:
    """Return the rows a second of one pass, which renders each prompt and scores its reply."""
    began = time.perf_counter()
    for episode, reply in enumerate(replies):
        prompts[episode]
        prompts.score(episode, reply, graded=graded)
    return len(replies) / (time.perf_counter() - began)


def main() -> None:
    """Print a line for each game. A reply is two sentences and then 16 random moves."""
    print(f"{'game':<12}{'first pass':>12}{'grid':>12}{'list':>12}{'graded':>12}")
    for game in bitgym.games():
        rng, names = random.Random(0), bitgym.text.TextEnv(game).move_names
        replies = [f"{THOUGHT}\nAnswer: {', '.join(rng.choices(names, k=16))}" for _ in range(ROWS)]
        grid, listed = Prompts(game, ROWS), Prompts(game, ROWS, format="list")
        # The first pass also builds each level from its seed.
        rates = [rate(grid, replies)]
        rates += [max(rate(each, replies) for _ in range(3)) for each in (grid, listed)]
        rates.append(rate(grid, replies[:100], graded=True))
        print(f"{game:<12}" + "".join(f"{each:>12,.0f}" for each in rates))


if __name__ == "__main__":
    main()
