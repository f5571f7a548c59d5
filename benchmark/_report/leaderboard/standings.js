// From the reader's choice to means and ranks. `content.py` describes the data.

const data = JSON.parse(part("data").textContent);

const NOT_RUN = { value: null, word: "not run", marks: [], seeds: [] };

// These two follow `_analysis/numbers.py`, so that the page prints what the tables print.
function printed(exact, digits) {
  const value = Number(exact.toFixed(digits + 3));
  // toFixed rounds an exact half away from zero, where Python rounds it to the even digit.
  const half = value.toFixed(digits + 40).match(/^(.*[02468])\.?50{39}$/);
  const text = half ? half[1] : value.toFixed(digits);
  return Number(text) === 0 ? text.replace("-", "") : text;
}

function mean(values) {
  // With the rounding errors of the additions put back, as by Python's fsum.
  let [sum, lost] = [0, 0];
  for (const value of values) {
    const next = sum + value;
    lost += Math.abs(sum) >= Math.abs(value) ? sum - next + value : value - next + sum;
    sum = next;
  }
  return (sum + lost) / values.length;
}

function entryOf(row, dataset, { scenario, rule, metric, condition }) {
  const cell = row.cells[scenario][dataset];
  if (!cell || !cell[rule]) return NOT_RUN;
  const [state, value = null, spread = null] = cell[rule][metric][condition];
  const { marks, ...rest } = data.states[state];
  return { value, spread, ...rest, marks: marks.map((index) => data.marks[index]) };
}

// How many of `values` are better than `value`, and how many equal it. Values that print alike are tied.
function standing(value, values, { better, digits }) {
  const gaps = values.map((other) => better * (printed(other, digits) - printed(value, digits)));
  return { ahead: gaps.filter((gap) => gap > 0).length, level: gaps.filter((gap) => gap === 0).length };
}

// The rows that give way to another of their method, as in `_analysis/tuned_rows.py`.
function hiddenRows({ scenario, datasets, settings }) {
  const wanted = data.settings[settings].name;
  const anyChosen = (some) => some.some((dataset) => datasets.includes(dataset));
  return (wanted === "all" ? [] : data.pairs[scenario]).flatMap((pair) => {
    if (wanted === "released" || anyChosen(pair.barsTuned)) return pair.named ? [] : [data.rows[pair.tuned]];
    return anyChosen(pair.needsPlain) ? [] : [data.rows[pair.plain]];
  });
}

// A line for each row that was run. It has a mean if it has a current value on every dataset, and ranks if all compete.
function standings(choice) {
  const metric = data.metrics[choice.metric];
  const entries = (row, datasets, view) => datasets.map((dataset) => entryOf(row, dataset, view));
  const hidden = hiddenRows(choice);
  const rows = data.rows
    .filter((row) => (metric.ofPromises ? row.promises : row.usual) && !hidden.includes(row))
    .filter((row) => entries(row, choice.datasets, choice).some((entry) => entry !== NOT_RUN));
  const counted = choice.datasets.filter((d) => rows.some((row) => entryOf(row, d, choice).value !== null));
  const timing = { ...choice, metric: data.seconds, condition: 0 };

  const lines = rows.map((row) => {
    const usable = entries(row, counted, choice).filter((entry) => entry.value !== null && entry.current);
    const values = usable.map((entry) => entry.value);
    const complete = values.length > 0 && values.length === counted.length;
    const times = entries(row, counted, timing).map((entry) => entry.value);
    return {
      row,
      values,
      complete,
      competes: complete && usable.every((entry) => entry.competes),
      entries: entries(row, choice.datasets, choice),
      mean: complete ? mean(values) : null,
      seconds: complete && !times.includes(null) ? mean(times) : null,
      place: null,
      rank: null,
    };
  });

  const ranked = metric.better ? lines.filter((line) => line.competes) : [];
  for (const line of ranked) {
    line.place = 1 + standing(line.mean, ranked.map((other) => other.mean), metric).ahead;
    const onEach = line.values.map((value, i) => standing(value, ranked.map((other) => other.values[i]), metric));
    line.rank = mean(onEach.map(({ ahead, level }) => ahead + (level + 1) / 2));
  }
  return { lines, counted };
}

function marksOf(line) {
  return [...new Set(line.entries.flatMap((entry) => entry.marks))];
}

function isShipped(mark) {
  return mark.word === "shipped";
}

function isReconstruction(line) {
  return marksOf(line).some((mark) => mark.word === "reconstruction");
}
