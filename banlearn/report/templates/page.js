// What all parts of the page share.
"use strict";

const LEAST_SHOWN_SHARE = 0.001;
const LONG_WORD = /\S{13}/;
const JOINTS = /(?<=[_/.:])(?=\p{L})|(?<=\p{Ll})(?=\p{Lu})/u;

const byId = (id) => document.getElementById(id);
const embedded = (id) => JSON.parse(byId(id).textContent);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

// Rounding never makes a probability look certain or impossible.
function percent(chance) {
  const plain = (share) => `${(100 * share).toFixed(1)}%`;
  if (chance < LEAST_SHOWN_SHARE) return `<${plain(LEAST_SHOWN_SHARE)}`;
  return chance > 1 - LEAST_SHOWN_SHARE ? `>${plain(1 - LEAST_SHOWN_SHARE)}` : plain(chance);
}

// Let long names such as first_payment_date wrap between their words, and not inside one.
function allowBreaks(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    if (!LONG_WORD.test(text.data) || text.parentElement.closest("script, select, svg")) continue;
    const pieces = text.data.split(JOINTS).flatMap((piece) => [document.createElement("wbr"), piece]);
    text.replaceWith(...pieces.slice(1));
  }
}

function openEverything() {
  for (const details of document.querySelectorAll("details")) details.open = true;
}

allowBreaks(document.body);
window.addEventListener("beforeprint", openEverything);
