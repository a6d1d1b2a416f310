// What every page shares. A grid is a list of rows, each a string of digits. Text enters the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const LIGHT_COLOURS = "34578";
const BOX = 150, LARGEST_CELL = 24, DIGIT_CELL = 13, LONGEST_CANVAS = 2000; // pixels
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }; // rows and columns

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const row = (...children) => element("div", { className: "row" }, ...children);
const note = (text) => element("p", { className: "quiet" }, text);
const joined = (...parts) => parts.filter(Boolean).join(", ");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = (share) => share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sizeOf = (grid) => `${grid.length}\u00a0×\u00a0${grid[0].length}`;
const sameSize = (one, other) => one.length === other.length && one[0].length === other[0].length;
const sameGrid = (one, other) => String(one) === String(other);

// `decorate(pen, row, column, side)` draws over each cell, with the origin in the cell's corner.
function gridCanvas(grid, label, decorate = () => {}, box = BOX) {
  const height = grid.length, width = grid[0].length;
  const canvas = element("canvas", { role: "img", ariaLabel: `${label}, ${height} rows of ${width}` });
  canvas.paint = () => {
    const digits = canvas.digits = byId("digits").checked, density = Math.ceil(devicePixelRatio);
    const fitting = Math.min(Math.floor(box / Math.max(height, width)), LARGEST_CELL);
    const most = Math.ceil(LONGEST_CANVAS / Math.max(height, width)); // an answer may be of any size
    const side = Math.min(Math.max(fitting, digits ? DIGIT_CELL : 7), most), gap = side > 3;
    Object.assign(canvas, { width: width * side * density, height: height * side * density });
    canvas.style.width = `${width * side}px`;
    const pen = canvas.getContext("2d");
    Object.assign(pen, { font: `${0.75 * side}px sans-serif`, textAlign: "center", textBaseline: "middle" });
    pen.fillStyle = "#444";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    grid.forEach((line, r) => [...line].forEach((colour, c) => {
      pen.setTransform(density, 0, 0, density, c * side * density, r * side * density);
      pen.fillStyle = data.palette[colour];
      pen.fillRect(0, 0, side - (gap && c < width - 1), side - (gap && r < height - 1));
      pen.fillStyle = LIGHT_COLOURS.includes(colour) ? "#000" : "#fff";
      if (digits) pen.fillText(colour, side / 2, side / 2);
      decorate(pen, r, c, side);
    }));
  };
  canvas.paint();
  return canvas;
}

// White within black, so that it shows on every colour.
function outline(pen, side) {
  for (const [colour, inset] of [["#000", 0.5], ["#fff", 1.5]]) {
    pen.strokeStyle = colour;
    pen.strokeRect(inset, inset, side - 2 * inset, side - 2 * inset);
  }
}

const captioned = (content, caption) => element("figure", {}, content, element("figcaption", {}, caption));

// Outlines the cells that differ from `against`.
function gridFigure(grid, caption, against) {
  if (!grid) return captioned("No grid", caption);
  const comparable = against && sameSize(grid, against);
  const mark = (pen, r, c, side) => comparable && grid[r][c] !== against[r][c] && outline(pen, side);
  return captioned(gridCanvas(grid, caption, mark), caption);
}

// A grid that the solver gave: framed if it is the answer, and with its size if that is wrong.
function guessFigure(grid, caption, answer, withSize = true) {
  const judged = grid && answer, right = Boolean(judged && sameGrid(grid, answer));
  const size = judged && withSize && !sameSize(grid, answer) && sizeOf(grid);
  const figure = gridFigure(grid, joined(caption, size, right && "right"));
  figure.classList.toggle("right", right);
  return figure;
}

const answerCaption = (answer, guesses) =>
  joined("Answer", guesses.some((grid) => grid && !sameSize(grid, answer)) && sizeOf(answer));

function demosRow(demos) {
  return row(...demos.map(([input, output], index) =>
    element("div", { className: "pair" }, gridFigure(input, `Demo ${index + 1}`), gridFigure(output, "Its output"))));
}

function repaintGrids() {
  const digits = byId("digits").checked;
  for (const canvas of document.querySelectorAll("canvas")) if (canvas.digits !== digits) canvas.paint();
}
