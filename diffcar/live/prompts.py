"""Questions for the designer. Each is shown on every tab, and outlasts a reload."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from diffcar.base.errors import InputError


@dataclasses.dataclass(frozen=True)
class Prompt:
    text: str
    # By label: what to do, or the name of a download.
    choices: Mapping[str, Callable[[], object] | str]
    bad: bool = False


def prompts_json(prompts: Mapping[str, Prompt]) -> list[dict[str, Any]]:
    return [
        {
            "about": about,
            "text": prompt.text,
            "bad": prompt.bad,
            "choices": {k: x if isinstance(x, str) else None for k, x in prompt.choices.items()},
        }
        for about, prompt in prompts.items()
    ]


def answer(prompts: Mapping[str, Prompt], about: str, choice: str) -> None:
    if not (about in prompts and callable(act := prompts[about].choices.get(choice))):
        raise InputError("that was answered already.")
    act()
