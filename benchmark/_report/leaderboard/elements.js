// Building the page. Strings always become text nodes, so no name can turn into markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function part(name) {
  return document.getElementById(`board-${name}`);
}

function button(attributes, onclick, ...children) {
  return Object.assign(element("button", { type: "button", ...attributes }, ...children), { onclick });
}

function sentences(...parts) {
  return parts.filter(Boolean).join(" ");
}

function showDialog(title, ...children) {
  part("dialog-title").textContent = title;
  part("dialog-body").replaceChildren(...children);
  part("dialog").showModal();
}
