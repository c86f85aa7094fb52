// The standings with their lap times, a map of the circuit, and the countdown.

const MAP_POINTS = 200;
// Of the map's size.
const DOT = 0.035;
const GO_S = 1;

function clock(seconds) {
  const hundredths = Math.round(100 * seconds);
  return hundredths ? `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}` : "–";
}

function write(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

function shape(parent, kind, attributes) {
  const made = parent.appendChild(document.createElementNS(parent.namespaceURI, kind));
  for (const name in attributes) made.setAttribute(name, attributes[name]);
  return made;
}

export class Board {
  #driver;
  #entries;
  #dots;
  #panel = document.getElementById("board");
  #rows = this.#panel.querySelector("tbody");
  #countdown = document.getElementById("countdown");

  constructor(driver, entries) {
    [this.#driver, this.#entries] = [driver, entries];
    const { length } = this.#panel.querySelector("thead tr").cells;
    for (const row of entries.map(() => this.#rows.insertRow())) for (let i = 0; i < length; i++) row.insertCell();
    write(document.getElementById("optimum"), clock(driver.optimum_s));
    for (const part of document.getElementsByClassName("race")) part.hidden = false;

    // From above, with z up the page, x is to the left.
    const places = Array.from({ length: MAP_POINTS }, (_, i) => driver.section((driver.length_m * i) / MAP_POINTS));
    const points = places.map(({ left, right }) => [-(left.x + right.x) / 2, -(left.z + right.z) / 2]);
    const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...points.map((point) => point[axis]))));
    const sizes = high.map((end, axis) => end - low[axis]), r = DOT * Math.max(...sizes), map = this.#panel.querySelector("svg");
    map.setAttribute("viewBox", [...low.map((end) => end - 2 * r), ...sizes.map((size) => size + 4 * r)].join(" "));
    shape(map, "polygon", { points: points.join(" "), "stroke-width": r / 2 });
    this.#dots = entries.map(({ color }) => shape(map, "circle", { r, fill: color }));
  }

  show(isRacing, wait_s) {
    this.#panel.hidden = !isRacing;
    write(this.#countdown, isRacing && wait_s > -GO_S ? (wait_s > 0 ? Math.ceil(wait_s) : "Go!") : "");
    const distance = ({ car: { timing } }) => timing.laps * this.#driver.length_m + timing.along_m;
    [...this.#entries].sort((a, b) => distance(b) - distance(a)).forEach(({ name, color, car: { timing } }, place) => {
      const row = this.#rows.rows[place], times = [timing.lap_s, timing.last_s, timing.best_s].map(clock);
      [place + 1, name, timing.laps + 1, ...times].forEach((text, i) => write(row.cells[i], text));
      row.style.color = color;
    });
    this.#entries.forEach(({ car }, i) => {
      const { x, z } = car.vehicle.body.position;
      this.#dots[i].setAttribute("transform", `translate(${-x} ${-z})`);
    });
  }
}
