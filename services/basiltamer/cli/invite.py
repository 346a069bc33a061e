"""`basil invite`"""

from typing import Annotated

from typer import Argument, Option

from basiltamer.cli import options


def invite(
    study: Annotated[str, Argument(help="The study's name.")],
    trainer: Annotated[str, Argument(help="The name under which the presses are kept.")],
    circumstance: Annotated[str, Option(help="Allow only this one.", show_default=False)] = "",
    hours: Annotated[float, Option(min=1e-4, max=24 * 366, help="How long it works.")] = 24,
    address: options.Address = options.ADDRESS,
    token_file: options.TokenFile = options.TOKEN_FILE,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """Print a token that can only teach one study as one trainer."""
    from basiltamer.cli.output import emit_json

    with options.connect(address, token_file, trust) as client:
        invitation = client.invite(study, trainer, circumstance, hours * 3600)
    if as_json:
        emit_json({"token": invitation.token, "expires_at": invitation.expires_at})
    else:
        print(invitation.token)
