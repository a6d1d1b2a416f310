const dots = data.points.map(({ place }, index) => {
  const dot = document.createElementNS(byId("map").namespaceURI, "circle");
  for (const [name, value] of [["cx", 100 * place[0]], ["cy", 100 * place[1]], ["r", 0.8]]) dot.setAttribute(name, value);
  dot.addEventListener("pointerenter", () => show(index));
  return dot;
});

function show(index) {
  const { id, demos, near } = data.points[index];
  dots.forEach((dot, other) => dot.setAttribute("class", other === index ? "chosen" : near.includes(other) ? "near" : ""));
  byId("task").selectedIndex = index;
  const buttons = near.map((other) => element("button", {
    onclick() {
      show(other);
      byId("task").focus({ preventScroll: true }); // this button is gone
    },
  }, data.points[other].id));
  byId("shown").replaceChildren(
    element("h2", {}, id), demosRow(demos), element("p", {}, "Nearest embeddings, in orange: ", ...buttons));
}

byId("map").append(...dots);
byId("task").append(...data.points.map(({ id }) => element("option", {}, id)));
byId("task").addEventListener("input", () => show(byId("task").selectedIndex));
show(0);
