// What stands and is painted on the ground, and the sky behind it.

import * as THREE from "./vendor/three.min.js";
import { SIGHT_M } from "./ground.js";

export const HAZE = 0xc9d6e2;
const ROAD_M = 5.5; // to each side of the line
export const BURIED_M = 20;
export const BLOCK_COLORS = [0xd8cfc0, 0xb9c3cf, 0xcfb7a6, 0xaab5ab];
const matte = (color, more = {}) => new THREE.MeshLambertMaterial({ color, ...more });
const paint = (color, layer, more = {}) => matte(color, {
  side: THREE.DoubleSide, polygonOffset: true, polygonOffsetFactor: -layer, polygonOffsetUnits: -layer, ...more,
});
const MATERIALS = {
  road: paint(0x000000, 1, { transparent: true, opacity: 0.2, depthWrite: false }),
  white: paint(0xf2f2ee, 2), red: paint(0xd9392f, 2), yellow: paint(0xffd45e, 2),
  blocks: BLOCK_COLORS.map((color) => matte(color)),
  band: matte(0x53657a), cone: matte(0xff5a1f),
};

function mesh(geometry, material, solid) {
  return Object.assign(new THREE.Mesh(geometry, material), {
    castShadow: solid, receiveShadow: true, renderOrder: material.transparent ? -2 : 0,
  });
}

/** A stripe beside the line. `shows` gets the distance along it. */
function stripe(line, [near, far], heightAt, shows = () => true) {
  const edges = line.map(([x, y, z], i) => {
    const [from, to] = [line[Math.max(i - 1, 0)], line[Math.min(i + 1, line.length - 1)]];
    const left = new THREE.Vector2(from[1] - to[1], to[0] - from[0]).normalize();
    return [near, far].map((offset) => {
      const at = [x + left.x * offset, y + left.y * offset];
      return [...at, heightAt ? heightAt(...at) + 0.008 : z + 0.04];
    });
  });
  const step = Math.hypot(line[1][0] - line[0][0], line[1][1] - line[0][1]);
  const corners = edges.slice(1).flatMap(([c, d], i) => {
    const [a, b] = edges[i];
    return shows(i * step) ? [a, c, d, a, d, b].flat() : [];
  });
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", new THREE.Float32BufferAttribute(corners, 3));
  geometry.computeVertexNormals();
  return geometry;
}

function* markings({ line, plain }, ground) {
  if (!line.length) return;
  const heightAt = plain ? (x, y) => ground.heightAt(x, y) : null;
  const dashes = (length, odd) => (along) => Math.floor(along / length) % 2 === odd;
  yield mesh(stripe(line, [-0.08, 0.08], heightAt, dashes(3, 0)), MATERIALS.yellow, false);
  if (!plain) return;
  yield mesh(stripe(line, [-ROAD_M, ROAD_M], heightAt), MATERIALS.road, false);
  for (const edge of [[-ROAD_M - 0.6, -ROAD_M], [ROAD_M, ROAD_M + 0.6]]) {
    yield mesh(stripe(line, edge, heightAt, dashes(2, 0)), MATERIALS.white, false);
    yield mesh(stripe(line, edge, heightAt, dashes(2, 1)), MATERIALS.red, false);
  }
}

function* obstacles({ blocks, cones }) {
  for (const [i, [x, y, z, yaw, rise, length, width]] of blocks.entries()) {
    const placed = (grow, height, middle) => new THREE.BoxGeometry(length + grow, width + grow, height)
      .rotateZ(THREE.MathUtils.degToRad(yaw)).translate(x, y, z + middle);
    yield mesh(placed(0, rise + BURIED_M, (rise - BURIED_M) / 2), MATERIALS.blocks[i % 4], true);
    // Rows of windows, which give a tall block a scale.
    for (let level = 2.4; level + 1.2 < Math.min(rise, 30); level += 3) {
      yield mesh(placed(0.1, 1.2, level), MATERIALS.band, false);
    }
  }
  for (const [x, y, z] of cones) {
    yield mesh(new THREE.ConeGeometry(0.17, 0.55, 12).rotateX(Math.PI / 2).translate(x, y, z + 0.275), MATERIALS.cone, true);
  }
}

export class Props extends THREE.Group {
  use(scene, ground) {
    this.traverse((part) => part.geometry?.dispose());
    this.clear();
    for (const part of [...markings(scene, ground), ...obstacles(scene)]) this.add(part);
  }
}

/** A dome with far hills, which goes wherever the camera does. */
export function sky() {
  const [width, height] = [2048, 1024], horizon = height / 2;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d"), haze = `#${HAZE.toString(16)}`;
  const wash = (top, color) => {
    pen.fillStyle = pen.createLinearGradient(0, top, 0, horizon);
    pen.fillStyle.addColorStop(0, color);
    pen.fillStyle.addColorStop(1, haze);
  };
  wash(0.62 * horizon, "#4f8fd6");
  pen.fillRect(0, 0, width, height);
  for (const [rise, phase, color] of [[20, 0, "#93abc6"], [11, 2, "#7c97ad"]]) {
    wash(horizon - 1.2 * rise, color);
    pen.beginPath();
    pen.moveTo(0, horizon);
    for (let x = 0; x <= width; x += 2) {
      const waves = [3, 7, 17, 41].map((n) => Math.sin((2 * Math.PI * n * x) / width + phase * n) / Math.sqrt(n));
      pen.lineTo(x, horizon - rise * (1 + 0.7 * waves.reduce((sum, wave) => sum + wave)));
    }
    pen.lineTo(width, horizon);
    pen.fill();
  }
  const map = Object.assign(new THREE.CanvasTexture(canvas), {
    colorSpace: THREE.SRGBColorSpace, generateMipmaps: false, minFilter: THREE.LinearFilter,
  });
  const material = new THREE.MeshBasicMaterial({ map, side: THREE.BackSide, fog: false });
  const dome = new THREE.Mesh(new THREE.SphereGeometry(1.1 * SIGHT_M, 32, 16).rotateX(Math.PI / 2), material);
  return Object.assign(dome, { renderOrder: 1 });
}
