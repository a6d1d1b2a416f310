const NO_FIT = 1e9; // more wrong cells than any grid has
const total = (task, measure) => task.questions.reduce((sum, question) => sum + measure(question), 0);
const SORT_KEYS = {
  given: () => 0,
  id: (task) => task.id,
  wrong: (task) => total(task, (question) => question.wrong ?? NO_FIT),
  share: (task) => -total(task, ({ attempts: [first] }) => first.confidence ?? first.share ?? 0) / task.questions.length,
  seconds: (task) => -task.seconds,
};

function attemptFigure({ grid, share, confidence, filler, origins }, place, answer) {
  const caption = joined(`Attempt ${place + 1}`, share !== null && standing(share, confidence), filler && "a filler");
  const figure = guessFigure(grid, caption, answer, !filler);
  figure.classList.toggle("filler", filler);
  return withOrigins(figure, origins);
}

function questionParts({ input, attempts, answer, wrong, nearest, rank, outcome }, index) {
  const notes = answer && [
    answerCaption(answer, attempts.filter(({ filler }) => !filler).map(({ grid }) => grid)),
    wrong > 0 && `attempt ${nearest + 1} misses ${counted(wrong, "outlined cell")}`,
    outcome === "outvoted" && `it came in place ${rank}`,
  ];
  const grids = row(
    gridFigure(input, `Test ${index + 1}`),
    ...attempts.map((attempt, place) => attemptFigure(attempt, place, answer)),
    answer && gridFigure(answer, notes.filter(Boolean).join("; "), attempts[nearest]?.grid),
  );
  return [grids, ...attempts.map(({ origins }, place) => programOf(`attempt ${place + 1}`, origins)).filter(Boolean)];
}

// Grids are drawn only when their task comes near the screen, or is printed.
const approaching = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting) fill(target);
}, { rootMargin: "800px" });

function fill(card) {
  if (!card.classList.contains("waiting")) return;
  card.classList.remove("waiting");
  card.append(demosRow(card.task.demos), ...card.task.questions.flatMap(questionParts));
}

const cards = data.tasks.map((task) => {
  const badge = element("span", { className: "badge" }, task.outcome);
  badge.dataset.outcome = task.outcome;
  const link = element("a", {}, task.id);
  const heading = element("h2", {}, link, badge, task.work && element("span", { className: "quiet" }, task.work));
  const card = element("article", { className: "waiting", task, link }, heading);
  approaching.observe(card);
  return card;
});

const passes = (task) =>
  isSought(task) && (state.outcome === "missed" ? task.missed : ["", task.outcome].includes(state.outcome));
let listed = [];

function show(arrived) {
  const linked = cards.find(({ task }) => isNamed(task, state.task));
  if (linked && !passes(linked.task)) return correctAddress({ outcome: "", search: "" });
  noteUnknownTask(linked);

  const key = SORT_KEYS[byId("sort").value];
  const shown = cards
    .filter(({ task }) => passes(task))
    .sort((one, other) => (key(one.task) > key(other.task)) - (key(one.task) < key(other.task)));
  if (shown.length !== listed.length || shown.some((card, place) => card !== listed[place])) {
    byId("tasks").replaceChildren(...shown);
  }
  listed = shown;
  for (const card of listed) {
    card.link.href = addressWith({ task: card.task.id });
    card.classList.toggle("linked", card === linked);
  }
  byId("count").textContent = `${listed.length} of ${counted(cards.length, "task")}`;

  // A remembered scroll position would point at another task, as those above it are not drawn yet.
  history.scrollRestoration = linked ? "manual" : "auto";
  if (linked && arrived) reveal(linked);
  else if (state.task && arrived) byId("unknown").scrollIntoView({ block: "nearest" });
}

function reveal(card) {
  // The tasks around it are drawn first, so that they do not push it away as they change size.
  const place = listed.indexOf(card);
  listed.slice(Math.max(place - 6, 0), place + 4).forEach(fill);
  repaintGrids();
  card.link.focus({ preventScroll: true });
  card.scrollIntoView();
}

addEventListener("beforeprint", () => listed.forEach(fill));
followAddress(show, (control) => control.id === "digits" ? {} : { task: "" });
