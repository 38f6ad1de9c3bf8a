"""What a browser may do with our answers."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from accgap.api.dashboard.links import link

_NOTHING = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'"
PAGE_HEADERS = {
    "Content-Security-Policy": (
        f"{_NOTHING}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'"
    ),
    "Cache-Control": "private, no-cache",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Figures and the report carry their own styles, and run nothing.
FILE_HEADERS = PAGE_HEADERS | {
    "Content-Security-Policy": f"{_NOTHING}; style-src 'unsafe-inline'; img-src data:; form-action 'none'"
}


def with_page_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def add_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_file = message["status"] == 200 and scope["path"].startswith(link("files", ""))
                MutableHeaders(scope=message).update(FILE_HEADERS if is_file else PAGE_HEADERS)
            await send(message)

        await app(scope, receive, add_and_send)

    return wrapped
