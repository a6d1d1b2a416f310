// The address holds a page's whole state, as `#TASK?name=value&...`, and the page shows nothing that it does not hold.
// A control of the class "state" is kept there under its id. A default is the empty string, and is left out.
const controls = [...document.querySelectorAll(".state")];
let state = {}, showState;

function valueOf(control) {
  if (control.type === "checkbox") return control.checked ? "on" : "";
  return control.selectedIndex === 0 ? "" : control.value;
}

function setControl(control, value) {
  if (control.type === "checkbox") control.checked = value === "on";
  else if (control.options) control.selectedIndex = Math.max([...control.options].findIndex((one) => one.value === value), 0);
  else if (control.value !== value) control.value = value;
}

function readAddress() {
  const [, task, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  // Unlike decodeURIComponent, this takes a stray percent sign.
  const decoded = new URLSearchParams(`task=${task.replace(/[+&]/g, encodeURIComponent)}`).get("task");
  return { ...Object.fromEntries(new URLSearchParams(query)), task: decoded };
}

function addressWith(changes) {
  const { task, ...others } = { ...state, ...changes };
  const query = String(new URLSearchParams(Object.entries(others).filter(([, value]) => value).sort()));
  // In a notebook's frame, a bare fragment would be resolved against the notebook's own address.
  return `${location.href.split("#")[0]}#${encodeURIComponent(task.toWellFormed())}${query && `?${query}`}`;
}

// `arrived` says that a link, a reload or Back led here, and no control.
function apply(arrived) {
  state = readAddress();
  for (const control of controls) {
    setControl(control, state[control.id] ?? "");
    state[control.id] = valueOf(control);
  }
  showState(arrived);
  repaintGrids();
}

// Changes in a row with the same `gesture`, such as the letters of a word, make one step for Back.
function go(changes, gesture) {
  const continued = gesture && gesture === history.state?.gesture;
  history[continued ? "replaceState" : "pushState"]({ gesture }, "", addressWith(changes));
  apply(false);
}

// For a state that contradicts itself.
function correctAddress(changes) {
  history.replaceState(null, "", addressWith(changes));
  apply(true);
}

// `alsoChanges(control)` gives what else changes along with a control.
function followAddress(show, alsoChanges = () => ({})) {
  showState = show;
  for (const control of controls) {
    control.autocomplete = "off"; // or the browser would restore values of its own
    control.addEventListener("input", () =>
      go({ ...alsoChanges(control), [control.id]: valueOf(control) }, control.type === "search" ? control.id : undefined));
  }
  addEventListener("popstate", () => apply(true));
  apply(true);
}

const isNamed = (task, id) => task.id.toWellFormed() === id;
const isSought = (task) => task.id.toLowerCase().includes(state.search.trim().toLowerCase());

function noteUnknownTask(known) {
  byId("unknown").textContent = state.task && !known ? `This page has no task ${state.task}.` : "";
}
