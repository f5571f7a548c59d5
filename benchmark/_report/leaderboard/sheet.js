// The table of a choice as plain values and words, which the page and its exports all show.

const UNTUNED = { word: "as released", sentence: "At its default settings, while some other rows are tuned." };
const INCOMPLETE = "It lacks a current value on some of these datasets, and so has no mean and no rank.";

function direction({ better }) {
  return better > 0 ? "higher is better" : better < 0 ? "lower is better" : "";
}

// Which rows were tested, after what training.
function circumstances(choice) {
  const [condition, scenario] = [data.conditions[choice.condition].name, data.scenarios[choice.scenario].name];
  if (scenario === "clean") return condition === "clean" ? "on clean test rows" : `tested under ${condition}`;
  return `in the scenario ${scenario}${condition === "clean" ? "" : `, tested under ${condition}`}`;
}

const FIRST_DATASET = 4; // The position of its column.

// `key` orders the lines, and `first` is the direction of a first click: 1 is ascending.
function columnsOf(choice) {
  const metric = data.metrics[choice.metric];
  const first = metric.better < 0 ? 1 : -1;
  const oracle = data.rules[choice.rule].name === "oracle" ? " (oracle)" : "";
  return [
    { id: "method", title: "Method", first: 1, key: (line) => line.row.title.toLowerCase() },
    { id: "mean", title: `Mean${oracle}`, hint: direction(metric), first, key: (line) => line.mean },
    { id: "rank", title: "Mean rank", first: 1, key: (line) => line.rank },
    { id: "seconds", title: "Time (s)", first: 1, key: (line) => line.seconds },
    ...choice.datasets.map((dataset, i) => ({
      id: `on-${data.datasets[dataset].name}`,
      title: data.datasets[dataset].title,
      first,
      key: (line) => line.entries[i].value,
    })),
  ];
}

// Lines without a value stay at the bottom in both directions.
function sorted(lines, key, direction) {
  return [...lines].sort((a, b) => {
    const [x, y] = [key(a), key(b)];
    if (x === null || y === null) return (x === null) - (y === null);
    return x < y ? -direction : x > y ? direction : 0;
  });
}

// The seeds of the entries that compete, in words. Datasets are named if they differ in these.
function seedsOf(lines, choice) {
  const groups = new Map();
  choice.datasets.forEach((dataset, i) => {
    const seeds = lines.map((line) => line.entries[i]).find((entry) => entry.competes)?.seeds;
    if (!seeds) return;
    const words = `${seeds.length} ${seeds.length > 1 ? "seeds" : "seed"} (${seeds.join(", ")})`;
    groups.set(words, [...(groups.get(words) ?? []), data.datasets[dataset].title]);
  });
  return [...groups].map(([words, titles]) => (groups.size > 1 ? `${words} on ${titles.join(", ")}` : words)).join("; ");
}

// The best value of each dataset, as printed.
function bestsOf(lines, choice) {
  const { better, digits } = data.metrics[choice.metric];
  return choice.datasets.map((_, i) => {
    const values = lines.map((line) => line.entries[i]).filter((e) => e.competes).map((e) => better * e.value);
    return better && values.length > 1 ? printed(better * Math.max(...values), digits) : null;
  });
}

function numberCell(value, digits, more = {}) {
  return { text: value === null ? "–" : printed(value, digits), isNumber: value !== null, marks: [], ...more };
}

// A cell for each column. Marks that all of the line's runs share go with its name, and any other with its cell.
function cellsOf(line, { choice, counted, bests, allShipped, someTuned }) {
  const { digits } = data.metrics[choice.metric];
  const run = line.entries.filter((entry) => entry !== NOT_RUN);
  const shared = marksOf(line).filter((mark) => run.every((entry) => entry.marks.includes(mark)));
  const unshared = (marks) => marks.filter((mark) => !shared.includes(mark));
  const marks = shared.filter((mark) => !(allShipped && isShipped(mark)));
  if (someTuned && !line.row.tuned) marks.push(UNTUNED);
  if (!line.complete && line.entries.some((entry) => entry.value !== null)) {
    marks.push({ word: `incomplete: ${line.values.length} of ${counted.length}`, sentence: INCOMPLETE });
  }
  const warnings = line.complete ? unshared(marksOf(line)).filter((mark) => mark.warns) : [];
  return [
    { text: line.row.title, marks },
    numberCell(line.mean, digits, { best: line.place === 1, marks: warnings }),
    numberCell(line.rank, 2),
    numberCell(line.seconds, 1),
    ...line.entries.map((entry, i) => {
      if (entry.value === null) return { text: entry.word, marks: unshared(entry.marks) };
      const best = entry.competes && printed(entry.value, digits) === bests[i];
      return numberCell(entry.value, digits, { best, spread: entry.spread?.toFixed(digits), marks: unshared(entry.marks) });
    }),
  ];
}

function captionOf(lines, { counted, seeds, choice, allShipped }) {
  const hasSpread = lines.some((line) => line.entries.some((entry) => typeof entry.spread === "number"));
  const unused = choice.datasets.filter((d) => !counted.includes(d)).map((d) => data.datasets[d].title);
  return sentences(
    allShipped && "All are tmur-bench's shipped results.",
    seeds && `From ${seeds}.`,
    hasSpread && "± is the standard deviation over seeds.",
    `Selection rule: ${data.rules[choice.rule].about}.`,
    counted.length && unused.length && `No row has a value on ${unused.join(", ")}, which the means leave out.`,
    "Time is the mean training time of one seed. The best is in bold.",
  );
}

function sheetOf(choice) {
  const { lines, counted } = standings(choice);
  const metric = data.metrics[choice.metric];
  const columns = columnsOf(choice);
  const active = columns.find((column) => column.id === choice.sort) ?? columns[1];
  const order = choice.reversed && active.id === choice.sort ? -active.first : active.first;
  const allShipped = lines.every((line) => line.entries.every((e) => e === NOT_RUN || e.marks.some(isShipped)));
  const someTuned = lines.some((line) => line.row.tuned);
  const context = { choice, counted, seeds: seedsOf(lines, choice), bests: bestsOf(lines, choice), allShipped, someTuned };
  return {
    ...context,
    columns,
    active,
    order,
    lines: sorted(lines, active.key, order).map((line) => ({ ...line, cells: cellsOf(line, context) })),
    title: `${metric.title} ${circumstances(choice)}${metric.better ? `; ${direction(metric)}` : ""}.`,
    damage: sentences(data.scenarios[choice.scenario].about, data.conditions[choice.condition].about),
    caption: captionOf(lines, context),
  };
}

// The sentences of these cells' marks, each once, and a function that gives a cell's numbers among them.
function footnotes(cells) {
  const notes = [...new Set(cells.flatMap((cell) => cell.marks.map((mark) => mark.sentence)))];
  return [notes, (cell) => cell.marks.map((mark) => notes.indexOf(mark.sentence) + 1).sort((a, b) => a - b).join(",")];
}
