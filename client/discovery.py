"""Finding the service: the one that is named, or else the embedded one."""

from collections.abc import Callable

from accgap.client.errors import UnreachableError
from accgap.client.home import Home
from accgap.client.transport import Transport
from accgap.shared.errors import InputError
from accgap.shared.settings import load_settings

FindEmbedded = Callable[[Home], str]


def open_transport(url: str | None, token: str | None, retries: int, embedded: FindEmbedded) -> Transport:
    settings = load_settings()
    token = token or (settings.token.get_secret_value() if settings.token else None)
    if named := url or settings.url:
        # The embedded service's token is an admin's, and is never sent elsewhere.
        if not token:
            raise InputError(f"{named} needs a token; set ACCGAP_TOKEN to one from its operator")
        return Transport(lambda: named, token, retries)
    home = Home(settings)
    embedded(home)  # the first start makes the token
    return Transport(lambda: embedded(home), token or home.token(), retries)


def running_service(home: Home) -> str:
    if url := home.live_url():
        return url
    raise UnreachableError(
        f"no service runs in {home.settings.home}; start `accgap serve`, or set ACCGAP_URL and ACCGAP_TOKEN"
    )
