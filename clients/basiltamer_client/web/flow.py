"""What a participant goes through: the `[flow]` and `[pools]` tables of a study file."""

import re
from collections import Counter
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from basiltamer_client.strict import Finite
from basiltamer_client.web.page import Label, Page
from basiltamer_client.web.questions import CheckQuestion, Question

STAGES = ("tutorial", "practice", "check", "script", "training", "debrief", "questionnaire", "end")
"""In their order. Consent comes before them all, and until then nothing is stored."""
TEACHING_STAGES = ("practice", "script", "training")

Prose = Annotated[str, Field(min_length=1, max_length=50_000)]
Statement = Annotated[str, Field(min_length=1, max_length=1000)]
Code = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]


def _web_address(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^/\s{}]+(/\S*)?", url):
        raise ValueError("give a whole address that begins with https://")
    return url


def _named_apart(questions: list[Question]) -> list[Question]:
    for name, times in Counter(question.name for question in questions).items():
        if times > 1:
            raise ValueError(f"two questions have the name {name!r}")
    return questions


Url = Annotated[str, Field(max_length=2000), AfterValidator(_web_address)]
Questions = Annotated[list[Question], Field(max_length=100), AfterValidator(_named_apart)]


class Consent(Finite):
    text: Prose
    statements: list[Statement] = Field([], max_length=20)
    """Each must be ticked."""


class Tutorial(Finite):
    text: Prose
    practice_seconds: float = Field(0, ge=0, le=3600)
    """With an agent that acts at random. Nothing of it is stored."""


class Check(Finite):
    questions: Annotated[
        list[CheckQuestion], Field(min_length=1, max_length=20), AfterValidator(_named_apart)
    ]
    attempts: int = Field(2, ge=1, le=10)


class Script(Finite):
    episodes: list[Annotated[list[int | Label], Field(min_length=1)]] = Field(min_length=1)
    """Each episode's actions, by number or by their captions."""
    seed: int = Field(0, ge=0, lt=2**30)
    """Of the first episode. Each further one has the next."""

    def actions(self, page: Page) -> list[list[int]]:
        def number(action: int | str) -> int:
            if isinstance(action, str) and action not in page.actions:
                raise ValueError(f"the script's action {action!r} is not one of page.actions")
            return page.actions.index(action) if isinstance(action, str) else action

        return [[number(action) for action in episode] for episode in self.episodes]


class Training(Finite):
    minutes: float = Field(gt=0, le=600)
    """Only time in which the agent is on screen counts."""


class Debrief(Finite):
    text: Prose


class Flow(Finite):
    consent: Consent | None = None
    tutorial: Tutorial | None = None
    check: Check | None = None
    script: Script | None = None
    training: Training | None = None
    debrief: Debrief | None = None
    questions: Questions = Field([])
    thanks: Prose = "Your ratings and answers are saved."
    dropout_minutes: float = Field(10, gt=0, le=60 * 24 * 30)
    """Whoever has been away for this long has given their place back."""

    def seconds(self, stage: str) -> float:
        """How long a stage lasts, or 0 if it is not timed."""
        if stage == "practice" and self.tutorial:
            return self.tutorial.practice_seconds
        return 60 * self.training.minutes if stage == "training" and self.training else 0

    def stage_from(self, stage: str) -> str:
        """The first of this study's stages that is not before the given one."""
        parts = vars(self) | {"practice": self.seconds("practice"), "questionnaire": self.questions}
        return next(one for one in STAGES[STAGES.index(stage) :] if parts.get(one, True))

    def stage_after(self, stage: str) -> str:
        return self.stage_from(STAGES[STAGES.index(stage) + 1])


class Pool(Finite):
    """People who come by one link."""

    cap: int | None = Field(None, ge=0, le=100_000)
    id_parameter: str = Field("", pattern=r"^[\w.-]{0,50}$")
    """The part of the link's query that holds the recruiting id, such as PROLIFIC_PID."""
    completion_code: Code = ""
    completion_url: Url = ""
    screen_out_code: Code = ""
    screen_out_url: Url = ""

    @model_validator(mode="after")
    def _ids_are_known(self) -> Self:
        if "{id}" in self.completion_url + self.screen_out_url and not self.id_parameter:
            raise ValueError("an address with {id} needs id_parameter")
        if self.id_parameter == "run":
            raise ValueError("id_parameter cannot be 'run', which links use themselves")
        return self

    def way_out(self, completed: bool, recruit_id: str) -> tuple[str, str]:
        """The code, and the address with `{code}` and `{id}` filled in."""
        code = self.completion_code if completed else self.screen_out_code
        url = self.completion_url if completed else self.screen_out_url
        return code, url.replace("{code}", quote(code, "")).replace("{id}", quote(recruit_id, ""))
