// Accuracy against training time, drawn at the width that the page has.

const MARGIN = { left: 46, right: 14, top: 12, bottom: 38 };
const SHORTEST_SECONDS = 0.01;
const LABEL_HEIGHT = 12;
const FINGER = 14; // Points nearer than this many pixels cannot be told apart by touch.

function settled(value) {
  return Number(value.toFixed(9));
}

function scale([low, high], [start, end]) {
  return (value) => start + ((value - low) / (high - low)) * (end - start);
}

function padded(values, least) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = Math.max(0.07 * (high - low), least);
  return [low - room, high + room];
}

// The multiples of 1, 2 or 5 times a power of ten that cut the range into at most eight parts.
function evenTicks([low, high]) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 8));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => (high - low) / size <= 8);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => settled((first + i) * step));
}

// The range is of logarithms, and the ticks are of seconds.
function timeTicks([low, high], width) {
  const decade = width / (high - low);
  const factors = decade > 105 ? [1, 2, 5] : decade > 50 ? [1, 3] : [1];
  const powers = Array.from({ length: Math.ceil(high) - Math.floor(low) + 1 }, (_, i) => Math.floor(low) + i);
  const ticks = powers.flatMap((power) => factors.map((factor) => settled(factor * 10 ** power)));
  return ticks.filter((tick) => low <= Math.log10(tick) && Math.log10(tick) <= high);
}

function overlap(a, b) {
  return a.left < b.left + b.width && b.left < a.left + a.width && Math.abs(a.y - b.y) < (a.height + b.height) / 2;
}

// Put each label beside its point, the most important first. One that finds no free place is left out.
function placeLabels(points, width) {
  const taken = points.map(({ x, y }) => ({ left: x - 4, y, width: 8, height: 8 }));
  const isFree = (box) => box.left >= MARGIN.left && box.left + box.width <= width && !taken.some((t) => overlap(box, t));
  for (const { x, y, label } of points) {
    const length = label.getComputedTextLength();
    const places = [0, -7, 7].flatMap((dy) => [[x + 7, y + dy], [x - 7 - length, y + dy]]);
    const box = [...places, [x - length / 2, y - 12], [x - length / 2, y + 12]]
      .map(([left, middle]) => ({ left, y: middle, width: length, height: LABEL_HEIGHT }))
      .find(isFree);
    if (box) {
      taken.push(box);
      filled(label, { x: box.left, y: box.y + 4 }, []);
    } else {
      label.remove();
    }
  }
}

function pointText({ row, mean, seconds }) {
  return `${row.title}: ${printed(mean, 2)}% in ${printed(seconds, 1)} s`;
}

// A point that has the focus is named, with its close neighbours. A click or a touch focuses the nearest.
function identifyPoints(picture, points) {
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  for (const point of points) {
    const close = points.filter((other) => other !== point && distance(other, point) < FINGER);
    const others = close.length ? `. Close by: ${close.map(({ line }) => pointText(line)).join("; ")}` : "";
    point.dot.onfocus = () => part("point").replaceChildren(element("b", {}, pointText(point.line)), others);
  }
  picture.onclick = ({ clientX, clientY }) => {
    const at = new DOMPoint(clientX, clientY).matrixTransform(picture.getScreenCTM().inverse());
    points.reduce((a, b) => (distance(b, at) < distance(a, at) ? b : a)).dot.focus({ preventScroll: true });
  };
}

function drawPlot(choice) {
  const lines = standings({ ...choice, metric: data.accuracy }).lines.filter((l) => l.place && l.seconds !== null);
  part("plot").replaceChildren();
  part("plot-caption").textContent = "";
  part("point").textContent = lines.length
    ? "Touch a point, or reach it with the Tab key, for its name and figures."
    : "No row has an accuracy on all of these datasets.";
  if (!lines.length) return;

  const width = Math.max(part("plot").clientWidth, 280);
  const height = 460;
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const logTime = (line) => Math.log10(Math.max(line.seconds, SHORTEST_SECONDS));
  const [times, accuracies] = [padded(lines.map(logTime), 0.25), padded(lines.map((line) => line.mean), 0.5)];
  const [toX, toY] = [scale(times, [MARGIN.left, right]), scale(accuracies, [bottom, MARGIN.top])];
  const axisText = (text, attributes) => shape("text", { class: "axis", "text-anchor": "middle", ...attributes }, `${text}`);
  const oracle = data.rules[choice.rule].name === "oracle" ? ", oracle" : "";
  const axes = [
    ...timeTicks(times, right - MARGIN.left).flatMap((tick) => {
      const x = toX(Math.log10(tick));
      return [shape("line", { class: "grid", x1: x, x2: x, y1: MARGIN.top, y2: bottom }), axisText(tick, { x, y: bottom + 14 })];
    }),
    ...evenTicks(accuracies).filter((tick) => tick >= 0 && tick <= 100).flatMap((tick) => [
      shape("line", { class: "grid", x1: MARGIN.left, x2: right, y1: toY(tick), y2: toY(tick) }),
      axisText(tick, { x: MARGIN.left - 5, y: toY(tick) + 4, "text-anchor": "end" }),
    ]),
    axisText("Training time of one seed (s, log scale)", { x: (MARGIN.left + right) / 2, y: height - 5 }),
    axisText(`Mean accuracy (%${oracle})`, { transform: `translate(11 ${bottom / 2}) rotate(-90)` }),
  ];

  const points = sorted(lines, (line) => line.place, 1).map((line) => ({
    line,
    x: toX(logTime(line)),
    y: toY(line.mean),
    label: shape("text", {}, line.row.title),
    unbeaten: !lines.some((other) => other.seconds <= line.seconds && other.place < line.place),
  }));
  const front = points.filter((point) => point.unbeaten).sort((a, b) => a.x - b.x);
  const steps = front.map(({ x, y }, i) => (i ? `H${x}V${y}` : `M${x} ${y}`)).join("");
  for (const point of points) {
    const { line, x, y, label } = point;
    const kind = `${line.row.own ? "own" : ""} ${isReconstruction(line) ? "reconstruction" : ""}`;
    point.dot = shape("circle", { cx: x, cy: y, r: 3.5, tabindex: "0", role: "img" }, shape("title", {}, pointText(line)));
    point.group = shape("g", { "data-row": line.row.name, class: kind }, point.dot, label);
  }
  const frame = { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Accuracy against training time" };
  const picture = shape("svg", frame, axes, shape("path", { class: "front", d: steps }), points.map(({ group }) => group));
  part("plot").append(picture);
  identifyPoints(picture, points);

  points.sort((a, b) => b.line.row.own - a.line.row.own || b.unbeaten - a.unbeaten || a.line.place - b.line.place);
  placeLabels(points, width);
  part("plot-caption").textContent = sentences(
    `The ranked rows, ${circumstances(choice)}. No row is both quicker and more accurate than one on the dashed line.`,
    lines.some(isReconstruction) && "Hollow points are reconstructions.",
    data.timing,
  );
}
