// Where a candidate came from. An origin is what one method has to say for it.
const SOURCES = { network: "the network", search: "the search", demo: "a demo with this input" };
const sourceOf = ({ method }) => SOURCES[method] ?? method;

// A record from an earlier version has no confidence.
const standing = (share, confidence) => confidence === null ? `${percent(share)} of votes`
  : `${confidence < 0.995 ? percent(confidence) : "over 99%"} likely`;

function withOrigins(figure, origins) {
  if (!origins.length) return figure;
  const parts = origins.map((origin) => {
    const { method, weight, bits } = origin;
    const basis = { network: `${percent(weight)} of its votes`, search: `${Math.round(bits)} bits` }[method];
    return basis ? `${sourceOf(origin)} (${basis})` : sourceOf(origin);
  });
  figure.append(element("p", { className: "origin" }, `From ${parts.join(" and ")}`));
  return figure;
}

function programBlock(title, fits, steps) {
  const list = (steps.length ? steps : ["Leave the grid as it is."]).map((words) => element("li", {}, words));
  return element("div", { className: "program" },
    element("p", {}, element("b", {}, title), fits ? ", which fits every demo:" : ", which does not fit every demo:"),
    element("ol", {}, ...list));
}

// Of a candidate that the search gave.
function programOf(name, origins) {
  const found = origins.find(({ method }) => method === "search");
  return found && programBlock(`The program of ${name}`, found.fits, found.program);
}
