// What the last fit did: the dials that it moved, and why a band stayed red.

import { button, byId, html, rounded } from "./dom.js";

const INVITATION = [
  html("h2", {}, "Tune from either end"),
  html("p", {}, "Move a dial, and the lights follow. Drag a band, and the unlocked dials follow."),
];
let shown;

function heading({ leads, phase, step, seconds }) {
  const goal = leads.join(", ") || "all bands";
  if (phase === "fitting") return `Fitting ${goal}…${step ? ` step ${step}` : ""}`;
  return phase === "stopped" ? `Stopped fitting ${goal}` : `Fit for ${goal}: ${seconds.toFixed(1)} s`;
}

export function showReport({ fit, other_is }, dials) {
  if (shown === (shown = JSON.stringify([fit, other_is]))) return;
  const report = byId("report");
  report.className = fit?.phase ?? "";
  if (!fit) return report.replaceChildren(...INVITATION, html("p", {}, `The blue marks and the ghost are car A: ${other_is}.`));
  const share = ([before, after]) => (after - before) / Math.abs(before);
  const moved = Object.entries(fit.moved).sort((a, b) => Math.abs(share(b[1])) - Math.abs(share(a[1])));
  const rows = moved.map(([path, pair]) => {
    const percent = pair[0] ? `${share(pair) > 0 ? "+" : ""}${rounded(100 * share(pair), 2)}%` : "";
    return button({ title: path }, () => dials.reveal(path), html("span", {}, dials.nameOf(path)),
      html("small", {}, pair.map((value) => rounded(value)).join(" → ")), html("b", {}, percent));
  });
  report.replaceChildren(
    html("h2", {}, heading(fit)),
    ...fit.why.map((lines) => html("p", { class: "why" }, lines.join("\n"))),
    ...(rows.length || fit.phase === "fitting" ? rows : [html("p", {}, "No dial moved.")]),
  );
}
