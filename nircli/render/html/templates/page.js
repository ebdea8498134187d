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

// From the current card while it is in view, and else from where the reader has scrolled to.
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
  const { scrollLeft: left, scrollTop: top } = canvas;
  const right = canvas.scrollWidth - canvas.clientWidth - left;
  const bottom = canvas.scrollHeight - canvas.clientHeight - top;
  const arrows = ["←", "↑", "↓", "→"].filter((_, side) => [left, top, bottom, right][side] > 2);
  canvas.nextElementSibling.textContent = `scroll for more ${arrows.join(" ")}`;
  canvas.nextElementSibling.hidden = !arrows.length;
}

// A code is 0 for zero, 65535 for not finite, or 1 + 1024ths of a halving below the greatest.
function readCell(map, x, y) {
  const { naturalWidth: width, naturalHeight: height } = map.firstElementChild;
  const cell = (share, cells) => Math.max(0, Math.min(cells - 1, Math.floor(share * cells)));
  const [column, row] = [cell(x, width), cell(y, height)];
  const bytes = atob(map.dataset.codes);
  const at = 2 * (row * width + column);
  const code = bytes.charCodeAt(at) + 256 * bytes.charCodeAt(at + 1);
  const size = Number((map.dataset.greatest * 2 ** ((1 - code) / 1024)).toPrecision(3));
  const value = { 0: "0", 65534: `under ${size}`, 65535: "not finite" }[code] ?? size;
  const span = (index, cells, length) => {
    const [first, next] = [index, index + 1].map((edge) => Math.ceil((edge * length) / cells));
    return next - first > 1 ? `${first}–${next - 1}` : first;
  };
  const rows = map.dataset.rows > 1 ? `${span(row, height, map.dataset.rows)}, ` : "";
  return `[${rows}${span(column, width, map.dataset.columns)}] ${map.dataset.quantity} ${value}`;
}

// Left to itself, Firefox follows a link into a picture only as far as the picture's top.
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

const theme = document.getElementById("theme");
theme.ariaPressed = matchMedia("(prefers-color-scheme: dark)").matches;
theme.addEventListener("click", () => {
  const isDark = theme.ariaPressed !== "true";
  theme.ariaPressed = isDark;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
});
theme.hidden = document.querySelector(".keys").hidden = false;
