// The threshold's slider, and what each threshold does on the holdout.
"use strict";

// The table has the suggested threshold, the chosen one, and those of these that aren't many times below the suggested.
const ROUND_THRESHOLDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9];
const MOST_TIMES_BELOW = 7;

const curves = embedded("threshold-data");
const slider = byId("threshold-slider");
const classChoice = byId("threshold-class");

// In whole numbers, but for a share so near either end that it would round to none or all.
function inHundred(share) {
  const hundredths = 100 * share;
  if (share === 0 || share === 1 || (hundredths >= 1 && hundredths <= 99)) return hundredths.toFixed(0);
  return percent(share).replace("%", "").replace("<", "under ").replace(">", "over ");
}

// The text for each element with that data-figure, at the k-th threshold for class c.
function figuresAt(c, k) {
  const [threshold, flagged, caught] = [curves.thresholds[k], curves.flagged[c][k], curves.caught[c][k]];
  const baseRate = curves.cases[c] / sum(curves.cases);
  const precision = caught / flagged;
  return {
    anyFlagged: flagged > 0,
    label: classChoice.querySelector(`[value="${c}"]`).text,
    threshold: `${Number((100 * threshold).toFixed(1))}%`,
    flagged: inHundred(flagged / sum(curves.cases)),
    recall: `${inHundred(caught / curves.cases[c])}%`,
    precision: flagged ? `${inHundred(precision)}%` : "–",
    baseRate: `${inHundred(baseRate)}%`,
    lift: flagged ? `${(precision / baseRate).toFixed(1)}×` : "–",
    costRatio: String(Number(((1 - threshold) / threshold).toPrecision(2))),
  };
}

function fillIn(root, figures) {
  for (const element of root.querySelectorAll("[data-figure]")) element.textContent = figures[element.dataset.figure];
  for (const element of root.querySelectorAll("[data-if-flagged]")) element.hidden = !figures.anyFlagged;
  allowBreaks(root);
}

function thresholdRow(c, k) {
  const row = fromTemplate("threshold-row");
  fillIn(row, figuresAt(c, k));
  row.classList.toggle("chosen", k === slider.valueAsNumber);
  row.querySelector(".tag").hidden = k !== curves.suggested[c];
  row.addEventListener("click", () => showThreshold(k));
  return row;
}

function showThreshold(chosen) {
  const c = Number(classChoice.value);
  const figures = figuresAt(c, chosen);
  slider.value = chosen;
  slider.ariaValueText = figures.threshold;
  fillIn(byId("threshold-outcome"), figures);
  fillIn(byId("threshold-advice"), figuresAt(c, curves.suggested[c]));
  const round = ROUND_THRESHOLDS.filter((each) => each * MOST_TIMES_BELOW > curves.thresholds[curves.suggested[c]]);
  const isTelling = (k) => round.includes(curves.thresholds[k]) && curves.flagged[c][k] > 0;
  const isListed = (k) => k === chosen || k === curves.suggested[c] || isTelling(k);
  const listed = range(curves.thresholds.length).filter(isListed);
  byId("threshold-rows").replaceChildren(...listed.map((k) => thresholdRow(c, k)));
}

function showSuggestion() {
  showThreshold(curves.suggested[classChoice.value]);
}

slider.max = curves.thresholds.length - 1;
slider.addEventListener("input", () => showThreshold(slider.valueAsNumber));
classChoice.addEventListener("change", showSuggestion);
showSuggestion();
fillIn(byId("in-short"), figuresAt(Number(classChoice.value), slider.valueAsNumber));
