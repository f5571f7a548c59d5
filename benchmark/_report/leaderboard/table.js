// The table, its notes, and the sentence that names the row to beat.

const INCOMPLETE = {
  word: "incomplete",
  sentence: "It lacks a current value on some of these datasets, and so has no mean and no rank.",
};
const UNTUNED = { word: "as released", sentence: "At its default settings, while some other rows are tuned." };

// `key` orders the lines, and `first` is the direction of a first click: 1 is ascending.
function columnsOf(choice) {
  const first = data.metrics[choice.metric].better < 0 ? 1 : -1;
  const oracle = data.rules[choice.rule].name === "oracle" ? " (oracle)" : "";
  return [
    { id: "method", title: "Method", first: 1, key: (line) => line.row.title.toLowerCase() },
    { id: "mean", title: `Mean${oracle}`, first, key: (line) => line.mean },
    { id: "rank", title: "Mean rank", first: 1, key: (line) => line.rank },
    { id: "seconds", title: "Time (s)", first: 1, key: (line) => line.seconds },
    ...choice.datasets.map((dataset, i) => ({
      id: `dataset-${dataset}`,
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

// The seeds that most cells have, among those with the most seeds.
function usualSeeds(lines) {
  const sets = lines.flatMap((line) => line.entries.map((entry) => entry.seeds));
  const most = Math.max(0, ...sets.map((seeds) => seeds.length));
  const full = sets.filter((seeds) => seeds.length === most);
  const count = (seeds) => full.filter((other) => `${other}` === `${seeds}`).length;
  return full.reduce((best, seeds) => (count(seeds) > count(best) ? seeds : best), full[0] ?? []);
}

function isShipped(mark) {
  return mark.word === "shipped";
}

// A mark that all of a line's runs share is a badge beside its name. Any other is a number beside its cell.
class Notes {
  badges = new Set();
  numbered = [];

  badge(mark, text = mark.word) {
    this.badges.add(mark);
    return element("span", { class: isShipped(mark) || mark === UNTUNED ? "badge quiet" : "badge", title: mark.sentence }, text);
  }

  reference(marks) {
    this.numbered.push(...marks.filter((mark) => !this.numbered.includes(mark)));
    const numbers = marks.map((mark) => this.numbered.indexOf(mark) + 1).join(",");
    return numbers && element("sup", { title: marks.map((mark) => mark.sentence).join(" ") }, `[${numbers}]`);
  }

  items() {
    return [
      ...[...this.badges].map((mark) => element("li", {}, this.badge(mark), ` ${mark.sentence}`)),
      ...this.numbered.map((mark, i) => element("li", {}, `[${i + 1}] ${mark.sentence}`)),
    ];
  }
}

function numberCell(value, digits, attributes, ...after) {
  const text = value === null ? "–" : printed(value, digits);
  return element("td", attributes, element("span", { class: value === null ? "gap" : "value" }, text), ...after);
}

function tableLine(line, { choice, counted, bests, notes, allShipped, someTuned }) {
  const { digits } = data.metrics[choice.metric];
  const marks = line.entries.map((entry) => entry.marks);
  const run = marks.filter((_, i) => line.entries[i] !== NOT_RUN);
  const shared = run[0].filter((mark) => run.every((others) => others.includes(mark)));
  const badges = shared.filter((mark) => !(allShipped && isShipped(mark))).map((mark) => notes.badge(mark));
  if (someTuned && !line.row.tuned) badges.push(notes.badge(UNTUNED));
  if (!line.complete && line.entries.some((entry) => entry.value !== null)) {
    badges.push(notes.badge(INCOMPLETE, `incomplete: ${line.values.length} of ${counted.length}`));
  }
  const cells = line.entries.map((entry, i) => {
    const reference = notes.reference(marks[i].filter((mark) => !shared.includes(mark)));
    if (entry.value === null) return element("td", { class: "gap" }, entry.word, reference);
    const best = entry.competes && printed(entry.value, digits) === bests[i];
    const spread = entry.spread !== null && element("span", { class: "spread" }, ` ± ${entry.spread.toFixed(digits)}`);
    return numberCell(entry.value, digits, { class: best && "best" }, spread, reference);
  });
  const warnings = [...new Set(marks.flat())].filter((mark) => mark.warns && !shared.includes(mark));
  return element(
    "tr",
    { "data-row": line.row.name, class: line.row.own && "own" },
    element(
      "th",
      { scope: "row" },
      element("span", { class: "place" }, `${line.place ?? "–"}`),
      element("span", { class: "name" }, line.row.title),
      badges.flatMap((badge) => [" ", badge]),
    ),
    numberCell(line.mean, digits, { class: line.place === 1 && "best" }, line.complete && notes.reference(warnings)),
    numberCell(line.rank, 2, {}),
    numberCell(line.seconds, 1, { class: "summary-end" }),
    cells,
  );
}

// The best value of each dataset, as printed.
function bestsOf(lines, choice) {
  const { better, digits } = data.metrics[choice.metric];
  return choice.datasets.map((_, i) => {
    const values = lines.map((line) => line.entries[i]).filter((e) => e.competes).map((e) => better * e.value);
    return better && values.length > 1 ? printed(better * Math.max(...values), digits) : null;
  });
}

function verdictOf(lines, counted, choice) {
  const { title, digits, better } = data.metrics[choice.metric];
  if (!choice.datasets.length) return ["Choose at least one dataset."];
  if (!counted.length) return ["No row has a value for this choice."];
  if (!better) return [`${title} has no better direction, so the rows are not ranked.`];
  const ranked = sorted(lines.filter((line) => line.place), (line) => line.place, 1);
  if (!ranked.length) return ["No row competes on all of these datasets: choose fewer."];
  const named = (line) => [
    element("b", {}, line.row.title),
    `${isReconstruction(line) ? " (a reconstruction)" : ""} with ${printed(line.mean, digits)}`,
  ];
  const where = counted.length > 1 ? `over ${counted.length} datasets` : `on ${data.datasets[counted[0]].title}`;
  const leaders = ranked.filter((line) => line.place === 1);
  const words = [`Best ${where}: `, ...leaders.flatMap((line, i) => [i ? ", tied with " : "", ...named(line)]), "."];
  const rival = ranked.find((line) => !line.row.own);
  if (rival && rival.place > 1) words.push(" The best shipped row is ", ...named(rival), ".");
  return words;
}

function captionOf({ counted, seeds, choice, allShipped }) {
  const metric = data.metrics[choice.metric];
  const unused = choice.datasets.filter((d) => !counted.includes(d)).map((d) => data.datasets[d].title);
  return [
    `${metric.title}.`,
    metric.about,
    allShipped && counted.length && "All are shipped reference results.",
    metric.better < 0 && "Lower is better.",
    seeds.length > 1 && `Mean ± standard deviation over ${seeds.length} seeds (${seeds.join(", ")}).`,
    seeds.length === 1 && `From 1 seed (${seeds}).`,
    `Selection rule: ${data.rules[choice.rule].about}.`,
    "Means and ranks are over the chosen datasets, among the rows that have them all, on the same test rows and seeds. Values that print alike are tied.",
    counted.length && unused.length && `No row has a value on ${unused.join(", ")}, which the means leave out.`,
    "Time is the mean training time of one seed.",
  ].filter(Boolean).join(" ");
}

// `order` is the id of a column and whether it is reversed. `sortBy` is called with the id of a clicked one.
function drawTable(choice, order, sortBy) {
  const { lines, counted } = standings(choice);
  const columns = columnsOf(choice);
  const active = columns.find((column) => column.id === order.id) ?? columns[1];
  const direction = order.reversed ? -active.first : active.first;
  const header = columns.map((column) => {
    const button = element("button", { type: "button", id: `board-sort-${column.id}` }, column.title);
    button.addEventListener("click", () => sortBy(column.id));
    const sorting = column === active && (direction > 0 ? "ascending" : "descending");
    return element("th", { scope: "col", "aria-sort": sorting }, button);
  });
  const allShipped = lines.every((line) => line.entries.every((e) => e === NOT_RUN || e.marks.some(isShipped)));
  const [seeds, bests, notes] = [usualSeeds(lines), bestsOf(lines, choice), new Notes()];
  const someTuned = lines.some((line) => line.row.tuned);
  const context = { choice, counted, seeds, bests, notes, allShipped, someTuned };
  const body = sorted(lines, active.key, direction).map((line) => tableLine(line, context));
  part("table").replaceChildren(element("thead", {}, element("tr", {}, header)), element("tbody", {}, body));
  part("notes").replaceChildren(...notes.items());
  part("verdict").replaceChildren(...verdictOf(lines, counted, choice));
  part("caption").textContent = captionOf(context);
  const rule = data.rules[choice.rule];
  part("warning").hidden = rule.name !== "oracle";
  part("warning").textContent = `Selection rule: ${rule.about}.`;
}
