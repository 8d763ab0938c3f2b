// Scales, axes and marks. A scale maps its values to the span from 0 to 1.

const plotWidth = 580;
const plotHeight = 290;

function linearScale(high, title, leastStep = 0) {
  const rough = Math.max(high / 7, leastStep, 1e-6);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((multiple) => multiple * decade >= rough);
  const steps = Math.max(Math.ceil(high / step), 1);
  return {title, label: figure, ticks: range(steps + 1).map((i) => i * step), at: (value) => value / (steps * step)};
}

function logScale(low, high, title, {label = figure, mostTicks = 7} = {}) {
  const margin = Math.max((high / low) ** 0.04, 1.02);
  low /= margin;
  high *= margin;
  const decades = range(Math.ceil(Math.log10(high / low)) + 2).map((i) => 10 ** (Math.floor(Math.log10(low)) + i));
  const ticksAt = (multiples) =>
    decades.flatMap((decade) => multiples.map((multiple) => multiple * decade))
      .filter((tick) => low <= tick && tick <= high);
  // From the finest set of round numbers to the coarsest; the first that is not crowded serves.
  const evenly = (step) => range(Math.round(9 / step)).map((i) => 1 + i * step);
  const sets =
    [evenly(0.02), evenly(0.1), evenly(0.2), evenly(0.5), evenly(1), [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]];
  const ticks = sets.map(ticksAt).find((set) => set.length <= mostTicks) ?? ticksAt([1]);
  return {title, label, ticks, at: (value) => Math.log(value / low) / Math.log(high / low)};
}

const tooltip = (text) => (text ? svg("title", {}, text) : null);
const textAt = (x, y, anchor, text, attributes = {}) =>
  svg("text", {x, y, "text-anchor": anchor, "dominant-baseline": "central", ...attributes}, text);
const canvas = (width, height, label) =>
  svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label});

class Plot {
  constructor(horizontal, vertical) {
    const [left, right, top, bottom] = [60, plotWidth - 18, 28, plotHeight - 42];
    this.x = (value) => left + horizontal.at(value) * (right - left);
    this.y = (value) => bottom - vertical.at(value) * (bottom - top);
    this.bounds = {left, right, top, bottom};
    this.legendX = left;
    this.node = canvas(plotWidth, plotHeight, `${vertical.title} against ${horizontal.title}`);
    for (const tick of horizontal.ticks) {
      const x = this.x(tick);
      this.add(svg("line", {class: "grid", x1: x, x2: x, y1: top, y2: bottom + 4}),
        textAt(x, bottom + 13, "middle", horizontal.label(tick)));
    }
    for (const tick of vertical.ticks) {
      const y = this.y(tick);
      this.add(svg("line", {class: "grid", x1: left - 4, x2: right, y1: y, y2: y}),
        textAt(left - 8, y, "end", vertical.label(tick)));
    }
    this.add(textAt((left + right) / 2, plotHeight - 9, "middle", horizontal.title),
      textAt(-(top + bottom) / 2, 8, "middle", vertical.title, {transform: "rotate(-90)"}));
  }

  add(...nodes) {
    this.node.append(...nodes);
  }

  // In the picture's own coordinates.
  stroke(series, corners) {
    this.add(svg("polyline", {class: `line ${series}`, points: corners.join(" ")}));
  }

  line(series, points) {
    this.stroke(series, points.map(([x, y]) => [this.x(x), this.y(y)]));
  }

  dot(series, x, y, {radius = 3.5, hint, onclick} = {}) {
    const attributes =
      {class: `mark ${series}${onclick ? " link" : ""}`, cx: this.x(x), cy: this.y(y), r: radius, onclick};
    this.add(svg("circle", attributes, tooltip(hint)));
  }

  legend(series, text) {
    const x = this.legendX;
    this.add(series === "variant" ? svg("circle", {class: "mark variant", cx: x + 13, cy: 10, r: 3})
      : svg("line", {class: `line ${series}`, x1: x, x2: x + 16, y1: 10, y2: 10}), textAt(x + 22, 10, "start", text));
    this.legendX += 40 + 6.2 * text.length;
  }
}
