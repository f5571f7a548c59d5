// From the reader's choice to means and ranks. `content.py` describes the data.

const data = JSON.parse(part("data").textContent);

const NOT_RUN = { value: null, word: "not run", marks: [], seeds: [] };

// These three follow `_analysis/numbers.py`, so that the page prints what the tables print.
function settled(value) {
  return Number(value.toFixed(9));
}

function printed(value, digits) {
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

// How many of `values` are better than `value`, and how many equal it.
function standing(value, values, better) {
  const gaps = values.map((other) => better * (settled(other) - settled(value)));
  return { ahead: gaps.filter((gap) => gap > 0).length, level: gaps.filter((gap) => gap === 0).length };
}

// A line for each row that was run. Only a row with a comparable value on every dataset has a mean and ranks.
function standings(choice) {
  const { better } = data.metrics[choice.metric];
  const entries = (row, datasets, view) => datasets.map((dataset) => entryOf(row, dataset, view));
  const rows = data.rows.filter((row) => entries(row, choice.datasets, choice).some((e) => e !== NOT_RUN));
  const counted = choice.datasets.filter((d) => rows.some((row) => entryOf(row, d, choice).value !== null));
  const timing = { ...choice, metric: data.seconds, condition: 0 };

  const lines = rows.map((row) => {
    const usable = entries(row, counted, choice).filter((entry) => entry.value !== null && entry.comparable);
    const values = usable.map((entry) => entry.value);
    const complete = values.length > 0 && values.length === counted.length;
    const times = entries(row, counted, timing).map((entry) => entry.value);
    return {
      row,
      values,
      complete,
      entries: entries(row, choice.datasets, choice),
      mean: complete ? mean(values) : null,
      seconds: complete && !times.includes(null) ? mean(times) : null,
      place: null,
      rank: null,
    };
  });

  const ranked = better ? lines.filter((line) => line.complete && line.row.sameSplit) : [];
  for (const line of ranked) {
    line.place = 1 + standing(line.mean, ranked.map((other) => other.mean), better).ahead;
    const onEach = line.values.map((value, i) => standing(value, ranked.map((other) => other.values[i]), better));
    line.rank = mean(onEach.map(({ ahead, level }) => ahead + (level + 1) / 2));
  }
  return { lines, counted };
}

function isReconstruction(line) {
  return line.entries.some((entry) => entry.marks.some((mark) => mark.word === "reconstruction"));
}
