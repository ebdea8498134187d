// The page works without this: boxes are links, and plots are <details>.
const cards = [...document.querySelectorAll(".card")];
const boxesOf = (card) => [...document.querySelectorAll(`a.box[href="#${card.id}"]`)];
let current = null;

function select(card) {
  for (const box of document.querySelectorAll("a.box.current")) box.classList.remove("current");
  current = card;
  for (const box of boxesOf(card)) box.classList.add("current");
}

// Scrolls the graph alone, where scrollIntoView would move the page too.
function reveal(box) {
  const canvas = box.closest(".canvas");
  const inner = box.getBoundingClientRect();
  const outer = canvas.getBoundingClientRect();
  // A picture that is still far down the page will come into view whole.
  const bottom = outer.top < innerHeight / 2 ? Math.min(outer.bottom, innerHeight) : outer.bottom;
  if (inner.top < outer.top || inner.bottom > bottom) {
    canvas.scrollTop += inner.top - (outer.top + bottom) / 2;
  }
  if (inner.left < outer.left || inner.right > outer.right) {
    canvas.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  }
}

// The next or previous card. If the current card is out of view, start from what is in view.
function neighbour(by) {
  const place = current?.getBoundingClientRect();
  if (place && place.bottom > 0 && place.top < innerHeight) return cards[cards.indexOf(current) + by];
  const top = (card) => card.getBoundingClientRect().top;
  return by > 0 ? cards.find((card) => top(card) > 0) : cards.findLast((card) => top(card) < 0);
}

function step(by) {
  const card = neighbour(by);
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "start" });
  if (card) boxesOf(card).slice(0, 1).forEach(reveal);
}

document.addEventListener("focusin", (event) => {
  const card = event.target.closest(".card");
  if (card && card !== current) select(card);
});

// A link to a sample opens its card.
for (const link of document.querySelectorAll(".numbers a")) {
  link.addEventListener("click", () => (document.querySelector(`${link.hash} details`).open = true));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j") step(1);
  if (event.key === "k") step(-1);
  if (event.key === "g" && current) boxesOf(current)[0]?.focus();
});

for (const canvas of document.querySelectorAll(".canvas")) {
  // A wide graph shrinks to fit, but not until it cannot be read.
  const drawing = canvas.firstElementChild;
  const width = drawing.width.baseVal.value;
  drawing.style.cssText = `width:clamp(${0.7 * width}px,100%,${width}px);height:auto`;
  canvas.parentElement.style.width = `min(100%,${width + 20}px)`;
  const first = canvas.querySelector("a.box:not(.plain,.renamed,.subgraph)") ?? canvas.querySelector(".box");
  if (first) reveal(first);
  canvas.addEventListener("scroll", () => sayWhatIsCut(canvas));
  new ResizeObserver(() => sayWhatIsCut(canvas)).observe(canvas);
  sayWhatIsCut(canvas);
}

// Phones hide scroll bars, so a picture that is cut would look complete.
function sayWhatIsCut(canvas) {
  // Only boxes and arrows count, not the blank margin around them.
  const drawn = canvas.querySelector("svg > g").getBoundingClientRect();
  const { left, top } = canvas.getBoundingClientRect();
  const hiddenPixels = {
    "←": left - drawn.left,
    "↑": top - drawn.top,
    "↓": drawn.bottom - (top + canvas.clientHeight),
    "→": drawn.right - (left + canvas.clientWidth),
  };
  const arrows = Object.keys(hiddenPixels).filter((arrow) => hiddenPixels[arrow] > 3);
  const hint = canvas.nextElementSibling;
  hint.firstElementChild.textContent = `scroll for more ${arrows.join(" ")}`;
  hint.hidden = !drawn.width || !arrows.length;
}

// A code is 0 for zero, 65535 for not finite, or 1 + 1024ths of a halving below the greatest.
function cellValue(map, cell) {
  const bytes = atob(map.dataset.codes);
  const code = bytes.charCodeAt(2 * cell) + 256 * bytes.charCodeAt(2 * cell + 1);
  const size = Number((map.dataset.greatest * 2 ** ((1 - code) / 1024)).toPrecision(3));
  return { 0: "0", 65534: `under ${size}`, 65535: "not finite" }[code] ?? size;
}

// The tensor's index along `axes`, which are flattened into one side of the map.
// Where a cell holds several values, an axis has a range, and the axes after it have ":".
function cellIndex(cell, cells, axes) {
  let stride = axes.reduce((product, length) => product * length, 1);
  const first = Math.ceil((cell * stride) / cells);
  const last = Math.ceil(((cell + 1) * stride) / cells) - 1;
  const index = [];
  let hasRange = false;
  for (const length of axes) {
    stride /= length;
    const [from, to] = [first, last].map((place) => Math.floor(place / stride) % length);
    if (hasRange) index.push(":");
    else index.push(from === to ? from : `${from}–${to}`);
    hasRange ||= from !== to;
  }
  return index;
}

// x and y are shares of the map's width and height.
function readCell(map, x, y) {
  const { naturalWidth: width, naturalHeight: height } = map.firstElementChild;
  const cellAt = (share, cells) => Math.max(0, Math.min(cells - 1, Math.floor(share * cells)));
  const [column, row] = [cellAt(x, width), cellAt(y, height)];
  const across = map.dataset.shape.split(",").map(Number);
  const down = across.length > 1 ? [across.shift()] : [];
  const index = [...cellIndex(row, height, down), ...cellIndex(column, width, across)];
  return `[${index.join(", ")}] ${map.dataset.quantity} ${cellValue(map, row * width + column)}`;
}

// Firefox follows a link into a picture only as far as the picture's top.
for (const link of document.querySelectorAll(".back")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const box = document.querySelector(link.hash);
    select(link.closest(".card"));
    box.focus({ preventScroll: true });
    box.closest(".graph").scrollIntoView({ block: "nearest" });
    reveal(box);
  });
}

const pointer = document.body.appendChild(document.createElement("output"));
Object.assign(pointer, { id: "pointer", hidden: true });
for (const kind of ["pointermove", "pointerdown", "scroll"]) {
  document.addEventListener(kind, ({ target, clientX, clientY }) => {
    const map = target.closest?.(".map");
    pointer.hidden = !map;
    if (!map) return;
    const { left, top, width, height } = map.getBoundingClientRect();
    pointer.textContent = readCell(map, (clientX - left) / width, (clientY - top) / height);
    pointer.style.left = `${Math.min(clientX + 12, innerWidth - pointer.offsetWidth - 20)}px`;
    pointer.style.top = `${clientY - 32}px`;
  });
}

const root = document.documentElement;

function setUpThemeSwitch() {
  const button = document.getElementById("theme");
  // A browser may forbid storage. The switch then works until the page is closed.
  try {
    if (localStorage.nirTheme) root.dataset.theme = localStorage.nirTheme;
  } catch {}
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  button.ariaPressed = root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark;
  button.addEventListener("click", () => {
    const isDark = button.ariaPressed !== "true";
    button.ariaPressed = isDark;
    root.dataset.theme = isDark ? "dark" : "light";
    try {
      localStorage.nirTheme = root.dataset.theme;
    } catch {}
  });
  button.hidden = document.querySelector(".keys").hidden = false;
}

// In a notebook the page is in a frame. It changes nothing outside but that frame's height.
function fitIntoNotebook(frame) {
  function fit() {
    frame.style.height = `${Math.ceil(document.body.getBoundingClientRect().height)}px`;
  }
  // Light text around the frame means that the notebook has a dark theme.
  function followTheme() {
    const [red, green, blue] = getComputedStyle(frame).color.match(/[\d.]+/g)?.map(Number) ?? [];
    root.dataset.theme = red + green + blue > 384 ? "dark" : "light";
  }
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.body);
  // No event tells a frame that the notebook's theme has changed.
  setInterval(followTheme, 1000);
  followTheme();
  // A plain link would add to the notebook's history, and scroll it.
  for (const link of document.querySelectorAll('a[href^="#"]:not(.back)')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const card = document.querySelector(link.getAttribute("href"));
      card.focus({ preventScroll: true });
      scrollBy(0, card.getBoundingClientRect().top - 16);
    });
  }
}

if (!root.classList.contains("notebook")) setUpThemeSwitch();
else if (frameElement) fitIntoNotebook(frameElement);
