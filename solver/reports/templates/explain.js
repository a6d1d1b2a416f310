const MAP_BOX = 210;
const pickers = []; // each shows the cell that the address names for it
const placeName = (place) => `${place < 2 ? "Attempt" : "Place"} ${place + 1}`;

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// `levels` has, for each layer, a row for each cell and then one for their mean, with a byte for each key.
async function attentionViews(input, { layers, keys, peaks, levels: packed }, stateName) {
  const levels = await inflate(packed), height = input.length, width = input[0].length, cells = height * width;
  const keyOf = new Map(keys.map((cell, index) => [cell, index]));
  let chosen;

  const mapsFrom = (query) => layers.map((name, layer) => {
    const first = (layer * (cells + 1) + query) * keys.length;
    const shade = (pen, r, c, side) => {
      const level = keyOf.has(r * width + c) ? levels[first + keyOf.get(r * width + c)] / 255 : 0;
      pen.fillStyle = "#000a";
      pen.fillRect(0, 0, side, side);
      pen.fillStyle = `rgb(255 250 200 / ${level})`;
      pen.fillRect(0, 0, side, side);
    };
    return captioned(gridCanvas(input, name, shade), `${name}, up to ${(100 * peaks[layer][query]).toFixed(1)}%`);
  });

  const mark = (pen, r, c, side) => r * width + c === chosen && outline(pen, side);
  const picker = gridCanvas(input, "Choose a cell with the arrow keys", mark, MAP_BOX);
  Object.assign(picker, { tabIndex: 0, role: "application" });
  const where = element("span", { role: "status" }), fromCell = row();
  fromCell.classList.add("from-cell");

  function choose(r, c) {
    [r, c] = [clamp(r, 0, height - 1), clamp(c, 0, width - 1)];
    if (chosen === r * width + c) return;
    chosen = r * width + c;
    where.textContent = `Row ${r + 1}, column ${c + 1}`;
    picker.paint();
    fromCell.replaceChildren(...mapsFrom(chosen));
  }
  const keep = () => go({ [stateName]: `${Math.floor(chosen / width) + 1}_${chosen % width + 1}` }, stateName);
  pickers.push(() => {
    const [, r, c] = state[stateName]?.match(/^(\d+)_(\d+)$/) ?? [];
    choose(r ? r - 1 : Math.floor(height / 2), c ? c - 1 : Math.floor(width / 2));
  });
  picker.addEventListener("click", ({ offsetX, offsetY }) => {
    choose(Math.floor(offsetY / picker.clientHeight * height), Math.floor(offsetX / picker.clientWidth * width));
    keep();
  });
  picker.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    choose(Math.floor(chosen / width) + ARROWS[event.key][0], chosen % width + ARROWS[event.key][1]);
  });
  picker.addEventListener("keyup", ({ key }) => key in ARROWS && keep());

  return [
    note("Click a cell, or use the arrow keys. The brighter a cell in a map, the more attention it gets; heads are averaged."),
    captioned(picker, where),
    fromCell,
    element("h4", {}, "Mean over all cells"),
    row(...mapsFrom(cells)),
  ];
}

// A program's steps in words, and the grid after each of them, on the first demo and on the test input.
function programViews({ fits, bits, steps, demo_steps: demoSteps }, { input, answer, candidates }) {
  const place = candidates.findIndex(([grid]) => sameGrid(grid, steps.length ? steps.at(-1)[1] : input));
  const title = `${place < 0 ? "A program" : `The program of ${placeName(place).toLowerCase()}`} (${Math.round(bits)} bits)`;
  const after = (taken, goal) =>
    taken.map(([, grid], step) => guessFigure(grid, `After step ${step + 1}`, step === taken.length - 1 && goal));
  const [demoInput, demoOutput] = data.demos[0], block = programBlock(title, fits, steps.map(([words]) => words));
  block.append(
    row(gridFigure(demoInput, "Demo 1"), ...after(demoSteps, demoOutput)),
    row(gridFigure(input, "Test input"), ...after(steps, answer)));
  return block;
}

async function testSection(test, index) {
  const { input, answer, rank, candidates, programs, runs, attention } = test;
  const section = element("section", {}, element("h2", {}, `Test ${index + 1}`));
  const place = rank ? `it came in place ${rank}` : "it had no vote";
  const verdict = answer && `${answerCaption(answer, candidates.slice(0, 2).map(([grid]) => grid))}; ${place}`;
  section.append(row(gridFigure(input, "Input"), answer && gridFigure(answer, verdict, candidates[0]?.[0])));

  const guesses = candidates.map(([grid, share, origins, confidence], place) =>
    withOrigins(guessFigure(grid, `${placeName(place)}, ${standing(share, confidence)}`, answer), origins));
  const votes = guesses.length ? row(...guesses) : note("No method gave a valid grid.");
  section.append(element("h3", {}, "Candidates"), element("div", { className: "candidates" }, votes));

  if (programs.length) {
    section.append(
      element("h3", {}, "Programs"),
      note("The bits are the length of a program's description: the fewer, the more it is trusted."),
      ...programs.map((program) => programViews(program, test)));
  }

  if (runs.length) {
    section.append(element("h3", {}, "The prediction as training proceeds"), note("From one view, the same each time."));
  }
  for (const { name, previews } of runs) {
    const figures = previews.map(([steps, grid]) => guessFigure(grid, `Step ${steps}`, answer));
    section.append(element("div", { className: "previews" }, runs.length > 1 && element("h4", {}, name), row(...figures)));
  }

  for (const [model, { name, maps }] of attention.entries()) {
    const views = maps
      ? await attentionViews(input, maps, `cell${index + 1}.${model + 1}`)
      : [note("This model has no attention between cells to show.")];
    section.append(element("h3", {}, `Attention after training: ${name}`), ...views);
  }
  return section;
}

byId("demos").append(demosRow(data.demos));
byId("tests").append(...await Promise.all(data.tests.map(testSection)));
followAddress(() => pickers.forEach((follow) => follow()));
