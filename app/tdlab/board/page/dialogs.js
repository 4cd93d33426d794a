// Starting a match, and resigning.

import { byId } from "./dom.js";

const RULES = ["jacoby", "beavers", "cubeless"];

function keepRulesPossible() {
  for (const rule of ["jacoby", "beavers"]) {
    byId(rule).disabled = byId("length").value !== "0" || byId("cubeless").checked;
  }
}

export function setUpDialogs(currentState, act) {
  byId("new").onclick = () => {
    const { match_rules: rules, longest_match: longest, has_record: hasRecord, is_match_over: isOver } = currentState();
    byId("length").replaceChildren(...Array.from({ length: longest + 1 }, (_, n) =>
      new Option(n ? `${n}-point match` : "Money session", n, false, n === rules.length)));
    for (const rule of RULES) byId(rule).checked = rules[rule];
    byId("leaving").hidden = !hasRecord || isOver;
    keepRulesPossible();
    byId("new-dialog").showModal();
  };
  byId("new-dialog").onchange = keepRulesPossible;
  byId("start").onclick = () => act("new-match", {
    length: Number(byId("length").value),
    ...Object.fromEntries(RULES.map((rule) => [rule, byId(rule).checked && !byId(rule).disabled])),
  });

  byId("resign").onclick = () => byId("resign-dialog").showModal();
  for (const kind of [1, 2, 3]) byId(`resign-${kind}`).onclick = () => act("resign", { kind });
}
