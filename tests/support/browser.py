"""Chromium on the dashboard, and the same pages without a browser."""

import os
import random
import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import sync_playwright

from accgap.db.tokens import create_token
from tests.support.deployments import as_jsonl
from tests.support.tiny_models import WORDS

OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
MARKUP = "\"'><x-tag>$a_1$ &lt;"
DOMAINS = [f"{MARKUP} news", "=SUM(A1)/../wiki?#"]
GENERATORS = [f"{MARKUP} one", "=1+1 $\\two$"]
LAPTOP, PHONE = {"width": 1366, "height": 800}, {"width": 375, "height": 740}

# WCAG 2's ratio for each piece of visible text, against the nearest background that is not transparent.
WEAK_CONTRASTS = """() => {
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => part / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  const shown = [...document.body.querySelectorAll("*")].filter((e) => e.checkVisibility() && hasText(e));
  return shown.flatMap((e) => {
    const [dark, light] = [getComputedStyle(e).color, behind(e)].map(luminance).sort((a, b) => a - b);
    const ratio = (light + 0.05) / (dark + 0.05);
    return ratio < 4.5 ? [`${ratio.toFixed(2)} ${e.outerHTML.slice(0, 100)}`] : [];
  });
}"""


class Site:
    def __init__(self, service, database, stack):
        self.service, self.database, self._stack = service, database, stack
        self.url = service.url

    @staticmethod
    def address(path, **query):
        return f"{path}?{urlencode(query)}"

    def token(self, user, role="member"):
        with self.database.write() as transaction:
            return create_token(transaction, user, role)

    def stranger(self):
        # No certificates are needed, and loading them is slow.
        return self._stack.enter_context(httpx.Client(base_url=self.url, timeout=120, verify=False))

    def signed_in(self, user, role="member"):
        """A client that holds the session's cookie, and its forms' token as `csrf`."""
        client = self.stranger()
        form = {"csrf": form_value(client.get("/ui/sign-in"), "csrf"), "token": self.token(user, role)}
        assert client.post("/ui/sign-in", data=form).status_code == 303
        client.csrf = form_value(client.get("/ui/datasets"), "csrf")
        return client

    def cap(self, user, max_workers):
        """With 0, the user's experiments wait for as long as a test needs."""
        admin = {"Authorization": f"Bearer {self.token('grace', 'admin')}"}
        assert self.service.http.patch(
            f"/users/{user}", json={"max_workers": max_workers}, headers=admin
        ).is_success


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("left out the browser tests: no `chromium` is on PATH. Get it with `apt install chromium`")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFF_THE_NETWORK)
        yield browser
        browser.close()


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def form_value(response, name):
    return re.search(rf'name="{name}" value="([^"]*)"', response.text)[1]


def labelled_texts(domains, generators, documents, prefix=""):
    """Word salad. Each generator likes some words of its own and some of its neighbours', so gaps vary."""
    rng = random.Random(0)

    def text(liked, share):
        return prefix + " ".join(rng.choice(liked if rng.random() < share else WORDS[:60]) for _ in range(30))

    likings = {"human": (WORDS[60:], 0.02)} | {
        name: (WORDS[60 + 2 * place : 70 + 2 * place], 0.15 + 0.05 * (place % 4))
        for place, name in enumerate(generators)
    }
    return as_jsonl(
        {"text": text(*liking), "generator": name, "domain": domain, "source_id": f"{domain}-{number}"}
        for domain in domains
        for name, liking in likings.items()
        for number in range(documents)
    )
