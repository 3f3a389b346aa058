// Exact inference for one case, as in banlearn/model/questions.py. A component is a class with one of its subtypes.
"use strict";

const network = JSON.parse(document.getElementById("network-data").textContent);
const selects = [];
for (const select of document.querySelectorAll("#findings select")) selects[select.dataset.position] = select;

const SHOWN_CLASSES = 8;
const SHOWN_TESTS = 5;
const TINY = 1e-300;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), -Infinity);
const ofClass = (byClass, c) => byClass[byClass.length === 1 ? 0 : c]; // the classes may share their tilts

// ln P(c, h, findings) up to a constant, and P(attribute i is x | c, h, findings).
function component(c, h, levels) {
  const logs = network.tilts.map((tilt, i) =>
    ofClass(tilt, c)[h].map((value, x) => (levels[i] < 0 || levels[i] === x ? value : -Infinity)),
  );
  const below = [];
  const messages = [];
  let score = network.logPrior[c] + ofClass(network.bias, c)[h];
  for (const i of [...network.downward].reverse()) {
    const peak = largest(logs[i]);
    const parent = network.parents[i];
    score += peak;
    below[i] = logs[i].map((value) => Math.exp(value - peak));
    messages[i] = network.tables[i][c].map((row) => Math.max(sum(row.map((entry, x) => entry * below[i][x])), TINY));
    if (parent === null) score += Math.log(messages[i][0]);
    else messages[i].forEach((message, p) => (logs[parent][p] += Math.log(message)));
  }
  const beliefs = [];
  for (const i of network.downward) {
    const above = network.parents[i] === null ? [1] : beliefs[network.parents[i]];
    const table = network.tables[i][c];
    beliefs[i] = below[i].map((own, x) => own * sum(above.map((share, p) => (share / messages[i][p]) * table[p][x])));
  }
  return { c, score, beliefs };
}

function information(joint) {
  const byClass = joint.map(sum);
  const byLevel = joint[0].map((_, x) => sum(joint.map((row) => row[x])));
  const terms = joint.flatMap((row, c) =>
    row.map((both, x) => (both > TINY ? both * (Math.log(both / byClass[c]) - Math.log(byLevel[x])) : 0)),
  );
  return Math.max(sum(terms), 0);
}

// levels[i] is -1 for an attribute that isn't known.
function answer(levels) {
  const components = network.classes.flatMap((_, c) => network.bias[0].map((_, h) => component(c, h, levels)));
  const peak = largest(components.map((each) => each.score));
  const total = sum(components.map((each) => Math.exp(each.score - peak)));
  const probabilities = network.classes.map(() => 0);
  const joints = network.tilts.map((tilt) => network.classes.map(() => tilt[0][0].map(() => 0)));
  for (const { c, score, beliefs } of components) {
    const chance = Math.exp(score - peak) / total;
    probabilities[c] += chance;
    beliefs.forEach((belief, i) => belief.forEach((share, x) => (joints[i][c][x] += chance * share)));
  }
  const tests = joints.flatMap((joint, i) => (levels[i] < 0 ? [[network.names[i], information(joint)]] : []));
  return { probabilities: network.classes.map((label, c) => [label, probabilities[c]]), tests };
}

function showBars(id, pairs, scale, format) {
  const rows = pairs.map(([name, value]) => {
    const row = document.getElementById("bar-row").content.firstElementChild.cloneNode(true);
    row.dataset.value = value;
    row.querySelector(".name").textContent = name;
    row.querySelector("i").style.width = `${(100 * value) / (scale || 1)}%`;
    row.querySelector(".number").textContent = format(value);
    return row;
  });
  document.getElementById(id).replaceChildren(...rows);
}

function update() {
  const { probabilities, tests } = answer(selects.map((select) => Number(select.value)));
  const falling = (one, other) => other[1] - one[1];
  if (probabilities.length > SHOWN_CLASSES) probabilities.sort(falling);
  tests.sort(falling);
  showBars("probabilities", probabilities.slice(0, SHOWN_CLASSES), 1, (value) => `${(100 * value).toFixed(1)}%`);
  showBars("tests", tests.slice(0, SHOWN_TESTS), tests[0]?.[1], (value) => value.toFixed(3));
  for (const select of selects) select.classList.toggle("known", select.value !== "-1");
}

const form = document.getElementById("findings");
form.addEventListener("change", update);
form.addEventListener("reset", () => setTimeout(update));
document.getElementById("search")?.addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  selects.forEach((select, i) => (select.parentElement.hidden = !network.names[i].toLowerCase().includes(wanted)));
});
window.addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
update();
