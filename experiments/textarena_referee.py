"""Referees a TextArena game, as a `command` agent that is asked with `knowing`.

It keeps no state. Each request names the game and holds all moves so far, which are played again
from the start. So episodes can share one process, and a run can be resumed.
"""

import contextlib
import json
import sys
from typing import TypedDict

import textarena  # type: ignore[import-untyped]


class Position(TypedDict):
    """The reply, in the shape that the prompt `referee` declares."""

    observation: str
    player: int
    done: bool
    rewards: list[float]
    forfeited: bool


def position_after(game: str, players: int, seed: int, moves: list[str]) -> Position:
    """Plays the moves, and tells whose turn it is and what that player may know."""
    environment = textarena.make(game)
    environment.reset(num_players=players, seed=seed)
    # A player's observation is built up from those before, so none may be skipped.
    player, observation = environment.get_observation()
    for move in moves:
        done, _ = environment.step(move)
        if done:
            rewards, details = environment.close()
            return Position(
                observation="The game is over.",
                player=player,
                done=True,
                rewards=[rewards[seat] for seat in range(players)],
                forfeited=any(details[seat]["invalid_move"] for seat in range(players)),
            )
        player, observation = environment.get_observation()
    return Position(observation=observation, player=player, done=False, rewards=[], forfeited=False)


def main() -> None:
    """Answers each line of standard input with one on standard output."""
    for line in sys.stdin:
        knowing = json.loads(line)["knowing"]
        # Some games print, and standard output is for replies alone.
        with contextlib.redirect_stdout(sys.stderr):
            position = position_after(**knowing)
        print(json.dumps({"text": json.dumps(position)}), flush=True)


if __name__ == "__main__":
    main()
