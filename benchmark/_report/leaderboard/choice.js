// The reader's choice. It is kept in the address, by names, and read from there as positions in the data.

const MENUS = { metric: data.metrics, condition: data.conditions, scenario: data.scenarios, rule: data.rules, settings: data.settings };
const address = new URLSearchParams(location.search);

function position(items, name) {
  return items.findIndex((item) => item.name === name);
}

function datasetKey(scenario) {
  return `${data.scenarios[scenario].name}.dataset`;
}

// Each scenario keeps the datasets that were ticked in it. Until then it follows the opening one, as far as it can.
function datasetsIn(scenario) {
  const [all, names] = [data.scenarios[scenario].datasets, address.getAll(datasetKey(scenario))];
  if (names.length) return all.filter((d) => names.includes(data.datasets[d].name));
  if (scenario === data.start.scenario) return data.start.datasets;
  const common = all.filter((d) => datasetsIn(data.start.scenario).includes(d));
  return common.length ? common : all;
}

// An empty name stands for no dataset at all.
function tick(scenario, datasets) {
  address.delete(datasetKey(scenario));
  const names = datasets.length ? datasets.map((d) => data.datasets[d].name) : [""];
  names.forEach((name) => address.append(datasetKey(scenario), name));
}

function chosen() {
  const choice = { sort: address.get("sort") ?? "mean", reversed: address.has("reversed") };
  for (const [menu, items] of Object.entries(MENUS)) {
    const found = position(items, address.get(menu));
    choice[menu] = found < 0 ? data.start[menu] : found;
  }
  return { ...choice, datasets: datasetsIn(choice.scenario) };
}

// An address may come from another report. Returns a sentence on what it names and this one lacks.
function lacking() {
  const unknown = [...address].flatMap(([key, name]) => {
    const menu = Object.keys(MENUS).find((each) => each === key);
    const items = key.endsWith(".dataset") ? data.datasets : MENUS[menu];
    return items && name && position(items, name) < 0 ? [`${menu ?? "dataset"} ${name}`] : [];
  });
  return unknown.length ? `The address names what this report lacks: ${unknown.join(", ")}.` : "";
}

// The datasets of the scenario, ticked or not, on which some row has a value.
function withValues(choice) {
  return data.scenarios[choice.scenario].datasets.filter((d) => data.rows.some((row) => entryOf(row, d, choice).value !== null));
}

// Where a choice has no values, move the other menus as little as gives it some. Returns a sentence on what moved.
function followValues(held) {
  const choice = chosen();
  const movable = ["metric", "scenario", "condition"]; // The last gives way first.
  let near = [choice];
  for (const menu of movable.filter((each) => each !== held)) {
    near = near.flatMap((each) => [each, ...MENUS[menu].map((_, i) => ({ ...each, [menu]: i }))]);
  }
  const found = near.find((each) => withValues(each).length) ?? choice;
  const moved = movable.filter((menu) => found[menu] !== choice[menu]);
  moved.forEach((menu) => address.set(menu, MENUS[menu][found[menu]].name));
  const changes = moved.map((menu) => `the ${menu} is now ${MENUS[menu][found[menu]].title}`).join(", and ");
  return changes && `That choice had no values, so ${changes}.`;
}
