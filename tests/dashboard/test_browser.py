"""The dashboard in Chromium."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from accgap.db.tokens import revoke_tokens
from tests.support.browser import DOMAINS, GENERATORS, LAPTOP, PHONE, WEAK_CONTRASTS, chromium, sign_in
from tests.support.deployments import as_jsonl, human_rows, tiny_spec

PATIENCE_MS = 120_000
IS_OUTLINED = """() => {
  const { outlineStyle, outlineWidth } = getComputedStyle(document.activeElement);
  return outlineStyle !== "none" && parseFloat(outlineWidth) >= 2;
}"""
UNNAMED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea, img")]
  .filter((e) => !e.labels?.length && !e.hasAttribute("alt")).map((e) => e.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_as(browser, site):
    """Whatever a test does, no script fails, no policy is broken and no other origin is asked."""
    contexts, faults = [], []

    def open_as(user, role="member", path="/", **options):
        contexts.append(browser.new_context(base_url=site.url, viewport=LAPTOP, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on(
            "request", lambda sent: sent.url.startswith((f"{site.url}/", "data:")) or faults.append(sent.url)
        )
        page.goto(path)
        sign_in(page, site.token(user, role))
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name)


def numbers(page, region):
    cells = page.locator(f"{region} .heat tbody td").all_inner_texts()
    return [float(re.match(r"-?[\d.]+", cell.replace("−", "-"))[0]) for cell in cells]


def points(grid):
    return pytest.approx([100 * value for row in grid for value in row], abs=0.051)


def submit(page, spec):
    page.goto("/ui/new")
    page.get_by_label("Spec").fill(yaml.safe_dump(spec, sort_keys=False))
    button(page, "Check").click()
    expect(page.locator("#plan")).to_contain_text("New jobs")
    button(page, "Submit").dblclick()
    page.wait_for_url("**/experiments/*")
    return page.url.rpartition("/")[2]


def test_upload_submit_watch_it_finish_and_open_a_cell(site, open_as, model_root):
    page = open_as("bo", path="/ui/datasets")
    site.cap("bo", 0)
    file = {"name": "salad.jsonl", "mimeType": "text/plain", "buffer": as_jsonl(human_rows(150)).encode()}
    page.get_by_label("Files").set_input_files(file)
    button(page, "Upload").click()
    expect(page.locator(".facts")).to_contain_text("150")
    experiment = submit(page, tiny_spec(model_root, {"dataset": page.url.rpartition("/")[2]}))
    assert [e["id"] for e in site.service.get("/experiments").json()["items"] if e["owner"] == "bo"] == [
        experiment
    ]

    expect(page.locator("#matrix .unfinished")).to_have_count(4)
    expect(page.locator("#stages thead th")).to_have_text(["Generate", "Texts", "Train", "Evaluate"])
    page.get_by_label("Priority").fill("7")
    page.locator("#stages a").last.focus()
    site.cap("bo", None)
    expect(page.locator("h1 .badge")).to_have_text("succeeded")
    expect(page.locator("#stages .badge")).to_have_text(["done"] * 9)
    matrix = site.service.get(f"/experiments/{experiment}/acc-gap").json()
    assert numbers(page, "#matrix") == points(matrix["gap"])
    expect(page.get_by_label("Priority")).to_have_value("7")  # so the page was never loaded again
    expect(page.locator("#stages a").last).to_be_focused()
    assert page.locator("body[data-refresh]").count() == 0

    page.locator("#matrix td a").nth(1).click()
    shown = (f"{100 * matrix[key][0][1]:z.1f}" for key in ("gap", "gap_low", "gap_high"))
    expect(page.locator("#gap")).to_contain_text(re.compile("{}.*{} to {}".format(*shown), re.DOTALL))


def test_a_fault_points_to_its_line_and_an_edit_voids_the_dry_run(open_as, study):
    page = open_as("bo", path=f"/ui/new?copy={study}")
    editor = page.get_by_label("Spec")
    good = editor.input_value()
    editor.fill(good.replace("transfer:", "transfur:"))
    button(page, "Check").click()
    expect(page.get_by_role("alert")).to_contain_text("did you mean transfer?")
    page.wait_for_load_state()
    page.get_by_role("alert").get_by_role("link").click()
    expect(editor).to_be_focused()
    assert editor.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)") == "transfur: true"
    editor.fill(good)
    button(page, "Check").click()
    expect(page.locator("#plan .facts")).to_contain_text(re.compile(r"New jobs\s*0 of"))
    page.wait_for_load_state()
    editor.press("x")
    expect(button(page, "Submit")).to_have_count(0)


@pytest.mark.parametrize("has_script", [True, False])
def test_cancel_retry_change_and_delete(site, open_as, spec, has_script):
    page = open_as("cy", java_script_enabled=has_script)
    site.cap("cy", 0)
    experiment = submit(page, spec | {"detector": spec["detector"] | {"seeds": [5]}})
    button(page, "Cancel").click()
    expect(page.locator("h1 .badge")).to_have_text("cancelled")
    assert site.service.view(experiment)["status"] == "cancelled"
    button(page, "Retry").click()
    expect(button(page, "Cancel")).to_be_visible()
    page.get_by_label("Budget").fill("2.5")
    page.get_by_label("Priority").fill("-3")
    button(page, "Save").click()
    expect(page.locator("#progress")).to_contain_text("of $2.50")
    assert site.service.view(experiment)["priority"] == -3
    page.get_by_text("Delete this experiment").click()
    button(page, "Delete for good").click()
    page.wait_for_url("**/ui/")
    assert site.service.http.get(f"/experiments/{experiment}").status_code == 404


@pytest.mark.parametrize("has_script", [True, False])
def test_the_switches_show_what_the_api_answers(site, open_as, study, has_script):
    page = open_as("bo", path=f"/ui/experiments/{study}/results", java_script_enabled=has_script)
    page.get_by_role("combobox", name="Domain").select_option(DOMAINS[1])
    page.get_by_role("combobox", name="Metric").select_option("auroc")
    page.get_by_role("combobox", name="Test").select_option("paper")
    page.get_by_label("Good below").fill("30")
    page.keyboard.press("Enter")
    graph = page.get_by_alt_text("good generalization")
    expect(graph).to_have_attribute("src", re.compile(r"test=paper&good=0\.3&"))
    matrix = site.service.get(f"/experiments/{study}/acc-gap", domain=DOMAINS[1]).json()
    assert numbers(page, "#matrix") == points(matrix["auroc"])
    assert "gap &lt; 30%" in page.request.get(graph.get_attribute("src")).text()


def test_a_viewer_has_no_buttons_and_is_refused(site, open_as, pages, study):
    page = open_as("ada", "viewer")
    for name in ("experiments", "progress", "recommendation", "datasets", "dataset", "detector", "pool"):
        page.goto(pages[name])
        assert page.locator("main form[method=post], main a[href*='/ui/new']").count() == 0, name
    page.evaluate(f"document.querySelector('header form').action = '/ui/experiments/{study}/delete'")
    button(page, "Sign out").click()
    expect(page.get_by_text("a viewer's token can only read")).to_be_visible()
    assert site.service.view(study)["status"] == "succeeded"
    assert page.goto("/ui/new").status == 403


def test_a_live_page_says_when_it_is_stale_and_leaves_when_the_token_is_revoked(site, open_as):
    page = open_as("hal", path="/ui/pool")
    page.wait_for_load_state()
    page.context.set_offline(True)
    expect(page.get_by_text("may be out of date")).to_be_visible()
    with site.database.write() as transaction:
        revoke_tokens(transaction, "hal")
    page.context.set_offline(False)
    page.wait_for_url("**/sign-in?*")


def test_the_keyboard_reaches_a_cell(open_as, pages):
    page = open_as("bo", path=pages["results"])
    page.wait_for_load_state()
    cells = page.locator("#matrix td a")
    for _ in range(30):
        page.keyboard.press("Tab")
        assert page.evaluate(IS_OUTLINED)
        if cells.first.evaluate("cell => cell === document.activeElement"):
            break
    for key, cell in [("ArrowUp", 0), ("ArrowLeft", 0), ("ArrowDown", 2), ("ArrowRight", 3), ("ArrowUp", 1)]:
        page.keyboard.press(key)
        expect(cells.nth(cell)).to_be_focused()
    page.keyboard.press("Tab")
    assert page.locator("#matrix :focus").count() == 0
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="tested on")).to_contain_text(GENERATORS[1])


def test_a_detector_answers_for_a_text(site, open_as, pages):
    page = open_as("bo", path=pages["detector"])
    page.get_by_label("Try it").fill("the of and to in is was that it for " * 4)
    page.get_by_label("False positives").fill("10")
    button(page, "Score").click()
    expect(page.locator("#detection h2")).to_have_text(re.compile("Called"))
    detection = site.service.get(f"/detections/{re.search(r'detections/([0-9a-f]+)', page.url)[1]}").json()
    [scored] = detection["results"]["items"]
    assert detection["threshold"]["fpr"] == 0.1
    expect(page.locator("#detection")).to_contain_text(f"Called {scored['prediction']}")
    expect(page.locator("#detection")).to_contain_text(f"{scored['score']:+.2f}")


def test_every_page_is_legible_fits_a_phone_and_keeps_markup_as_text(open_as, pages):
    page = open_as("grace", "admin")
    page.set_viewport_size(PHONE)
    for name, address in pages.items():
        assert page.goto(address).status == 200, name
        assert page.evaluate(WEAK_CONTRASTS) == [], name
        assert page.evaluate(UNNAMED) == [], name
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], name
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)"), name
        assert page.locator("x-tag, [onerror]").count() == 0, name


def test_every_shade_and_state_has_sound_contrast(open_as, pages):
    page = open_as("bo", path=pages["spec"])
    shades = ["even", *(f"{hue}-{step}" for hue in ("red", "blue") for step in range(1, 6))]
    states = ["queued", "running", "paused", "succeeded", "failed"]
    classes = [*shades, *(f"badge {state}" for state in states), "warning", "error", "button danger"]
    samples = "".join(f"<p class='{name}'>1</p>" for name in classes)
    page.wait_for_load_state()
    page.locator("main").evaluate(
        "(main, samples) => (main.innerHTML = samples)", samples + "<p class='blue-5'><small>weak</small></p>"
    )
    assert ["weak" in found for found in page.evaluate(WEAK_CONTRASTS)] == [True]
