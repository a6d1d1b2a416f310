const NO_FIT = 10_000; // more wrong cells than any grid has
const total = (task, measure) => task.questions.reduce((sum, question) => sum + measure(question), 0);
const SORT_KEYS = {
  given: () => 0,
  id: (task) => task.id,
  wrong: (task) => total(task, (question) => question.wrong ?? NO_FIT),
  share: (task) => -total(task, (question) => question.shares[0] ?? 0) / task.questions.length,
  seconds: (task) => -(task.work?.seconds ?? 0),
};

const differing = (grid, other) => [...String(grid)].filter((cell, index) => cell !== String(other)[index]).length;

function questionRow({ input, attempts, shares, answer, wrong, rank, outcome }, index) {
  const guesses = attempts.map((grid, place) => {
    const votes = place in shares ? `, ${percent(shares[place])} of votes` : "";
    return guessFigure(grid, `Attempt ${place + 1}${votes}`, answer);
  });
  let truth;
  if (answer) {
    const nearest = attempts.findIndex((grid) => grid && sameSize(grid, answer) && differing(grid, answer) === wrong);
    const notes = [
      "Answer",
      wrong > 0 && `attempt ${nearest + 1} misses ${counted(wrong, "outlined cell")}`,
      outcome === "outvoted" && `it came in place ${rank}`,
    ];
    truth = gridFigure(answer, notes.filter(Boolean).join("; "), attempts[nearest]);
  }
  return row(gridFigure(input, `Test ${index + 1}`), ...guesses, truth);
}

// Grids are drawn only when their task comes near the screen.
const approaching = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting) fill(target);
}, { rootMargin: "800px" });

function fill(card) {
  if (!card.classList.contains("waiting")) return;
  card.classList.remove("waiting");
  card.append(demosRow(card.task.demos), ...card.task.questions.map(questionRow));
}

const fragment = (task) => `#${encodeURIComponent(task.id.toWellFormed())}`;

const cards = data.tasks.map((task) => {
  const badge = element("span", { className: "badge" }, task.outcome);
  badge.dataset.outcome = task.outcome;
  const work = task.work && (task.work.error || `${task.work.seconds} s, ${counted(task.work.steps, "step")}`);
  // In a notebook's frame, a bare fragment would be resolved against the notebook's own address.
  const link = element("a", { href: location.href.split("#")[0] + fragment(task) }, task.id);
  const heading = element("h2", {}, link, badge, work && element("span", { className: "quiet" }, work));
  const card = element("article", { className: "waiting", task }, heading);
  approaching.observe(card);
  return card;
});

function arrange() {
  const outcome = byId("outcome").value, sought = byId("search").value.trim().toLowerCase();
  const key = SORT_KEYS[byId("sort").value];
  const shown = cards
    .filter(({ task }) => (!outcome || task.outcome === outcome) && task.id.toLowerCase().includes(sought))
    .sort((one, other) => (key(one.task) > key(other.task)) - (key(one.task) < key(other.task)));
  byId("tasks").replaceChildren(...shown);
  byId("count").textContent = `${shown.length} of ${counted(cards.length, "task")}`;
}

function followLink() {
  const card = cards.find(({ task }) => fragment(task) === location.hash);
  if (!card) return;
  if (!card.isConnected) {
    byId("outcome").value = byId("search").value = "";
    arrange();
  }
  // The tasks just above are drawn first, so that they do not push this one away as they grow.
  const shown = [...byId("tasks").children], place = shown.indexOf(card);
  shown.slice(Math.max(place - 4, 0), place + 1).forEach(fill);
  card.querySelector("a").focus({ preventScroll: true });
  card.scrollIntoView();
}

for (const id of ["outcome", "search", "sort"]) byId(id).addEventListener("input", arrange);
addEventListener("hashchange", followLink);
arrange();
followLink();
