"""From what a checker found to a verdict on the obligation."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from pgspec.verdicts import Change, ProofVerdict


def held(verdict: ProofVerdict) -> ProofVerdict:
    """The checker found no counterexample."""
    if verdict.removal:
        problem = "the invariant is inductive without this guard, so the proof shows too little"
        return structs.replace(verdict, verdict="holds", exit_code=1, problem=problem)
    return structs.replace(verdict, verdict="holds", exit_code=0)


def refuted(verdict: ProofVerdict, what: str, states: Sequence[Mapping[str, Any]]) -> ProofVerdict:
    """The checker found a state, or a step, that ends with `what` being false."""
    before, after = states[0], states[-1]
    state = [Change(name, _shown(before[name]), _shown(after[name])) for name in sorted(after)]
    return structs.replace(
        verdict,
        verdict="violated",
        exit_code=0 if verdict.removal and len(states) > 1 else 1,
        violated=what,
        counterexample=state,
    )


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_shown, value)) + "]"
    return json.dumps(value)
