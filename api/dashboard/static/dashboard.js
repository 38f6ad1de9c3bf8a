// Conveniences only: every page works without this file.

const LEAST_WAIT_MS = 2000;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const FOCUSABLE = "a, button, input, select, summary, textarea, [tabindex]";
const lastSeen = new Map();

// A grid is one stop for Tab, and the arrow keys move within it.
function prepareGrids(root) {
  for (const grid of root.querySelectorAll("[data-grid]")) {
    grid.querySelectorAll("td a").forEach((link, index) => (link.tabIndex = index ? -1 : 0));
  }
}

document.addEventListener("focusin", ({ target }) => {
  if (!target.matches("[data-grid] td a")) return;
  target.closest("[data-grid]").querySelector("a[tabindex='0']").tabIndex = -1;
  target.tabIndex = 0;
});

document.addEventListener("keydown", (event) => {
  if (!(event.key in ARROWS) || event.altKey || event.metaKey || !event.target.matches("[data-grid] td a")) return;
  event.preventDefault();
  const [down, across] = ARROWS[event.key];
  const { rows } = event.target.closest("table");
  let cell = event.target.closest("td");
  do cell = rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + across];
  while (cell && !cell.querySelector("a"));
  cell?.querySelector("a").focus();
});

function replaceRegion(region, fresh) {
  const all = (selector) => [...region.querySelectorAll(selector)];
  const focused = all(FOCUSABLE).indexOf(document.activeElement);
  const action = document.activeElement.form?.action;
  const scrolls = all(".scroll").map((box) => [box.scrollLeft, box.scrollTop]);
  region.replaceChildren(...fresh.childNodes);
  prepareGrids(region);
  all(".scroll").forEach((box, index) => box.scrollTo(...(scrolls[index] ?? [0, 0])));
  // Focus must not pass to a button that does something else.
  const successor = all(FOCUSABLE)[focused];
  if (successor?.form?.action === action) successor?.focus({ preventScroll: true });
}

function update(page) {
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (!fresh || fresh.innerHTML === lastSeen.get(region.id)) continue;
    lastSeen.set(region.id, fresh.innerHTML);
    replaceRegion(region, fresh);
  }
  document.title = page.title;
  document.body.toggleAttribute("data-refresh", page.body.hasAttribute("data-refresh"));
}

async function refresh() {
  const address = location.href;
  const response = await fetch(address);
  if (response.redirected || response.status === 404) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (address === location.href) update(page);
}

async function follow() {
  let wait = LEAST_WAIT_MS;
  while (document.body.hasAttribute("data-refresh")) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (document.hidden) continue;
    const start = performance.now();
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
    // A page that is slow to make is asked for less often.
    wait = Math.max(LEAST_WAIT_MS, 4 * (performance.now() - start));
  }
}

// A switch redraws the page in place, which keeps the focus and the scroll position.
function applySwitches(event) {
  const form = event.target.form ?? event.target;
  if (!form.matches("[data-switches]") || !form.reportValidity()) return;
  event.preventDefault();
  const [before, asked] = [location.href, `?${new URLSearchParams(new FormData(form))}`];
  history.replaceState(null, "", asked);
  refresh().catch(() => {
    // The error gets a page of its own, from which Back returns here.
    history.replaceState(null, "", before);
    location.assign(asked);
  });
}
document.addEventListener("change", applySwitches);
document.addEventListener("submit", applySwitches);

// A dry run holds only for the spec that it was made from.
document.getElementById("spec")?.addEventListener("input", () => document.getElementById("plan")?.remove());

document.addEventListener("click", ({ target }) => {
  const line = Number(target.closest("[data-line]")?.dataset.line);
  if (!line) return;
  const editor = document.getElementById("spec");
  const lines = editor.value.split("\n");
  const end = lines.slice(0, line).join("\n").length;
  setTimeout(() => {
    editor.focus();
    editor.setSelectionRange(end - (lines[line - 1] ?? "").length, end);
    editor.scrollTop = (editor.scrollHeight * (line - 3)) / lines.length;
  });
});

document.addEventListener("submit", ({ submitter }) => {
  if (!submitter?.dataset.busy) return;
  const title = submitter.textContent;
  submitter.textContent = submitter.dataset.busy;
  // The Back button shows this page as it was left.
  if (title !== submitter.textContent) addEventListener("pagehide", () => (submitter.textContent = title));
});

document.documentElement.classList.add("scripted");
for (const region of document.querySelectorAll("[data-live]")) lastSeen.set(region.id, region.innerHTML);
prepareGrids(document);
follow();
