// What the last fit did: the dials that it moved, and why a band stayed red.

import { button, byId, html, rounded } from "./dom.js";

const INVITATION = [
  html("h2", {}, "Tune from either end"),
  html("p", {}, "Move a dial, and the lights follow. Drag a band, and the unlocked dials follow."),
  html("p", {}, "Blue marks are car A, which is also the ghost."),
];
let shown;

function heading({ metric, phase, step, seconds }) {
  const goal = metric ?? "all bands";
  if (phase === "fitting") return `Fitting ${goal}…${step ? ` step ${step}` : ""}`;
  return phase === "stopped" ? `Stopped fitting ${goal}` : `Fit for ${goal}: ${seconds.toFixed(1)} s`;
}

export function showReport(fit, reveal) {
  if (shown === (shown = JSON.stringify(fit))) return;
  const report = byId("report");
  report.className = fit?.phase ?? "";
  if (!fit) return report.replaceChildren(...INVITATION);
  const share = ([before, after]) => (after - before) / Math.abs(before);
  const moved = Object.entries(fit.moved).sort((a, b) => Math.abs(share(b[1])) - Math.abs(share(a[1])));
  const rows = moved.map(([path, pair]) => {
    const percent = pair[0] ? `${share(pair) > 0 ? "+" : ""}${rounded(100 * share(pair), 2)}%` : "";
    return button({ title: path }, () => reveal(path), html("span", {}, path.replace(/^[^.]+\.(?=.{17})/, "")),
      html("small", {}, pair.map((value) => rounded(value)).join(" → ")), html("b", {}, percent));
  });
  report.replaceChildren(
    html("h2", {}, heading(fit)),
    ...fit.why.map((lines) => html("p", { class: "why" }, lines.join("\n"))),
    ...(rows.length || fit.phase === "fitting" ? rows : [html("p", {}, "No dial moved.")]),
  );
}
