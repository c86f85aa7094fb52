// What is painted on the ground: a road with its edges and start line, and a racing line.

import * as THREE from "./vendor/three.min.js";
import { clamp } from "./dom.js";

const [CURB_M, VERGE_M, SQUARE_M] = [0.6, 3, 0.5];
// Posts show from afar where a level road goes.
const [POST_EVERY_M, POST_M] = [12, 1.1];
const RACING_HALF_M = 0.22;
// From slow to fast, as on the map of a lap.
export const SPEED_COLORS = ["#c8143c", "#eb501e", "#f0b414", "#28af96", "#2f7cf0"];
const LEAST_SPAN_KMH = 10;

const layer = (level) => ({ side: THREE.DoubleSide, polygonOffset: true, polygonOffsetFactor: -level, polygonOffsetUnits: -level });
const paint = (color, level, more = {}) => new THREE.MeshLambertMaterial({ color, ...layer(level), ...more });
const tint = (color, opacity) => paint(color, 1, { transparent: true, opacity, depthWrite: false });
const MATERIALS = {
  road: tint(0x000000, 0.2), tarmac: tint(0x14161c, 0.62), verge: tint(0x3f9147, 0.75),
  white: paint(0xf2f2ee, 2), red: paint(0xd9392f, 2), yellow: paint(0xffd45e, 2), black: paint(0x17191d, 2),
  post: new THREE.MeshBasicMaterial({ color: 0xffffff }),
  racing: new THREE.MeshBasicMaterial({ vertexColors: true, ...layer(3) }),
};

/** The path moved this far to its left, and laid on the ground. */
function beside(path, offset, ground) {
  return path.map(([x, y, z], i) => {
    const [from, to] = [path[Math.max(i - 1, 0)], path[Math.min(i + 1, path.length - 1)]];
    const left = new THREE.Vector2(from[1] - to[1], to[0] - from[0]).setLength(offset);
    const at = [x + left.x, y + left.y];
    return [...at, ground.scene.plain ? ground.heightAt(...at) + 0.008 : z + 0.04];
  });
}

/** The values at the corners of the triangles between two paths. `shows` gets the number of a step. */
const corners = (right, left, shows = () => true) => new THREE.Float32BufferAttribute(
  right.slice(1).flatMap((next, i) => (shows(i) ? [right[i], next, left[i + 1], right[i], left[i + 1], left[i]].flat() : [])), 3);

function between(right, left, material, shows) {
  const geometry = new THREE.BufferGeometry().setAttribute("position", corners(right, left, shows));
  geometry.computeVertexNormals();
  return Object.assign(new THREE.Mesh(geometry, material), { receiveShadow: true, renderOrder: material.transparent ? -2 : 0 });
}

const stripe = (path, offsets, ground, ...rest) => between(...offsets.map((offset) => beside(path, offset, ground)), ...rest);

function* startLine([[right], [left]], ground) {
  const count = 2 * Math.ceil(Math.hypot(left[0] - right[0], left[1] - right[1]) / (2 * SQUARE_M));
  const across = Array.from({ length: count + 1 }, (_, i) => right.map((part, axis) => THREE.MathUtils.lerp(part, left[axis], i / count)));
  for (const row of [0, 1]) {
    for (const [odd, color] of ["white", "black"].entries()) {
      yield stripe(across, [(row - 1) * SQUARE_M, row * SQUARE_M], ground, MATERIALS[color], (i) => (i + row) % 2 === odd);
    }
  }
}

function posts(places) {
  const shape = new THREE.BoxGeometry(0.16, 0.16, POST_M).translate(0, 0, POST_M / 2);
  const all = new THREE.InstancedMesh(shape, MATERIALS.post, places.length);
  places.forEach((place, i) => all.setMatrixAt(i, new THREE.Matrix4().setPosition(...place)));
  return all;
}

export function* markings({ line, edges, plain, lap, circuit }, ground) {
  if (!line.length) return;
  const step = Math.hypot(line[1][0] - line[0][0], line[1][1] - line[0][1]);
  const dashes = (length, odd) => (i) => Math.floor(i / Math.ceil(length / step - 0.1)) % 2 === odd;
  if (!circuit) yield stripe(line, [-0.08, 0.08], ground, MATERIALS.yellow, dashes(3, 0));
  if (lap) yield* startLine(edges, ground);
  // A road that is flat across would cut through uneven ground.
  if (plain) yield between(...edges.map((edge) => beside(edge, 0, ground)), circuit ? MATERIALS.tarmac : MATERIALS.road);
  if (!plain && !circuit) return;
  for (const [side, edge] of edges.entries()) {
    const outward = (...offsets) => offsets.map((offset) => (side ? offset : -offset)).sort((a, b) => a - b);
    yield stripe(edge, outward(0, CURB_M), ground, MATERIALS.white, dashes(2, 0));
    yield stripe(edge, outward(0, CURB_M), ground, MATERIALS.red, dashes(2, 1));
    if (!circuit) continue;
    if (plain) yield stripe(edge, outward(CURB_M, VERGE_M), ground, MATERIALS.verge);
    yield posts(beside(edge, ...outward(VERGE_M), ground).filter((_, i) => i % Math.ceil(POST_EVERY_M / step) === 0));
  }
}

/** The speeds at the two ends of the colors. A line has rows of x, y, z and km/h. */
export function speedSpan(line) {
  const [low, high] = [Math.min, Math.max].map((pick) => line.reduce((most, row) => pick(most, row[3]), line[0][3]));
  const spare = Math.max(LEAST_SPAN_KMH - (high - low), 0) / 2;
  return [low - spare, high + spare];
}

export class RacingLine extends THREE.Group {
  use(line, ground) {
    this.children[0]?.geometry.dispose();
    this.clear();
    if (!line.length) return;
    const [low, high] = speedSpan(line), stops = SPEED_COLORS.map((color) => new THREE.Color(color));
    const colors = line.map(([, , , kmh]) => {
      const at = clamp((kmh - low) / (high - low), 0, 0.999) * (stops.length - 1);
      return stops[Math.floor(at)].clone().lerp(stops[Math.floor(at) + 1], at % 1).toArray();
    });
    this.add(stripe(line, [-RACING_HALF_M, RACING_HALF_M], ground, MATERIALS.racing));
    this.children[0].geometry.setAttribute("color", corners(colors, colors));
  }
}
