// Builds the page's elements. Strings only ever become text nodes, so names from users' files stay text.

const byId = (id) => document.getElementById(id);
const range = (length) => Array.from({length}, (_, i) => i);
const distinct = (items) => [...new Set(items)];

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fill = (id, ...children) => byId(id).replaceChildren(...children.flat().filter((child) => child != null));

const wholeNumbers = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const threeDigits = new Intl.NumberFormat("en", {maximumSignificantDigits: 3});
const figure = (number) => (number >= 1000 ? wholeNumbers : threeDigits).format(number);
const decimals = (number) => (number >= 1000 ? figure(number) : number.toFixed(number >= 100 ? 1 : 2));
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const shortened = (text, length) => (text.length > length ? `${text.slice(0, Math.max(length - 1, 1))}…` : text);

function bytesText(bytes) {
  const power = Math.min(Math.max(Math.floor(Math.log10(bytes) / 3), 0), 4);
  return `${figure(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const meter = (share) => html("span", {class: "meter"}, html("span", {style: `width: ${100 * Math.min(share, 1)}%`}));

// `options` are [value, label] pairs.
function offer(id, options, chosen, onChoice) {
  fill(id, options.map(([value, label]) => html("option", {value}, label)));
  byId(id).value = chosen;
  byId(id).onchange = () => onChoice(byId(id).value);
}

// Only one page of rows is ever in the document. A column has a title, a `key` by which a row sorts (null goes last),
// and optionally `cell` for what is shown in the key's place.
function sortableTable({columns, rows, pageSize, sortedBy = -1, rowAttributes = () => ({})}) {
  const root = html("div");
  const collator = new Intl.Collator("en", {numeric: true});
  let order = rows;
  let direction = 1;
  let first = 0;

  function sort() {
    const keys = rows.map(columns[sortedBy].key);
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    order = range(rows.length)
      .sort((a, b) => (keys[a] == null) - (keys[b] == null) ||
        (keys[a] == null ? 0 : direction * compare(keys[a], keys[b])))
      .map((i) => rows[i]);
  }

  // Drawing replaces the buttons, so the focus and the scrolling are put back.
  function redraw(focused) {
    const scrolled = root.firstChild.scrollLeft;
    draw();
    root.firstChild.scrollLeft = scrolled;
    root.querySelectorAll("button")[focused].focus({preventScroll: true});
  }

  function heading(column, i) {
    const onclick = () => {
      direction = sortedBy === i ? -direction : 1;
      sortedBy = i;
      first = 0;
      sort();
      redraw(i);
    };
    const state = sortedBy !== i ? null : direction > 0 ? "ascending" : "descending";
    return html("th", {class: column.class, "aria-sort": state},
      html("button", {type: "button", onclick}, column.title));
  }

  function pager() {
    const last = Math.min(first + pageSize, rows.length);
    const turn = (label, step, isAtEnd) => {
      const onclick = () => {
        first += step * pageSize;
        redraw(columns.length + (step > 0));
      };
      return html("button", {type: "button", disabled: isAtEnd ? "" : null, onclick}, label);
    };
    return html("div", {class: "controls"}, turn("Previous", -1, first === 0), turn("Next", 1, last === rows.length),
      html("small", {}, `${figure(first + 1)} to ${figure(last)} of ${figure(rows.length)}`));
  }

  function draw() {
    const cell = (column, row) =>
      html("td", {class: column.class}, column.key(row) == null ? "" : (column.cell ?? column.key)(row));
    const body = order.slice(first, first + pageSize)
      .map((row) => html("tr", rowAttributes(row), columns.map((column) => cell(column, row))));
    const table = html("table", {}, html("thead", {}, html("tr", {}, columns.map(heading))), html("tbody", {}, body));
    root.replaceChildren(html("div", {class: "scroller"}, table), rows.length > pageSize ? pager() : "");
  }

  if (sortedBy >= 0) sort();
  draw();
  return root;
}
