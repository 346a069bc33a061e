"""Options that several commands share."""

import contextlib
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from basiltamer import defaults

if TYPE_CHECKING:
    from basiltamer_client import Client

ADDRESS = f"127.0.0.1:{defaults.PORT}"
TOKEN_FILE = Path(defaults.STORE, defaults.TOKEN_FILE_NAME)

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
StoreLocation = Annotated[str, Option(envvar="BASIL_STORE", help="A folder, or a redis:// URL.")]
TableFormat = Annotated[Literal["parquet", "csv"], Option("--format", help="Of the tables.")]
Address = Annotated[str, Option(envvar="BASIL_ADDRESS", help="The service, as HOST:PORT.")]
TokenFile = Annotated[Path, Option(envvar="BASIL_TOKEN_FILE", help="A file with the admin token.")]
Trust = Annotated[
    Path | None,
    Option("--tls-ca", envvar="BASIL_TLS_CA", help="Use TLS, trusting this certificate."),
]
STUDY_HELP = "The study's name. By default the service's only one."
StudyOption = Annotated[str, Option(help=STUDY_HELP, show_default=False)]
StudyArgument = Annotated[str, Argument(help=STUDY_HELP, show_default=False)]
Seed = Annotated[int | None, Option(min=0, help="Of the oracles and their games.")]


def hide_passwords() -> None:
    """Takes URLs that hold one out of what process lists show of this command."""
    shown = [re.sub(r"(?<=:/).*(@|password=).*", "/***", part) for part in sys.orig_argv]
    if shown != sys.orig_argv:
        from setproctitle import setproctitle

        setproctitle(" ".join(shown))


def connect(address: str, token_file: Path, trust: Path | None) -> "Client":
    from basiltamer_client import Client, InvalidInput

    if not token_file.exists():
        raise InvalidInput(
            f"no token at {token_file}: give --token-file what `basil serve` printed"
        )
    return Client(address, token_file.read_text("utf-8", "replace"), tls=trust, timeout=5)


def choose_study(client: "Client", name: str) -> str:
    from basiltamer_client import InvalidInput

    if name:
        return name
    studies = client.studies()
    if len(studies) > 1:
        raise InvalidInput(f"name one of the service's studies: {', '.join(studies)}")
    return studies[0]


def settled_sources(client: "Client", study: str, seconds: float = 10) -> list[dict[str, Any]]:
    """The estimate once it has seen every press or, as others may be teaching, after a while."""
    from basiltamer_client import Unreachable

    with contextlib.suppress(Unreachable):
        client.wait_until_learned(study, timeout=seconds)
    return client.sources(study)
