// One function a chart. A subject is one GPU, kernel, problem and cache mode; a trial is a position in its columns.

const mostDots = 1500;
const mostHeatCells = 24;
const mostEffectRows = 16;
const timeTitle = "time of a call (µs, log scale)";

const bindingsText = (bindings) => bindings.map(([name, value]) => `${name}=${value}`).join(" ");
const gbPerSecond = (result, us) => result.bytes / us / 1e3;
const nothingToDraw = (why) => html("p", {}, why);

// [series, time] for each of a result's three times that it has.
const landmarksOf = (result) =>
  ["ceiling", "baseline", "winner"].filter((series) => result?.[series])
    .map((series) => [series, result[series].time_us]);

function bandwidthChart(subject, relatives, choose) {
  if (relatives.length === 0) return nothingToDraw("No result has been stored.");
  const sorted = relatives.toSorted((a, b) => a.result.bytes - b.result.bytes);
  const points = sorted.flatMap((each) => landmarksOf(each.result).map(
    ([series, us]) => ({series, each, bytes: each.result.bytes, speed: gbPerSecond(each.result, us)})));
  const plot = new Plot(
    logScale(sorted[0].result.bytes / 1.2, sorted.at(-1)
      .result.bytes * 1.2, "bytes moved by a call (log scale)", {label: bytesText}),
    linearScale(points.reduce((most, point) => Math.max(most, point.speed), 0), "bandwidth (GB/s)"));
  for (const series of ["ceiling", "baseline", "winner"]) {
    const own = points.filter((point) => point.series === series);
    if (own.length === 0) continue;
    plot.legend(series, series);
    plot.line(series, own.map((point) => [point.bytes, point.speed]));
    for (const {each, bytes, speed} of own) {
      const hint = `${series}: ${figure(speed)} GB/s at ${bindingsText(each.problem)}`;
      plot.dot(series, bytes, speed, {hint, onclick: () => choose(each), radius: series === "ceiling" ? 2.5 : 3.5});
      if (each === subject && series === "winner") {
        plot.add(svg("circle", {class: "ring winner", cx: plot.x(bytes), cy: plot.y(speed), r: 7}));
      }
    }
  }
  return plot.node;
}

// `trials` are ranked.
const quantileOf = (subject, trials, share) => subject.time_us[trials[Math.round(share * (trials.length - 1))]];

function timeScale(subject, slowest, landmarks) {
  const times = [quantileOf(subject, subject.ranked, 0), slowest, ...landmarks.map(([, us]) => us)];
  return logScale(Math.min(...times), Math.max(...times), timeTitle);
}

function spreadChart(subject) {
  const bins = 60;
  const landmarks = landmarksOf(subject.result);
  const scale = timeScale(subject, quantileOf(subject, subject.ranked, 1), landmarks);
  const groups = Map.groupBy(subject.ranked, (trial) => Math.floor(bins * scale.at(subject.time_us[trial])));
  const plot =
    new Plot(scale, linearScale(Math.max(...[...groups.values()].map((group) => group.length)), "variants", 1));
  const {left, right, top, bottom} = plot.bounds;
  const width = (right - left) / bins;
  for (const [bin, group] of groups) {
    const y = Math.min(plot.y(group.length), bottom - 1.5);
    const [from, to] = [group[0], group.at(-1)].map((trial) => decimals(subject.time_us[trial]));
    plot.add(svg("rect", {class: "mark variant", x: left + bin * width, y, width: width - 1, height: bottom - y},
      tooltip(`${counted(group.length, "variant")} from ${from} to ${to} µs`)));
  }
  for (const [series, us] of landmarks) {
    plot.stroke(series, [[plot.x(us), top], [plot.x(us), bottom]]);
    plot.legend(series, `${series} ${decimals(us)} µs`);
  }
  return plot.node;
}

function progressChart(subject) {
  const {time_us: times, elapsed_s: seconds} = subject;
  // The slowest variants would squeeze the race among the leaders into a line.
  const slowest = Math.max(quantileOf(subject, subject.ranked, 0.75), 1.25 * quantileOf(subject, subject.ranked, 0));
  const inTurn = subject.ranked.filter((trial) => times[trial] <= slowest)
    .sort((a, b) => seconds[a] - seconds[b] || a - b);
  const end = seconds.reduce((a, b) => Math.max(a, b));
  const ceiling = landmarksOf(subject.result)
    .filter(([series, us]) => series === "ceiling" && 2 * us > times[subject.ranked[0]]);
  const plot = new Plot(linearScale(end, "time spent searching (s)"), timeScale(subject, slowest, ceiling));
  const stride = Math.ceil(inTurn.length / mostDots);
  const steps = [];
  inTurn.forEach((trial, i) => {
    if (i % stride === 0) plot.dot("variant", seconds[trial], times[trial], {radius: 1.8});
    const best = steps.at(-1)?.[1];
    if (best <= times[trial]) return;
    if (best) steps.push([seconds[trial], best]);
    steps.push([seconds[trial], times[trial]]);
  });
  for (const [series, us] of ceiling) {
    plot.line(series, [[0, us], [end, us]]);
    plot.legend(series, series);
  }
  plot.line("winner", [...steps, [end, steps.at(-1)[1]]]);
  plot.legend("winner", "best so far");
  const hidden = subject.ranked.length - inTurn.length;
  plot.legend("variant",
    (stride > 1 ? `one trial in ${stride}` : "a trial") + (hidden ? `; ${figure(hidden)} slower ones lie above` : ""));
  return plot.node;
}

// The parameters that vary among the correct variants, the most telling first. `groups` holds each value's trials, the
// fastest first, and `effect` is what the worst value costs when everything else is at its best.
function effectsOf(subject) {
  const effects = subject.axes.map((axis) => {
    const groups = [...Map.groupBy(subject.ranked, (trial) => axis.column[trial])];
    const [best, worst] = [groups[0], groups.at(-1)].map(([, trials]) => subject.time_us[trials[0]]);
    return {axis, groups, effect: worst / best};
  });
  return effects.filter(({groups}) => groups.length > 1).sort((a, b) => b.effect - a.effect);
}

// Of a long list, only the values with the fastest variants.
const shownGroups = (groups, most) => groups.slice(0, most).sort(([a], [b]) => a - b);

function effectCharts(subject, effects) {
  const [width, left, right, rowHeight] = [380, 72, 320, 17];
  const quantile = (trials, share) => quantileOf(subject, trials, share);
  const fastest = quantile(subject.ranked, 0);
  const slowest = Math.max(...effects.flatMap(
    ({groups}) => groups.slice(0, mostEffectRows).map(([, trials]) => quantile(trials, 0.75))));
  const scale = logScale(fastest, slowest, timeTitle, {mostTicks: 5});
  const x = (us) => left + scale.at(us) * (right - left);
  return effects.map(({axis, groups, effect}) => {
    const rows = shownGroups(groups, mostEffectRows);
    const bottom = rows.length * rowHeight + 4;
    const node = canvas(width, bottom + 32, `${timeTitle} against ${axis.name}`);
    for (const tick of scale.ticks) {
      node.append(svg("line", {class: "grid", x1: x(tick), x2: x(tick), y1: 2, y2: bottom}),
        textAt(x(tick), bottom + 9, "middle", figure(tick)));
    }
    node.append(textAt((left + right) / 2, bottom + 24, "middle", timeTitle));
    rows.forEach(([value, trials], row) => {
      const y = (row + 0.5) * rowHeight + 2;
      const [best, lower, median, upper] = [0, 0.25, 0.5, 0.75].map((share) => quantile(trials, share));
      node.append(svg("g", {},
        tooltip(`${axis.name}=${axis.values[value]}: ${counted(trials.length, "variant")}, ` +
          `the fastest ${decimals(best)} µs, the median ${decimals(median)} µs`),
        textAt(left - 6, y, "end", shortened(axis.values[value], 10)),
        textAt(width - 2, y, "end", decimals(best), {"font-weight": best === fastest ? "bold" : null}),
        svg("line", {class: "ring variant", x1: x(best), x2: x(lower), y1: y, y2: y}),
        svg("rect", {class: "mark variant", x: x(lower), y: y - 4, width: x(upper) - x(lower), height: 8}),
        svg("circle", {class: "mark winner", cx: x(best), cy: y, r: 3.5})));
    });
    const cut = rows.length < groups.length ? `; the best ${rows.length} of ${groups.length} values` : "";
    return html("div", {}, html("h3", {}, `${axis.name} `, html("small", {}, `up to ${effect.toFixed(2)}×${cut}`)),
      node);
  });
}

// Of the most telling parameters, the two that were tried in the most combinations.
function richestPair(subject, effects) {
  const leaders = range(Math.min(effects.length, 4));
  const sample = subject.ranked.slice(0, 5000);
  const combinations = (pair) => new Set(sample.map((trial) => pair.map((i) => effects[i].axis.column[trial]).join()))
    .size;
  const pairs = leaders.flatMap((x) => range(x).map((y) => [x, y])).map((pair) => [combinations(pair), pair]);
  return pairs.sort(([a], [b]) => b - a)[0]?.[1] ?? [0, 0];
}

// From pale yellow for the fastest to deep blue, falling evenly in lightness. It reads on both backgrounds.
const heatColour = (share) => `oklch(${0.93 - 0.55 * share} ${0.13 - 0.03 * share} ${105 + 165 * share})`;

function heatMap(subject, across, down) {
  const [left, right, top, bottom] = [92, plotWidth - 92, 6, plotHeight - 48];
  const [columns, rows] = [across, down].map(({groups}) => shownGroups(groups, mostHeatCells).map(([value]) => value));
  const keyOf = (column, row) => column * down.axis.values.length + row;
  const cells = Map.groupBy(subject.ranked, (trial) => keyOf(across.axis.column[trial], down.axis.column[trial]));
  const times = columns.flatMap((column) => rows.map((row) => subject.time_us[cells.get(keyOf(column, row))?.[0]]))
    .filter((us) => us != null).sort((a, b) => a - b);
  const fastest = subject.time_us[subject.ranked[0]];
  // A few dreadful cells must not wash out the differences among the good ones.
  const slowest = Math.min(Math.max(times[Math.round(0.85 * (times.length - 1))], 1.1 * fastest), 3 * fastest);
  const [width, height] = [(right - left) / columns.length, (bottom - top) / rows.length];
  const node = canvas(plotWidth, plotHeight - 6, `the fastest time at each ${down.axis.name} and ${across.axis.name}`);

  columns.forEach((column, i) => rows.forEach((row, j) => {
    const box = {x: left + i * width + 1, y: top + j * height + 1, width: width - 2, height: height - 2, rx: 2};
    const where = `${down.axis.name}=${down.axis.values[row]} ${across.axis.name}=${across.axis.values[column]}`;
    const trials = cells.get(keyOf(column, row));
    if (!trials) {
      return node.append(svg("rect", {...box, class: "untried"}, tooltip(`${where}: no correct variant was tried`)));
    }
    const us = subject.time_us[trials[0]];
    const share = Math.min(Math.log(us / fastest) / Math.log(slowest / fastest), 1);
    const label = textAt(box.x + box.width / 2, box.y + box.height / 2, "middle", decimals(us),
      {class: share < 0.6 ? "on-light" : "on-dark", "font-weight": us === fastest ? "bold" : null});
    node.append(svg("g", {class: "cell"},
      tooltip(`${where}: ${decimals(us)} µs, of ${counted(trials.length, "variant")}`),
      svg("rect", {...box, fill: heatColour(share)}), width >= 40 && height >= 14 ? label : null));
  }));

  const skip = Math.ceil(32 / width);
  columns.forEach((column, i) => i % skip === 0 && node.append(
    textAt(left + (i + 0.5) * width, bottom + 11, "middle",
      shortened(across.axis.values[column], Math.floor(skip * width / 7)))));
  rows.forEach((row, j) => j % Math.ceil(12 / height) === 0 && node.append(
    textAt(left - 6, top + (j + 0.5) * height, "end", shortened(down.axis.values[row], 10))));
  const titleOf = ({axis, groups}) =>
    shortened(axis.name, 24) + (groups.length > mostHeatCells ? ` (the best ${mostHeatCells})` : "");
  node.append(textAt((left + right) / 2, bottom + 31, "middle", titleOf(across)),
    textAt(-(top + bottom) / 2, 8, "middle", titleOf(down), {transform: "rotate(-90)"}));

  const shades = 24;
  for (const shade of range(shades)) {
    node.append(svg("rect", {x: right + 10, y: top + 1 + shade * (bottom - top - 2) / shades, width: 10,
      height: (bottom - top) / shades + 0.5, fill: heatColour(shade / (shades - 1))}));
  }
  const more = times.at(-1) > slowest ? "+" : "";
  node.append(textAt(right + 24, top + 7, "start", `${figure(fastest)} µs`),
    textAt(right + 24, bottom - 7, "start", `${figure(slowest)}${more} µs`));
  return node;
}
