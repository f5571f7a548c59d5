// The controls, and redrawing when the choice changes.

// `notice` tells the reader of anything that they did not choose.
function draw(notice = "") {
  const choice = chosen();
  const focused = document.activeElement.id;
  Object.keys(MENUS).forEach((menu) => (part(menu).value = choice[menu]));
  drawDatasets(choice);
  drawTable(sheetOf(choice), sortBy);
  drawPlot(choice);
  part("notice").textContent = notice;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function changed(notice) {
  draw(notice);
  history.replaceState(null, "", `?${address}`);
}

function sortBy(id, reversed) {
  address.set("sort", id);
  if (reversed) address.set("reversed", "1");
  else address.delete("reversed");
  changed();
}

function choose(menu) {
  const { metric } = chosen();
  address.set(menu, MENUS[menu][part(menu).value].name);
  const notice = followValues(menu);
  if (chosen().metric !== metric) address.delete("reversed"); // A new metric starts with its best on top.
  changed(notice);
}

function drawDatasets({ scenario, datasets }) {
  const all = data.scenarios[scenario].datasets;
  const show = (wanted) => {
    tick(scenario, wanted);
    changed();
  };
  const boxes = all.map((d) => {
    const box = element("input", { type: "checkbox", id: `board-dataset-${d}`, checked: datasets.includes(d) });
    box.onchange = () => show(box.checked ? [...datasets, d] : datasets.filter((other) => other !== d));
    return element("label", {}, box, data.datasets[d].title);
  });
  const buttons = [button({ id: "board-all" }, () => show(all), "All"), button({ id: "board-none" }, () => show([]), "None")];
  const [main, apart] = [false, true].map((isApart) => all.filter((d) => data.apart.includes(d) === isApart));
  if (main.length && apart.length) {
    buttons.unshift(button({ id: "board-main" }, () => show(main), "Main"), button({ id: "board-suite" }, () => show(apart), "Multimodal"));
  }
  part("datasets").replaceChildren(element("legend", {}, "Datasets"), ...boxes, ...(all.length > 1 ? buttons : []));
}

// CSS alone cannot stick titles to the window from inside a box that scrolls sideways.
function keepTitlesInSight() {
  for (const box of document.querySelectorAll(".scroll")) {
    const { top, bottom } = box.getBoundingClientRect();
    box.querySelector("thead").style.top = `${top < 0 && bottom > 0 ? -top : 0}px`;
  }
}

for (const [menu, items] of Object.entries(MENUS)) {
  part(menu).append(...items.map((item, i) => element("option", { value: `${i}` }, item.title)));
  part(menu).disabled = items.length < 2;
  part(menu).onchange = () => choose(menu);
}
part("settings").parentNode.hidden = !data.pairs.flat().length;
part("exports").append(...FORMATS.flatMap((format) => [" ", button({}, () => showExport(format, sheetOf(chosen())), format.title)]));
part("terms").append(definitions([...data.metrics, ...data.conditions, ...data.scenarios].map((item) => [item.title, item.about])));

let plotWidth = part("plot").clientWidth;
window.addEventListener("resize", () => {
  // A phone's window changes height as it scrolls, which must not lose the point that was touched.
  if (part("plot").clientWidth !== plotWidth) drawPlot(chosen());
  plotWidth = part("plot").clientWidth;
});
window.addEventListener("scroll", keepTitlesInSight);
draw(sentences(lacking(), followValues("metric")));
