"use strict";
const data = JSON.parse(document.getElementById("slices").textContent);
const viewer = document.getElementById("viewer");
const slider = document.getElementById("slice");
const showOutline = document.getElementById("outline");
const label = viewer.querySelector("output");
const canvas = viewer.querySelector("canvas");
const context = canvas.getContext("2d");
const WHEEL_STEP_PX = 30;

const pictures = data.slices.map((slice, index) => {
  const picture = new Image();
  picture.onload = () => index === slider.valueAsNumber && draw();
  picture.src = slice.picture;
  return picture;
});

// The mask's 0.5 level by marching squares, in the pixels of the plane.
function outline(runs) {
  const [left, top, right, bottom] = data.box;
  const width = right - left;
  const inside = new Uint8Array(width * (bottom - top));
  let at = 0;
  runs.forEach((length, turn) => inside.fill(turn % 2, at, (at += length)));
  const path = new Path2D();
  for (let y = top + 1; y < bottom; y++) {
    for (let x = left + 1; x < right; x++) {
      const i = (y - top) * width + x - left;
      const a = inside[i - width - 1], b = inside[i - width], c = inside[i], d = inside[i - 1];
      const ends = [];
      if (a !== b) ends.push([x, y - 0.5]);
      if (b !== c) ends.push([x + 0.5, y]);
      if (c !== d) ends.push([x, y + 0.5]);
      if (d !== a) ends.push([x - 0.5, y]);
      ends.forEach((end, n) => (n % 2 ? path.lineTo(...end) : path.moveTo(...end)));
    }
  }
  return path;
}

function draw() {
  const slice = data.slices[slider.valueAsNumber];
  label.value = `Slice ${slice.number}${slice.doubtful ? ", doubtful" : ""}`;
  label.classList.toggle("doubtful", slice.doubtful);
  slider.setAttribute("aria-valuetext", label.value);
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.setTransform(...data.placement);
  context.drawImage(pictures[slider.valueAsNumber], 0, 0, ...data.plane);
  context.resetTransform();
  if (showOutline.checked) {
    const placed = new Path2D();
    placed.addPath(outline(slice.runs), new DOMMatrix(data.placement));
    context.stroke(placed);
  }
}

// Returns whether there was a slice to move to, so that the page scrolls on past either end.
function move(steps) {
  const before = slider.valueAsNumber;
  slider.value = before + steps;
  draw();
  return slider.valueAsNumber !== before;
}

let wheelPx = 0;
canvas.addEventListener("wheel", (event) => {
  if (event.ctrlKey) return; // The browser's zoom.
  // A mouse wheel moves one slice a notch; a touchpad's small steps add up.
  wheelPx += event.deltaY * (event.deltaMode ? WHEEL_STEP_PX : 1);
  const steps = Math.abs(wheelPx) >= WHEEL_STEP_PX ? Math.sign(wheelPx) : 0;
  if (steps) wheelPx = 0;
  if (!steps || move(steps)) event.preventDefault();
}, { passive: false });
canvas.addEventListener("keydown", (event) => {
  const steps = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
  if (steps && move(steps)) event.preventDefault();
});
slider.addEventListener("input", draw);
showOutline.addEventListener("change", draw);

Object.assign(context, { strokeStyle: data.colour, lineWidth: 2.5, lineCap: "round" });
context.imageSmoothingQuality = "high";
viewer.hidden = false;
