// The reader's choice, and redrawing when it changes.

const order = { id: "mean", reversed: false };
const ticked = new Set(data.start.datasets);

function chosen() {
  const [scenario, rule, metric, condition] = ["scenario", "rule", "metric", "condition"].map((name) =>
    Number(part(name).value),
  );
  const datasets = data.scenarios[scenario].datasets.filter((d) => ticked.has(d));
  return { scenario, rule, metric, condition, datasets, settings: data.settings[part("settings").value].name };
}

function sortBy(id) {
  Object.assign(order, { id, reversed: order.id === id && !order.reversed });
  drawTable(chosen(), order, sortBy);
  part(`sort-${id}`).focus();
}

function draw() {
  drawTable(chosen(), order, sortBy);
  drawPlot(chosen());
}

function offer(name, items, start) {
  part(name).append(...items.map((item, i) => element("option", { value: `${i}` }, item.title)));
  part(name).value = start;
  part(name).disabled = items.length < 2;
}

// The datasets that the scenario was run on. If none of them is ticked, all become so.
function offerDatasets() {
  const { datasets } = data.scenarios[chosen().scenario];
  if (!chosen().datasets.length) datasets.forEach((dataset) => ticked.add(dataset));
  const boxes = datasets.map((dataset) => {
    const box = element("input", { type: "checkbox", checked: ticked.has(dataset) });
    box.addEventListener("change", () => ticked[box.checked ? "add" : "delete"](dataset));
    return box;
  });
  const buttons = ["All", "None"].map((text) => {
    const button = element("button", { type: "button" }, text);
    button.addEventListener("click", () => {
      boxes.forEach((box) => (box.checked = text === "All"));
      datasets.forEach((dataset) => ticked[text === "All" ? "add" : "delete"](dataset));
      draw();
    });
    return button;
  });
  const labels = boxes.map((box, i) => element("label", {}, box, data.datasets[datasets[i]].title));
  part("datasets").replaceChildren(element("legend", {}, "Datasets"), ...labels, ...(datasets.length > 1 ? buttons : []));
}

offer("metric", data.metrics, data.accuracy);
offer("condition", data.conditions, 0);
offer("scenario", data.scenarios, data.start.scenario);
offer("rule", data.rules, data.start.rule);
offer("settings", data.settings, data.start.settings);
part("settings").parentNode.hidden = !data.pairs.flat().length;
offerDatasets();
part("scenario").addEventListener("change", offerDatasets);
part("controls").addEventListener("change", draw);
window.addEventListener("resize", () => drawPlot(chosen()));
draw();
