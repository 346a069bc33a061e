"""A question of a study file, and what counts as an answer to it."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.strict import Finite

MOST_ANSWER_CHARACTERS = 2000

Choice = Annotated[str, Field(min_length=1, max_length=300)]


class Question(Finite):
    name: str = Field(pattern=r"^\w[\w -]{0,49}$")
    """What the export and the report call it."""
    text: str = Field(min_length=1, max_length=2000)
    choices: list[Choice] = Field([], max_length=50)
    kind: Literal["choice", "choices", "number", "text"] | None = None
    """By default one choice if there are any, and else text."""
    required: bool = False

    @property
    def form(self) -> str:
        return self.kind or ("choice" if self.choices else "text")

    @model_validator(mode="after")
    def _choices_fit(self) -> Self:
        if self.form.startswith("choice") != bool(self.choices):
            raise ValueError('choices go with the kinds "choice" and "choices", and only with them')
        if len(set(self.choices)) < len(self.choices):
            raise ValueError("a choice is given twice")
        return self

    def accept(self, given: list[str]) -> list[str]:
        """The answers to keep. Blanks are none."""
        answers = [answer for answer in dict.fromkeys(given) if answer.strip()]
        if problem := self._problem(answers):
            raise InvalidInput(f"“{self.text[:80]}” {problem}.")
        return answers

    def _problem(self, answers: list[str]) -> str:
        if not answers:
            return "needs an answer" * self.required
        if len(answers) > 1 and self.form != "choices":
            return "takes one answer"
        if self.choices:
            return "has no such choice" * bool(set(answers) - set(self.choices))
        if len(answers[0]) > MOST_ANSWER_CHARACTERS:
            return f"takes up to {MOST_ANSWER_CHARACTERS:,} characters"
        return "needs a number" * (self.form == "number" and not _is_number(answers[0]))


class CheckQuestion(Question):
    required: Literal[True] = True
    correct: Choice
    """It never reaches the page."""

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        if self.form != "choice" or self.correct not in self.choices:
            raise ValueError("give choices, and one of them as correct")
        return self


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
