// The table on the page, its notes, and the sentence that names the row to beat.

function isQuiet(mark) {
  return isShipped(mark) || mark === UNTUNED || mark.word === "promise";
}

function badge(mark) {
  return element("span", { class: isQuiet(mark) ? "badge quiet" : "badge", title: mark.sentence }, mark.word);
}

function markItem(mark) {
  return element("li", {}, badge(mark), mark.sentence !== `${mark.word}.` && ` ${mark.sentence}`);
}

// The place and the badges stay out of a selection, so that a copy of the table gives bare names.
function tableLine(line, choice, numbersOf) {
  const [name, ...numbers] = line.cells;
  const heading = element(
    "th",
    { scope: "row", "data-place": `${line.place ?? "–"}` },
    button({ class: "name", "aria-haspopup": "dialog" }, () => showDetails(line, choice), name.text),
    element("span", { class: "badges" }, name.marks.flatMap((mark) => [" ", badge(mark)])),
  );
  const cells = numbers.map((cell) =>
    element(
      "td",
      { class: cell.best && "best" },
      element("span", { class: cell.isNumber ? "value" : "value gap" }, cell.text),
      cell.spread && element("span", { class: "spread" }, ` ± ${cell.spread}`),
      cell.marks.length && element("sup", { title: sentences(...cell.marks.map((mark) => mark.sentence)) }, `[${numbersOf(cell)}]`),
    ),
  );
  return element("tr", { "data-row": line.row.name, class: line.row.own && "own" }, heading, cells);
}

function verdictOf({ lines, counted, choice }) {
  const metric = data.metrics[choice.metric];
  if (!choice.datasets.length) return ["Choose at least one dataset."];
  if (!counted.length) {
    const others = withValues(choice).filter((d) => !choice.datasets.includes(d)).map((d) => data.datasets[d].title);
    return [sentences("No row has a value on these datasets.", others.length && `Tick ${others.join(" or ")}.`)];
  }
  if (!metric.better) return [`${metric.title} ${circumstances(choice)}. It has no better direction, so the rows are not ranked.`];
  const ranked = sorted(lines.filter((line) => line.place), (line) => line.place, 1);
  if (!ranked.length) return ["No row competes on all of these datasets: choose fewer."];
  const named = (line) => [element("b", {}, line.row.title), ` with ${printed(line.mean, metric.digits)}`];
  const where = counted.length > 1 ? `over ${counted.length} datasets` : `on ${data.datasets[counted[0]].title}`;
  const leaders = ranked.filter((line) => line.place === 1);
  const words = [`Best ${where}, ${circumstances(choice)}: `, ...leaders.flatMap((line, i) => [i ? ", tied with " : "", ...named(line)]), "."];
  const rival = ranked.find((line) => !line.row.own);
  if (rival?.place > 1) words.push(" The best shipped row is ", ...named(rival), ".");
  const doubts = (rival?.place > 1 ? [...leaders, rival] : leaders).flatMap((line) => {
    const [name, overall] = line.cells;
    const said = [...name.marks, ...overall.marks].filter((mark) => !isQuiet(mark)).map((mark) => mark.sentence);
    return said.length ? [element("small", {}, `${line.row.title}: ${sentences(...said)}`)] : [];
  });
  return [...words, ...doubts];
}

// `sortBy` is called with the id of a clicked column, and whether to reverse it.
function drawTable(sheet, sortBy) {
  const { choice, lines, active, order } = sheet;
  const header = sheet.columns.map((column) => {
    const sort = () => sortBy(column.id, column === active && order === column.first);
    return element(
      "th",
      { scope: "col", "aria-sort": column === active && (order > 0 ? "ascending" : "descending") },
      button({ id: `board-sort-${column.id}` }, sort, column.title),
      column.hint && element("small", {}, column.hint),
    );
  });
  const [notes, numbersOf] = footnotes(lines.flatMap((line) => line.cells.slice(1)));
  const badges = new Map(lines.flatMap((line) => line.cells[0].marks).map((mark) => [mark.word + mark.sentence, mark]));
  const body = lines.map((line) => tableLine(line, choice, numbersOf));
  part("table").replaceChildren(element("thead", {}, element("tr", {}, header)), element("tbody", {}, body));
  part("notes").replaceChildren(
    ...[...badges.values()].map(markItem),
    ...notes.map((note, i) => element("li", {}, `[${i + 1}] ${note}`)),
  );
  part("sheet").hidden = lines.every((line) => line.entries.every((entry) => entry.word === "–" || entry === NOT_RUN));
  part("about").replaceChildren(element("b", {}, sheet.title), " ", sentences(data.metrics[choice.metric].about, sheet.damage));
  part("verdict").replaceChildren(...verdictOf(sheet));
  part("caption").textContent = sheet.caption;
  const rule = data.rules[choice.rule];
  part("warning").hidden = rule.name !== "oracle";
  part("warning").textContent = `Selection rule: ${rule.about}.`;
}
