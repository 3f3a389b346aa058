// What all parts of the page share.
"use strict";

const LEAST_SHOWN_SHARE = 0.001;
const LONG_WORDS = /(\S{13,})/;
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

// A name such as first_payment_date stays whole if a line can hold it, and otherwise wraps between its words.
function breakable(name) {
  const span = Object.assign(document.createElement("span"), { className: "whole" });
  const pieces = name.split(JOINTS).flatMap((piece) => [document.createElement("wbr"), piece]);
  span.append(...pieces.slice(1));
  return span;
}

function allowBreaks(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    if (!LONG_WORDS.test(text.data) || text.parentElement.closest("script, select, svg, .whole")) continue;
    text.replaceWith(...text.data.split(LONG_WORDS).map((part) => (LONG_WORDS.test(part) ? breakable(part) : part)));
  }
}

function openEverything() {
  for (const details of document.querySelectorAll("details")) details.open = true;
}

allowBreaks(document.body);
window.addEventListener("beforeprint", openEverything);
