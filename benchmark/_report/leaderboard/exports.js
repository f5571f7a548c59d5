// A sheet as LaTeX, Markdown or CSV. Text is escaped as in `render/latex.py`, `render/plain_text.py` and `spreadsheet.py`.

const FLOAT = { lines: 44, datasets: 5 }; // What is legible on a page, with a caption and notes.

function oneLine(text) {
  return text.replace(/[\x00-\x1f\x7f-\x9f\u2028\u2029]+/g, " ");
}

function inLatex(text) {
  return oneLine(text).normalize("NFC").replace(/./gu, (character, at, whole) =>
    whole.startsWith("--", at) ? "-{}" : (data.latex[character] ?? character),
  );
}

function inMarkdown(text) {
  const escaped = oneLine(text).replace(/[\\`*_|~$#]|(?<=\])\(/g, "\\$&");
  return escaped.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function inCsv(text) {
  const defused = /^([=@\t\r]|[+-](?![\d.]+$))/.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(defused) ? `"${defused.replaceAll('"', '""')}"` : defused;
}

// The header and lines as text of one format, and the notes that they refer to by number.
function typeset(sheet, { escape, bold, raised }) {
  const { lines } = sheet;
  const [notes, numbersOf] = footnotes(lines.flatMap((line) => line.cells));
  const text = (cell) => {
    const shown = escape(cell.spread ? `${cell.text} ± ${cell.spread}` : cell.text);
    return (cell.best ? bold(shown) : shown) + (cell.marks.length ? raised(numbersOf(cell)) : "");
  };
  return {
    caption: escape(sentences(sheet.title, sheet.damage, sheet.caption)),
    header: ["Place", ...sheet.columns.map((column) => escape(column.title))],
    body: lines.map((line) => [escape(`${line.place ?? "–"}`), ...line.cells.map(text)]),
    notes: notes.map((note, i) => raised(i + 1) + escape(note)),
  };
}

// As few even runs as have at most `most` items each.
function runs(items, most) {
  const count = Math.ceil(items.length / most);
  const size = Math.ceil(items.length / count);
  return Array.from({ length: count }, (_, i) => items.slice(i * size, (i + 1) * size));
}

// A sheet for each float. Each repeats the columns before the datasets.
function floatsOf(sheet) {
  return runs(sheet.columns.slice(FIRST_DATASET), FLOAT.datasets).flatMap((datasets) => {
    const isKept = (_, i) => i < FIRST_DATASET || datasets.includes(sheet.columns[i]);
    const narrowed = sheet.lines.map((line) => ({ ...line, cells: line.cells.filter(isKept) }));
    return runs(narrowed, FLOAT.lines).map((lines) => ({ ...sheet, columns: sheet.columns.filter(isKept), lines }));
  });
}

function asLatex(sheet) {
  const style = { escape: inLatex, bold: (text) => `\\textbf{${text}}`, raised: (text) => `\\textsuperscript{${text}}` };
  const environment = sheet.choice.datasets.length > 1 ? "table*" : "table";
  const line = (cells) => `${cells.join(" & ")} \\\\`;
  const lines = ["% Needs \\usepackage{booktabs,graphicx}."];
  const floats = floatsOf(sheet);
  for (const [i, float] of floats.entries()) {
    const { caption, header, body, notes } = typeset(float, style);
    const which = floats.length > 1 ? ` Part ${i + 1} of ${floats.length}; the means are over the datasets of all parts.` : "";
    lines.push(
      `\\begin{${environment}}[tp]`,
      `\\caption{${caption}${which}}`,
      "\\smallskip\\centering\\footnotesize\\setlength{\\tabcolsep}{4pt}",
      "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
      `\\begin{tabular}{rl${"c".repeat(header.length - 2)}}`,
      ...["\\toprule", line(header), "\\midrule", ...body.map(line), "\\bottomrule"],
      "\\end{tabular}}",
      ...(notes.length ? [`\\par\\smallskip\\raggedright\\scriptsize ${notes.join("\n")}`] : []),
      `\\end{${environment}}`,
    );
  }
  return lines;
}

function asMarkdown(sheet) {
  const style = { escape: inMarkdown, bold: (text) => `**${text}**`, raised: (text) => `<sup>${text}</sup>` };
  const { caption, header, body, notes } = typeset(sheet, style);
  const lines = [header, header.map((_, i) => (i === 1 ? ":--" : "--:")), ...body].map((cells) => `| ${cells.join(" | ")} |`);
  return [caption, "", ...lines, "", ...notes.map((note) => `- ${note}`)];
}

// Each line says what was measured, since a CSV file has no caption.
function asCsv({ columns, lines, choice, seeds }) {
  const menus = ["metric", "condition", "scenario"];
  const rule = data.rules[choice.rule].name;
  const context = [...menus.map((menu) => MENUS[menu][choice[menu]].name), rule === "oracle" ? "oracle (optimistic)" : rule];
  const titles = columns.flatMap(({ title }, i) => (i < FIRST_DATASET ? [title] : [title, `${title} std`]));
  const records = lines.map(({ place, cells }) => [
    `${place ?? ""}`,
    ...cells.flatMap(({ text, spread = "" }, i) => [i && text === "–" ? "" : text, ...(i < FIRST_DATASET ? [] : [spread])]),
    ...context,
    seeds,
    sentences(...cells.flatMap((cell, i) => cell.marks.map((mark) => (i ? `${columns[i].title}: ` : "") + mark.sentence))),
  ]);
  return [["Place", ...titles, ...menus, "selection", "seeds", "notes"], ...records].map((fields) => fields.map(inCsv).join(","));
}

const FORMATS = [
  { title: "LaTeX", suffix: "tex", linesOf: asLatex },
  { title: "Markdown", suffix: "md", linesOf: asMarkdown },
  { title: "CSV", suffix: "csv", linesOf: asCsv },
];

function showExport({ title, suffix, linesOf }, sheet) {
  const text = `${linesOf(sheet).join("\n")}\n`;
  const box = element("textarea", { readonly: true, wrap: "off", "aria-label": title }, text);
  const copy = button({}, () => {
    box.select();
    // Unlike navigator.clipboard, this also works on a page that is served without HTTPS.
    if (document.execCommand("copy")) copy.textContent = "Copied";
  }, "Copy");
  const file = { href: URL.createObjectURL(new Blob([text])), download: `leaderboard.${suffix}` };
  showDialog(`This table as ${title}`, box, element("p", {}, copy, " ", element("a", file, "Download")));
}
