// What the last fit did: its side effects and the dials that it moved, or why a band stayed red.

import { brief, button, byId, html, once, rounded } from "./dom.js";
import { send } from "./link.js";

// The rest of a list is a click away.
const FIRST_ROWS = 4;
const LIST = new Intl.ListFormat("en");

function isInSight(node) {
  const [box, list] = [node, byId("bands")].map((part) => part.getBoundingClientRect());
  return box.top >= list.top && box.bottom <= list.bottom + 1;
}

const percentOf = (before, after) => (before && after !== null ? (100 * (after - before)) / Math.abs(before) : null);

function change(name, before, after, unit, short, more = "") {
  const percent = percentOf(before, after), values = [before, after].map((x) => (x === null ? "–" : short(x)));
  return html("div", { class: `change ${more}` }, name, html("small", {}, `${values.join(" → ")} ${unit}`),
    html("b", {}, percent === null ? "" : `${percent > 0 ? "+" : ""}${rounded(percent, 2)}%`));
}

function list(id, title, rows) {
  if (!rows.length) return [];
  const rest = rows.splice(FIRST_ROWS + (rows.length === FIRST_ROWS + 1));
  const more = rest.length ? [html("details", {}, html("summary", {}, `${rest.length} more`), ...rest)] : [];
  return [html("div", { id }, html("h3", {}, title), ...rows, ...more)];
}

export class Report {
  constructor(metrics, dials, bands) {
    Object.assign(this, { metrics, dials, bands });
  }

  show({ fit, other_is }) {
    if (this.shown === (this.shown = JSON.stringify([fit, other_is]))) return;
    const report = byId("report"), row = this.bands.rows.get(fit?.leads.at(-1)), wasShown = row && isInSight(row.node);
    report.className = fit ? `${fit.phase}${fit.missed.length ? " missed" : ""}` : "";
    if (!fit) {
      return report.replaceChildren(html("p", {},
        `Move a dial, and the lights follow. Drag a band, and the unlocked dials follow. Blue is car A: ${other_is}.`));
    }
    const close = button({ "aria-label": "Close" }, () => send("close_report"), "×");
    report.replaceChildren(
      html("h2", {}, this.#heading(fit), fit.phase === "fitting" ? "" : close), ...this.#advice(fit),
      ...list("effects", "Side effects", fit.effects.map((effect) => this.#effect(effect))),
      ...list("moved", "Dials that moved", this.#moved(fit)),
    );
    // As the report grows, it must not hide the band that it is about, unless another is in hand.
    if (wasShown && !byId("bands").querySelector(":focus, .held")) row.node.scrollIntoView({ block: "nearest" });
  }

  #heading({ leads, phase, step, seconds, missed }) {
    const named = (metrics) => LIST.format(metrics.map((metric) => this.metrics[metric].name));
    const goal = named(leads) || "all bands", met = leads.filter((metric) => !missed.includes(metric));
    if (phase === "fitting") return `Fitting ${goal}…${step ? ` step ${step}` : ""}`;
    if (phase === "stopped") return `Stopped fitting ${goal}`;
    if (!missed.length) return `Fitted ${goal} in ${seconds.toFixed(1)} s`;
    return met.length ? `Fitted ${named(met)}, but could not meet ${named(missed)}.` : `Could not meet ${goal}, so the car is as it was.`;
  }

  #advice({ phase, missed, why, cure, moved, effects }) {
    if (phase === "explaining") return missed.length ? [html("p", {}, "Looking for what would help…")] : [];
    if (phase !== "done") return [];
    const lines = why.map((line) => html("p", { class: "why" }, ...line.map((part) => (part.dial ? this.#link(part.dial) : part))));
    if (cure.length) {
      const names = LIST.format(cure.map((path) => `“${this.dials.nameOf(path)}”`));
      lines.unshift(button({ id: "cure", class: "lead" }, once(() => send("cure")), `Unlock ${names} and fit again`));
    }
    if (!missed.length && !effects.length) lines.push(html("p", {}, Object.keys(moved).length ? "It had no side effects." : "No dial moved."));
    return lines;
  }

  #link(path) {
    return button({ class: "link", title: path }, () => this.dials.reveal(path), this.dials.nameOf(path));
  }

  #effect({ metric, before, after, turns }) {
    const { name, unit } = this.metrics[metric];
    return change(html("span", { title: metric }, turns ? `${name}, now red` : name), before, after, unit, brief, turns ?? "");
  }

  #moved({ moved }) {
    const size = ([, pair]) => Math.abs(percentOf(...pair) ?? 0);
    return Object.entries(moved).sort((one, other) => size(other) - size(one))
      .map(([path, pair]) => change(this.#link(path), ...pair, "", rounded));
  }
}
