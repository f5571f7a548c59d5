// What a row is: its source, idea, fidelity, notes and settings.

// A setting that differs between the chosen datasets gives each value with the datasets that have it.
function settingsOf(row, { scenario, datasets }) {
  const run = datasets.filter((d) => row.cells[scenario][d]);
  const settings = new Map();
  for (const dataset of run) {
    for (const [name, value] of data.configs[row.configs[scenario][dataset]]) {
      const values = settings.get(name) ?? new Map();
      settings.set(name, values.set(value, [...(values.get(value) ?? []), data.datasets[dataset].title]));
    }
  }
  return [...settings].map(([name, values]) => {
    const texts = [...values].map(([value, titles]) => (titles.length < run.length ? `${value} on ${titles.join(", ")}` : value));
    return element("li", {}, element("code", {}, name), ` ${texts.join("; ")}`);
  });
}

function definitions(pairs) {
  const given = pairs.filter(([, meaning]) => meaning);
  return element("dl", {}, given.flatMap(([term, meaning]) => [element("dt", {}, term), element("dd", {}, meaning)]));
}

function showDetails(line, choice) {
  const { row } = line;
  const list = (items) => items.length && element("ul", {}, items);
  showDialog(
    row.title,
    definitions([
      ["Source", row.source || "The method gives no citation."],
      ["Idea", row.idea],
      ["Fidelity", row.fidelity],
      ["Notes", list([...new Set([...marksOf(line), ...line.cells[0].marks])].map(markItem))],
      ["Settings", list(settingsOf(row, choice))],
      ["Name", element("code", {}, row.name)],
    ]),
  );
}
