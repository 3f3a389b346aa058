// Exact inference for one case. It runs the plan of banlearn/inference/plan.py on the model's factors.
// In a case, levels[i] is attribute i's level, or UNKNOWN. A component is a class with one of its subtypes.
"use strict";

const UNKNOWN = -1;

const range = (length) => Array.from({ length }, (_, k) => k);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function logSum(logs) {
  const peak = logs.reduce((most, log) => Math.max(most, log));
  return peak + Math.log(sum(logs.map((log) => Math.exp(log - peak))));
}

function normalised(logs) {
  const total = logSum(logs);
  return logs.map((log) => Math.exp(log - total));
}

// The answer holds probabilities[c], and for each attribute i its levels' chances[i][x] and its information[i].
function infer(network, levels) {
  const [nClasses, nSubtypes] = network.components;
  const choices = levels.map((level, i) => (level === UNKNOWN ? range(network.nLevels[i]) : [level]));
  const steps = network.plan.map((step) => indexed(network, step, choices));
  const classes = range(nClasses).map((c) => mixture(range(nSubtypes).map((h) => component(network, steps, c, h))));
  const scores = classes.map(({ score }) => score);
  const probabilities = normalised(calibrated(network, levels, scores));
  const information = levels.map((_, i) => {
    // A test that is done has a result, so a level for gaps, which comes last, is not among its outcomes.
    const results = classes.map(({ marginals }) => marginals[i].slice(0, network.nResults[i]));
    return mutualInformation(probabilities, results);
  });
  return { probabilities, chances: mixture(classes).marginals, information };
}

// A step's cells are the combinations of its scope's levels that the case allows, with its own variable running fastest.
// Each list that this adds to the step gives, for every cell, its entry in one flat table.
function indexed(network, step, choices) {
  const scope = [...step.separator, step.variable];
  const size = (variables) => variables.reduce((product, i) => product * network.nLevels[i], 1);
  const entriesIn = (variables) =>
    scope.reduce((entries, i) => {
      const stride = variables.includes(i) ? size(variables.slice(variables.indexOf(i) + 1)) : 0;
      return entries.flatMap((entry) => choices[i].map((level) => entry + stride * level));
    }, [0]);
  return {
    ...step,
    nChoices: choices[step.variable].length,
    messageSize: size(step.separator),
    inFactors: step.factors.map((f) => entriesIn(network.factors[f].variables)),
    inInputs: step.inputs.map((k) => entriesIn(network.plan[k].separator)),
    inMessage: entriesIn(step.separator),
    inMarginal: entriesIn([step.variable]),
  };
}

// The score is ln P(c, h, findings) but for a constant, and marginals[i][x] is P(attribute i is x | c, h, findings).
function component(network, steps, c, h) {
  const ownOrShared = (list, k) => list[list.length === 1 ? 0 : k];
  const tables = network.factors.map((factor) => ownOrShared(ownOrShared(factor.logs, c), h));
  const { messages, cellLogs } = upward(steps, tables);
  const terms = [
    ...tables.filter((_, f) => !network.factors[f].variables.length),
    ...messages.filter((_, k) => !steps[k].separator.length),
  ];
  return { score: sum(terms.map((term) => term[0])), marginals: downward(network, steps, messages, cellLogs) };
}

// Each step adds up the logs of its factors and inputs, and sums its variable out to get its message.
function upward(steps, tables) {
  const messages = [];
  const cellLogs = [];
  for (const step of steps) {
    const logs = new Float64Array(step.inMessage.length);
    const add = (table, entries) => entries.forEach((entry, cell) => (logs[cell] += table[entry]));
    step.factors.forEach((f, n) => add(tables[f], step.inFactors[n]));
    step.inputs.forEach((k, n) => add(messages[k], step.inInputs[n]));
    const message = new Float64Array(step.messageSize);
    for (let cell = 0; cell < logs.length; cell += step.nChoices) {
      message[step.inMessage[cell]] = logSum(logs.subarray(cell, cell + step.nChoices));
    }
    messages.push(message);
    cellLogs.push(logs);
  }
  return { messages, cellLogs };
}

// A cell's probability is that of its separator's levels, which a later step has worked out, times its share of them.
function downward(network, steps, messages, cellLogs) {
  const beliefs = steps.map((step) => new Float64Array(step.messageSize).fill(step.separator.length ? 0 : 1));
  const marginals = network.nLevels.map((length) => Array(length).fill(0));
  for (const k of range(steps.length).reverse()) {
    const step = steps[k];
    step.inMessage.forEach((entry, cell) => {
      const belief = beliefs[k][entry] * Math.exp(cellLogs[k][cell] - messages[k][entry]);
      marginals[step.variable][step.inMarginal[cell]] += belief;
      step.inputs.forEach((j, n) => (beliefs[j][step.inInputs[n][cell]] += belief));
    });
  }
  return marginals;
}

// The score and the marginals of several components together.
function mixture(parts) {
  const scores = parts.map(({ score }) => score);
  const shares = normalised(scores);
  const mixed = (i, x) => sum(parts.map(({ marginals }, k) => shares[k] * marginals[i][x]));
  return { score: logSum(scores), marginals: parts[0].marginals.map((own, i) => own.map((_, x) => mixed(i, x))) };
}

// This is the formula of banlearn/model/calibration.py.
function calibrated({ logPrior, overlap, weights }, levels, scores) {
  const present = weights.filter((_, i) => levels[i] !== UNKNOWN);
  const squares = sum(present.map((weight) => weight ** 2));
  const nFindings = squares > 0 ? sum(present) ** 2 / squares : 1;
  return scores.map((score, c) => logPrior[c] + (score - logPrior[c]) / (1 + overlap * (nFindings - 1)));
}

function entropy(probabilities) {
  return -sum(probabilities.map((chance) => (chance > 0 ? chance * Math.log(chance) : 0)));
}

// I(class; result) = H(result) − H(result | class), where results[c][x] is proportional to P(result x | c).
function mutualInformation(probabilities, results) {
  const givenClass = results.map((row) => {
    const total = sum(row) || 1;
    return row.map((chance) => chance / total);
  });
  const overall = givenClass[0].map((_, x) => sum(givenClass.map((row, c) => probabilities[c] * row[x])));
  return Math.max(entropy(overall) - sum(givenClass.map((row, c) => probabilities[c] * entropy(row))), 0);
}
