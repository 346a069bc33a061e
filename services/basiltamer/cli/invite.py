"""`basil invite` and `basil revoke`"""

from typing import Annotated

from typer import Argument, BadParameter, Option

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


def revoke(
    study: Annotated[str, Argument(help="The study's name.", show_default=False)] = "",
    trainer: Annotated[str, Argument(help="Whose tokens to end.", show_default=False)] = "",
    admin: Annotated[
        bool, Option("--admin", help="Instead, replace the admin token in its file.")
    ] = False,
    address: options.Address = options.ADDRESS,
    token_file: options.TokenFile = options.TOKEN_FILE,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """End a trainer's tokens or page, and close their connections. Their presses stay."""
    from basiltamer.cli.output import emit_json, printable

    if (bool(study), bool(trainer)) != (not admin, not admin):
        raise BadParameter("give either STUDY and TRAINER, or --admin")
    with options.connect(address, token_file, trust) as client:
        if admin:
            with token_file.open("r+") as file:  # First, lest the new token have nowhere to go.
                file.write(client.replace_admin_token())
                file.truncate()
            done = f"Revoked the admin token and dashboard links. The new token is in {token_file}."
        else:
            client.revoke(study, trainer)
            done = f"Revoked {printable(trainer)}. Their presses stay, and a new invitation works."
    if as_json:
        emit_json({"revoked": "admin" if admin else trainer})
    else:
        print(done)
