// Fills the page from its data, and draws the chosen subject.

const report = JSON.parse(byId("data").textContent);
const subjects = report.subjects;
let chosen = null;

const stateWarnings = {
  edited: "The space has been edited since this was measured, and the winner is as it was.",
  stale: "Stale: the kernel or its space has changed since this was measured.",
  space_missing: "The space file was not found, so this may be stale.",
  trials_only: "No winner is stored for these trials: their run was interrupted, pinned with --set, or a debug build.",
};
const flagWarnings = {
  above_memory_peak: "The winner's time implies more than the memory's peak; check the space's bytes.",
  other_process: "Another process was using the GPU.",
  clocks_dipped: "The GPU's clocks dipped.",
  unsteady: "The finals were far slower than the search.",
};

// Done when a subject is first shown, so that a large report opens as fast as a small one.
function unpack(subject) {
  if (subject.ranked) return;
  const trials = range(subject.outcome.length);
  for (const axis of subject.axes) {
    const {digits, packed} = axis;
    axis.column = trials.map((trial) => parseInt(packed.slice(trial * digits, (trial + 1) * digits), 16));
  }
  subject.ranked = trials.filter((trial) => subject.outcome[trial] === 0)
    .sort((a, b) => subject.time_us[a] - subject.time_us[b]);
}

const problemText = (subject) => `${bindingsText(subject.problem) || "default"}, ${subject.cache}`;
const shareOfCeiling = ({result}) => result?.ceiling && result.ceiling.time_us / result.winner.time_us;
const speedUp = ({result}) => result?.baseline && result.baseline.time_us / result.winner.time_us;
const numberColumn = (title, key, text = figure) => ({title, key, class: "number", cell: (row) => text(key(row))});

function overviewTable() {
  const show = (subject) => {
    choose(subject);
    byId("subject").scrollIntoView({behavior: "smooth"});
  };
  return sortableTable({
    rows: subjects,
    pageSize: 15,
    rowAttributes: (subject) => ({
      tabindex: 0,
      class: subject === chosen ? "chosen" : null,
      "data-subject": subjects.indexOf(subject),
      onclick: () => show(subject),
      onkeydown: (event) => {
        if (event.key === "Enter") show(subject);
      },
    }),
    columns: [
      {title: "GPU", key: (subject) => subject.gpu},
      {title: "kernel", key: (subject) => subject.kernel},
      {title: "problem, cache", class: "prose", key: problemText},
      numberColumn("time (µs)", ({result}) => result?.winner.time_us, decimals),
      numberColumn("GB/s", ({result}) => result && gbPerSecond(result, result.winner.time_us)),
      numberColumn("of the ceiling", shareOfCeiling, (share) => [`${(100 * share).toFixed(1)}%`, meter(share)]),
      numberColumn("speed-up", speedUp, (ratio) => `${decimals(ratio)}×`),
      numberColumn("trials", (subject) => subject.outcome.length),
      {title: "state", key: (subject) => subject.state.replace("_", " ") + (subject.replayed ? ", replay" : "")},
    ],
  });
}

function figureCards(subject) {
  const {result} = subject;
  if (!result) return [];
  const card = (label, value, detail) =>
    html("div", {class: "card"}, html("small", {}, label), html("strong", {}, value), html("small", {}, detail));
  const {winner, baseline, ceiling, search} = result;
  const work =
    result.flops ? `${figure(result.flops / winner.time_us / 1e3)} GFLOP/s` : `${bytesText(result.bytes)} a call`;
  return [
    card("winner", `${decimals(winner.time_us)} µs`,
      `± ${winner.spread_percent.toFixed(1)}%, on ${result.measured_at.slice(0, 10)}`),
    card("bandwidth", `${figure(gbPerSecond(result, winner.time_us))} GB/s`, work),
    ceiling && card("of the ceiling", `${(100 * shareOfCeiling(subject)).toFixed(1)}%`,
      `a copy takes ${decimals(ceiling.time_us)} µs`),
    baseline &&
      card("speed-up", `${decimals(speedUp(subject))}×`, `the baseline takes ${decimals(baseline.time_us)} µs`),
    card("variants tried", `${figure(search.evaluations)} of ${figure(search.variants)}`,
      `${search.strategy}, in ${figure(search.wall_s)} s`),
    html("div", {class: "card wide"}, html("small", {}, "winner"),
      winner.config.map((binding) => html("span", {class: "chip"}, bindingsText([binding])))),
  ];
}

function warningsOf(subject) {
  const texts = [
    subject.replayed && "This is a replay of recorded times; no GPU was used.",
    stateWarnings[subject.state],
    subject.result?.oracle === "baseline" &&
      "There is no reference, so variants were compared with the baseline variant.",
    ...(subject.result?.flags ?? []).map((flag) => flagWarnings[flag]),
  ];
  return texts.filter(Boolean).map((text) => html("p", {class: "warning"}, text));
}

function failuresTable(subject) {
  const total = subject.outcome.length;
  const failed = range(total).filter((trial) => subject.outcome[trial] !== 0);
  if (failed.length === 0) {
    return nothingToDraw(total > 0 ? `None in ${counted(total, "trial")}.` : "No trials were logged.");
  }
  const commonestReason = (trials) => {
    const reasons =
      [...Map.groupBy(trials.filter((trial) => subject.reason[trial] > 0), (trial) => subject.reason[trial])];
    return subject.reasons[reasons.sort((a, b) => b[1].length - a[1].length)[0]?.[0] ?? 0];
  };
  return sortableTable({
    rows: [...Map.groupBy(failed, (trial) => subject.outcome[trial])].sort((a, b) => b[1].length - a[1].length),
    pageSize: report.outcomes.length,
    columns: [
      {title: "kind", key: ([outcome]) => report.outcomes[outcome]},
      numberColumn("variants", ([, trials]) => trials.length),
      numberColumn("of all tried", ([, trials]) => trials.length / total, (share) =>
        [`${figure(100 * share)}%`, meter(share)]),
      {title: "commonest reason", class: "prose", key: ([, trials]) => commonestReason(trials)},
    ],
  });
}

function trialsTable(subject) {
  const time = (trial) => (subject.outcome[trial] === 0 ? subject.time_us[trial] : null);
  const outcome = (trial) => report.outcomes[subject.outcome[trial]];
  const parameters = subject.axes.map((axis) => ({
    title: axis.name, class: "number", key: (trial) => axis.column[trial], cell: (trial) =>
      axis.values[axis.column[trial]],
  }));
  const outcomes = {title: "outcome", key: outcome, cell: outcome};
  const tests = byId("filter").value.split(/[\s,]+/).filter((term) => term.includes("=")).map((term) => {
    const [name, ...value] = term.split("=");
    const column = [...parameters, outcomes].find(({title}) => title === name);
    return (trial) => column?.cell(trial) === value.join("=");
  });
  const rows = range(subject.outcome.length).filter((trial) => tests.every((test) => test(trial)));
  if (rows.length === 0) {
    return nothingToDraw(tests.length > 0 ? "No trial matches the filter." : "No trials were logged.");
  }
  return sortableTable({
    rows,
    pageSize: 25,
    sortedBy: 0,
    rowAttributes: (trial) => ({title: subject.reasons[subject.reason[trial]] || null}),
    columns: [numberColumn("time (µs)", time, decimals), outcomes, ...parameters,
      numberColumn("registers", (trial) => subject.registers[trial] || null),
      numberColumn("tried at (s)", (trial) => subject.elapsed_s[trial])],
  });
}

function drawHeatMap(subject, effects, x, y) {
  const options = effects.map(({axis}, i) => [i, axis.name]);
  // Choosing the other side's parameter swaps the two.
  offer("heat-x", options, x, (next) => drawHeatMap(subject, effects, +next, +next === y ? x : y));
  offer("heat-y", options, y, (next) => drawHeatMap(subject, effects, +next === x ? y : x, +next));
  fill("heat",
    effects.length < 2 ? nothingToDraw("Fewer than two parameters vary.") : heatMap(subject, effects[x], effects[y]));
}

function drawSearch(subject) {
  const isEmpty = subject.ranked.length === 0;
  const orNothing = (chart) => (isEmpty ? nothingToDraw("No correct trial was logged.") : chart(subject));
  const effects = isEmpty ? [] : effectsOf(subject);
  fill("spread", orNothing(spreadChart));
  fill("progress", orNothing(progressChart));
  fill("effects", effects.length > 0 ? effectCharts(subject, effects) : nothingToDraw("No parameter varies."));
  drawHeatMap(subject, effects, ...richestPair(subject, effects));
  fill("failures", failuresTable(subject));
  byId("filter").value = "";
  byId("filter").oninput = () => fill("trials", trialsTable(subject));
  byId("filter").oninput();
}

function choose(subject) {
  chosen = subject;
  unpack(subject);
  const onGpu = subjects.filter((each) => each.gpu === subject.gpu);
  const ofKernel = onGpu.filter((each) => each.kernel === subject.kernel);
  const offerField = (field, among) =>
    offer(field, distinct(among.map((each) => each[field])).map((name) => [name, name]), subject[field], (name) => {
      const candidates = among.filter((each) => each[field] === name);
      const alike = candidates.filter((each) => each.kernel === subject.kernel);
      choose(alike.find((each) => problemText(each) === problemText(subject)) ?? alike[0] ?? candidates[0]);
    });
  offerField("gpu", subjects);
  offerField("kernel", onGpu);
  offer("problem", ofKernel.map((each, i) => [i, problemText(each)]), ofKernel.indexOf(subject), (i) =>
    choose(ofKernel[i]));
  for (const row of document.querySelectorAll("[data-subject]")) {
    row.classList.toggle("chosen", subjects[row.dataset.subject] === subject);
  }

  fill("warnings", warningsOf(subject));
  fill("figures", figureCards(subject));
  // Stale results are never drawn in one line with current ones.
  const relatives = ofKernel.filter((each) => each.result && each.choices === subject.choices &&
    each.cache === subject.cache && (each.state === subject.state || (!subject.result && each.state === "current")));
  fill("bandwidth-scope",
    `Every tuned shape${subject.choices ? ` with ${subject.choices}` : ""}, with a ${subject.cache} cache.`);
  fill("bandwidth", bandwidthChart(subject, relatives, choose));
  drawSearch(subject);
}

byId("theme").onclick = () => {
  const {style} = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};

fill("totals", [
  counted(distinct(subjects.map((subject) => subject.gpu)).length, "GPU"),
  counted(distinct(subjects.map((subject) => subject.kernel)).length, "kernel"),
  counted(subjects.length, "problem"),
  counted(subjects.reduce((sum, subject) => sum + subject.outcome.length, 0), "trial"),
].join(" · "));
fill("overview", overviewTable());
fill("skipped", report.skipped.map((why) => html("p", {class: "warning"}, `Skipped ${why}`)));
choose(subjects.reduce((most, each) => (each.outcome.length > most.outcome.length ? each : most)));
