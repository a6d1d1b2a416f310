const SIDE = 106, MOST_ZOOM = 64; // the places run from 0 to 100, within a margin
const REACH = 14, DRAG = 4; // pixels: from the pointer to a task that it picks, and before a press is a drag
const LISTED_MATCHES = 12, SETTLE_MS = 250;
const map = byId("map"), points = data.points;
let view, held, settling;

function circle({ place: [x, y] }, className) {
  const made = document.createElementNS(map.namespaceURI, "circle");
  for (const [name, value] of [["cx", x], ["cy", y], ["class", className]]) made.setAttribute(name, value);
  return made;
}

const hasGrids = (point) => point.demos.length > 0;
const onlyPictured = () => Boolean(byId("pictured")?.checked);
const isDrawn = (point) => !onlyPictured() || hasGrids(point);

function setView(x, y, zoom) {
  zoom = clamp(zoom, 1, MOST_ZOOM);
  const side = SIDE / zoom, slack = (SIDE - side) / 2;
  view = { x: clamp(x, 50 - slack, 50 + slack), y: clamp(y, 50 - slack, 50 + slack), zoom, side };
  map.setAttribute("viewBox", [view.x - side / 2, view.y - side / 2, side, side].join(" "));
  map.style.setProperty("--dot", `${clamp(20 / Math.sqrt(points.length) * zoom ** 0.4, 0.3, 0.9) / zoom}px`);
  map.classList.toggle("zoomed", zoom > 1);
}

const viewText = () => view.zoom > 1 ? [view.x, view.y, view.zoom].map((value) => +value.toFixed(2)).join("_") : "";

// The address follows once the movement has settled: browsers limit how often it may change.
function moveView(x, y, zoom) {
  setView(x, y, zoom);
  clearTimeout(settling);
  settling = setTimeout(() => viewText() !== (state.view ?? "") && go({ view: viewText() }, "view"), SETTLE_MS);
}

// The place `about` stays where it is on the screen.
function zoomBy(factor, about) {
  const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM), shrink = view.zoom / zoom;
  moveView(about.x + (view.x - about.x) * shrink, about.y + (view.y - about.y) * shrink, zoom);
}

const isInView = ({ place: [x, y] }) => Math.max(Math.abs(x - view.x), Math.abs(y - view.y)) <= view.side / 2;

function hold(point) {
  if (point && !isInView(point)) setView(...point.place, view.zoom);
  go({ task: point?.id ?? "", view: viewText() });
}

function taskButton(point) {
  const onclick = () => {
    hold(point);
    byId("shown").focus({ preventScroll: true }); // this button is gone
  };
  return element("button", { onclick, className: hasGrids(point) ? "" : "bare" }, point.id);
}

function describe(point) {
  const near = point?.near.map((row) => points[row]) ?? [];
  byId("marks").replaceChildren(...near.map((other) => circle(other, "near")), ...point ? [circle(point, "chosen")] : []);
  if (!point) return byId("shown").replaceChildren(note("Point at a task to see it, and click to hold it."));
  const pictured = point.nearPictured.map((row) => points[row]);
  const release = point === held && element("button", { id: "release", onclick: () => (hold(), map.focus()) }, "Let go");
  byId("shown").replaceChildren(...[
    row(element("h2", {}, point.id), release),
    hasGrids(point) ? demosRow(point.demos) : note("Its grids were not among the tasks given."),
    element("p", { id: "near" }, "Nearest embeddings: ", ...near.map(taskButton)),
    pictured.length && element("p", { id: "near-pictured" }, "Nearest with grids: ", ...pictured.map(taskButton)),
  ].filter(Boolean));
}

const matches = () => state.search.trim() ? points.filter((point) => isDrawn(point) && isSought(point)) : [];

function show() {
  held = points.find((point) => isNamed(point, state.task));
  noteUnknownTask(held);
  const numbers = (state.view ?? "").split("_").map(Number);
  setView(...numbers.length === 3 && numbers.every(Number.isFinite) ? numbers : [50, 50, 1]);
  byId("bare").classList.toggle("left-out", onlyPictured());

  const found = matches(), more = found.length > LISTED_MATCHES ? `; the first ${LISTED_MATCHES}` : "";
  byId("found").replaceChildren(...found.map((point) => circle(point, "found")));
  byId("matches").replaceChildren(
    state.search.trim() && `${counted(found.length, "task")} found${more}${found.length ? ": " : "."}`,
    ...found.slice(0, LISTED_MATCHES).map(taskButton));
  describe(held);
}

const placeOf = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM().inverse());

function pointedAt(event) {
  const { x, y } = placeOf(event);
  let nearest, least = REACH / map.getScreenCTM().a;
  for (const point of points) {
    const distance = Math.hypot(point.place[0] - x, point.place[1] - y);
    if (distance < least && isDrawn(point)) [nearest, least] = [point, distance];
  }
  return nearest;
}

let press, previewed;
map.addEventListener("pointerdown", (event) => {
  press = { event, place: placeOf(event), dragged: false };
  map.setPointerCapture(event.pointerId);
});
map.addEventListener("pointermove", (event) => {
  if (press && event.buttons) {
    press.dragged ||= Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY) > DRAG;
    const { x, y } = placeOf(event);
    if (press.dragged) moveView(view.x + press.place.x - x, view.y + press.place.y - y, view.zoom);
    return;
  }
  const point = pointedAt(event);
  byId("pointed").textContent = point?.id ?? "";
  if (point && !held && point !== previewed) describe(point);
  previewed = point;
});
map.addEventListener("click", (event) => {
  const point = pointedAt(event);
  if (!press?.dragged && point !== held) hold(point);
  press = undefined;
});
map.addEventListener("wheel", (event) => {
  if (event.deltaY > 0 && view.zoom === 1) return; // the page scrolls on
  event.preventDefault();
  zoomBy(2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)), placeOf(event));
}, { passive: false });

const focusOfZoom = () => held && isInView(held) ? { x: held.place[0], y: held.place[1] } : view;
for (const [id, factor] of [["zoom-in", 2], ["zoom-out", 1 / 2], ["zoom-all", 1 / MOST_ZOOM]]) {
  byId(id).addEventListener("click", () => {
    zoomBy(factor, focusOfZoom());
    go({ view: viewText() }, "view");
  });
}
map.addEventListener("keydown", (event) => {
  const button = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out" }[event.key], arrow = ARROWS[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !(button || arrow)) return;
  event.preventDefault();
  if (button) byId(button).click();
  else moveView(view.x + arrow[1] * view.side / 8, view.y + arrow[0] * view.side / 8, view.zoom);
});
addEventListener("keydown", ({ key, target }) => key === "Escape" && held && target.type !== "search" && hold());
byId("search").addEventListener("keydown", ({ key }) => {
  const found = key === "Enter" ? matches() : [];
  if (found.length) hold(found.find((point) => isNamed(point, state.search.trim())) ?? found[0]);
});

for (const point of points) byId(hasGrids(point) ? "dots" : "bare").append(circle(point, ""));
followAddress(show, () => ({ view: viewText() }));
