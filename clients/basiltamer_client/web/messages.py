"""What pages may send. Anything else closes the socket."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from basiltamer_client.strict import Finite

Token = Annotated[str, Field(max_length=2000)]
Text = Annotated[str, Field(max_length=100)]


class Enrol(Finite):
    """Asks for a ticket, or shows one. With a name, which may be empty, the person starts."""

    ticket: Token = ""
    name: Annotated[str, Field(max_length=80)] | None = None


class Move(Finite):
    """Asks what a participant is to see and, with `done`, first ends that stage."""

    secret: str = Field(min_length=16, max_length=200)
    """Random. It stands for the person where the link holds no recruiting id."""
    done: Text = ""
    attempts: int = 0
    answers: dict[str, list[str]] = Field({})


class Hello(Finite):
    ticket: Token


class Seen(Finite):
    """This frame has been on screen."""

    type: Literal["seen"]
    frame: int


class Watch(Finite):
    """The page starts or stops watching."""

    type: Literal["watch"]
    on: bool


class Press(Finite):
    type: Literal["press"]
    id: Text
    """Random. A press that is sent again is taken once."""
    seat: Text
    frame: int
    """What was on screen, and for how many seconds by then."""
    after: float = Field(ge=0)
    value: float


class Skip(Finite):
    """Ends a turn in silence."""

    type: Literal["skip"]
    frame: int


class SignIn(Finite):
    token: Token
    study: Text = ""
    agent: Text = ""


class Pause(Finite):
    type: Literal["pause"]
    on: bool


class Mute(Finite):
    type: Literal["mute"]
    trainer: Text
    on: bool


TrainerMessage = Seen | Watch | Press | Skip
DashboardMessage = Seen | Watch | Pause | Mute

HELLO, SIGN_IN = TypeAdapter(Hello), TypeAdapter(SignIn)
FROM_TRAINER: TypeAdapter[TrainerMessage] = TypeAdapter(
    Annotated[TrainerMessage, Field(discriminator="type")]
)
FROM_DASHBOARD: TypeAdapter[DashboardMessage] = TypeAdapter(
    Annotated[DashboardMessage, Field(discriminator="type")]
)
