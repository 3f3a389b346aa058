// The calculator: it reads the findings, asks engine.js, and shows the answer.
"use strict";

const SHOWN_CLASSES = 8;
const SHOWN_TESTS = 5;
const CLASSES_IN_ONE_LINE = 2;
// A test is worth suggesting if it gives this many nats, and settles this share of the doubt that is left.
const LEAST_INFORMATION = 0.0005;
const LEAST_SHARE_OF_DOUBT = 0.005;
const SETTLED = 0.01; // A case needs no more tests once this share of the doubt at the start is all that is left.

const calculator = embedded("calculator-data");
const form = byId("findings");
const fields = [...form.querySelectorAll(".field")].map((box) => ({
  box,
  position: Number(box.dataset.position),
  name: box.querySelector("label").textContent,
  select: box.querySelector("select"),
  number: box.querySelector("input"),
  hint: box.querySelector(".hint"),
}));

const levelOf = (field) => Number(field.select.value);
const isKnown = (field) => levelOf(field) !== UNKNOWN;

// A special code has a level of its own, and a number that equals a cut falls below it.
function levelOfNumber({ exact, cuts }, number) {
  if (Number.isNaN(number)) return UNKNOWN;
  return new Map(exact).get(number) ?? cuts.filter((cut) => cut < number).length;
}

function barRow(template, name, value, share) {
  const row = fromTemplate(template);
  row.dataset.value = value;
  row.querySelector(".name").textContent = name;
  row.querySelector("i").style.width = `${100 * share}%`;
  row.querySelector(".number").textContent = percent(share);
  return row;
}

function showProbabilities(probabilities) {
  const classes = calculator.classes.map((label, c) => ({ label, chance: probabilities[c] }));
  const falling = [...classes].sort((one, other) => other.chance - one.chance);
  let shown = classes;
  if (classes.length > SHOWN_CLASSES) {
    const rest = falling.slice(SHOWN_CLASSES - 1);
    const remainder = { label: `the other ${rest.length} together`, chance: sum(rest.map(({ chance }) => chance)) };
    shown = [...falling.slice(0, SHOWN_CLASSES - 1), remainder];
  }
  byId("probabilities").replaceChildren(...shown.map(({ label, chance }) => barRow("class-row", label, chance, chance)));
  const leaders = falling.slice(0, CLASSES_IN_ONE_LINE).map(({ label, chance }) => `${label} ${percent(chance)}`);
  byId("short-answer").textContent = leaders.join(" · ");
}

function showDecision(probabilities) {
  const expected = probabilities.map((_, answer) => sum(calculator.costs.map((row, c) => probabilities[c] * row[answer])));
  byId("decision").textContent = calculator.classes[expected.indexOf(Math.min(...expected))];
}

function showTests({ probabilities, information }) {
  const doubt = entropy(probabilities);
  const nats = (field) => information[field.position];
  const isOpen = doubt > SETTLED * entropy(calculator.network.logPrior.map(Math.exp));
  const leastNats = Math.max(LEAST_INFORMATION, LEAST_SHARE_OF_DOUBT * doubt);
  const useful = fields.filter((field) => isOpen && !isKnown(field) && nats(field) >= leastNats);
  useful.sort((one, other) => nats(other) - nats(one));
  const rows = useful.slice(0, SHOWN_TESTS).map((field) => {
    const row = barRow("test-row", field.name, nats(field), nats(field) / doubt);
    row.querySelector("i").style.width = `${(100 * nats(field)) / nats(useful[0])}%`;
    row.addEventListener("click", () => goTo(field));
    return row;
  });
  byId("tests").replaceChildren(...rows);
  byId("some-tests").hidden = !rows.length;
  byId("no-tests").hidden = rows.length > 0;
}

// The list has every finding, even one whose field the filter hides.
function showFindings() {
  const items = fields.filter(isKnown).map((field) => {
    const item = fromTemplate("finding");
    const button = item.querySelector("button");
    item.querySelector("span").textContent = `${field.name}: ${field.number?.value || field.select.selectedOptions[0].text}`;
    button.ariaLabel = `Forget ${field.name}`;
    button.addEventListener("click", () => choose(field, UNKNOWN));
    return item;
  });
  byId("known").replaceChildren(...items);
  byId("nothing-known").hidden = items.length > 0;
}

function hintFor(field, chances) {
  if (field.number?.validity.badInput) return "That is not a number.";
  if (isKnown(field) || !calculator.expectsLevels) return "";
  const likeliest = chances.indexOf(Math.max(...chances));
  return `likeliest: ${field.select.querySelector(`[value="${likeliest}"]`).text} (${percent(chances[likeliest])})`;
}

function update() {
  const levels = calculator.network.nLevels.map(() => UNKNOWN);
  for (const field of fields) levels[field.position] = levelOf(field);
  const answer = infer(calculator.network, levels);
  showProbabilities(answer.probabilities);
  if (calculator.costs) showDecision(answer.probabilities);
  showTests(answer);
  showFindings();
  for (const field of fields) {
    field.box.classList.toggle("known", isKnown(field));
    field.hint.textContent = hintFor(field, answer.chances[field.position]);
  }
  allowBreaks(byId("calculator"));
}

function choose(field, level) {
  field.select.value = level;
  if (field.number) field.number.value = "";
  update();
}

function filterFields(text) {
  byId("search").value = text;
  for (const field of fields) field.box.hidden = !field.name.toLowerCase().includes(text.toLowerCase());
}

function goTo(field) {
  filterFields("");
  field.box.scrollIntoView({ block: "center" });
  (field.number ?? field.select).focus({ preventScroll: true });
}

for (const field of fields) {
  field.select.addEventListener("change", () => choose(field, levelOf(field)));
  field.number?.addEventListener("input", () => {
    field.select.value = levelOfNumber(calculator.numberLookups[field.position], field.number.valueAsNumber);
    update();
  });
}
byId("search").addEventListener("input", (event) => filterFields(event.target.value));
byId("clear").addEventListener("click", () => {
  form.reset();
  filterFields("");
  update();
});
form.addEventListener("submit", (event) => event.preventDefault());
update();
