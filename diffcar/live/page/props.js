// What stands on the ground, and the sky behind it.

import * as THREE from "./vendor/three.min.js";
import { SIGHT_M } from "./ground.js";
import { markings } from "./road.js";

export const HAZE = 0xc9d6e2;
export const BURIED_M = 20;
export const BLOCK_COLORS = [0xd8cfc0, 0xb9c3cf, 0xcfb7a6, 0xaab5ab];
const matte = (color) => new THREE.MeshLambertMaterial({ color });
const MATERIALS = {
  blocks: BLOCK_COLORS.map((color) => matte(color)),
  band: matte(0x53657a), cone: matte(0xff5a1f),
};

function mesh(geometry, material, solid) {
  return Object.assign(new THREE.Mesh(geometry, material), { castShadow: solid, receiveShadow: true });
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
