// The ground around the car: one sheet if it is a plane, and else tiles of three finenesses.

import * as THREE from "./vendor/three.min.js";
import { clamp } from "./dom.js";
import { get, isConnected } from "./link.js";

export const SIGHT_M = 320;
export const SUN = new THREE.Vector3(-14, 20, 30);
const PLAIN_POINTS = 41;
// Slopes are shaded more than the light alone would, or gentle ground would look flat.
const RELIEF = 0.075;
const CELLS_M = [0.25, 1, 6];
// A tile is fetched anew once the car is this share of its side from the middle.
const DRIFT = 0.14;
// While the car digs, each tile is fetched anew this often.
const DIGGING_MS = [100, 1000, Infinity];
const RETRY_MS = 1000;
const VALUES = 5;
const [PAINTED_M, DARKEST_RUT_M] = [0.02, 0.02];
const TEXTURE_M = 10;
const [ASPHALT, WET, ICE, GRAVEL, MUD, BUILT] = [0x8c929c, 0x62738b, 0xe4f5ff, 0xcdb68c, 0x94693f, 0xfff0b8]
  .map((color) => new THREE.Color(color));

function speckled() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 512, height: 512 });
  const pen = canvas.getContext("2d"), image = pen.createImageData(512, 512);
  for (let i = 0; i < image.data.length; i += 4) {
    image.data.fill(195 + 28 * Math.random(), i, i + 3)[i + 3] = 255;
  }
  pen.putImageData(image, 0, 0);
  pen.fillStyle = "#0000000e";
  pen.fillRect(0, 0, 256, 256);
  pen.fillRect(256, 256, 256, 256);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, 512, 3);
  pen.fillRect(0, 0, 3, 512);
  return Object.assign(new THREE.CanvasTexture(canvas), {
    wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping, colorSpace: THREE.SRGBColorSpace,
  });
}

function colorOf(friction, drag, built, rut, color) {
  if (friction > 0.7) color.lerpColors(ASPHALT, WET, clamp((1 - friction) / 0.3));
  else color.lerpColors(WET, ICE, clamp((0.7 - friction) / 0.6));
  color.lerp(GRAVEL, clamp(drag / 0.02)).lerp(MUD, clamp((drag - 0.02) / 0.06));
  color.lerp(BUILT, 0.9 * clamp(Math.abs(built) / PAINTED_M));
  // By the root, so that the millimeters of one pass show too.
  return color.multiplyScalar(1 - 0.9 * Math.sqrt(clamp(rut / DARKEST_RUT_M)));
}

/** A point as seen from a place that is turned by `yaw` degrees: ahead, and to the left. */
export function localTo(x, y, yaw, point) {
  const [cos, sin] = [Math.cos, Math.sin].map((part) => part(THREE.MathUtils.degToRad(yaw)));
  return [(point.x - x) * cos + (point.y - y) * sin, (point.y - y) * cos - (point.x - x) * sin];
}

class Sheet extends THREE.Mesh {
  constructor(points, cell, map) {
    const side = cell * (points - 1);
    // Flipped, so that its rows run along +y, as those of a tile do.
    const geometry = new THREE.PlaneGeometry(side, side, points - 1, points - 1).scale(1, -1, 1);
    geometry.index.array.reverse();
    geometry.setAttribute("color", geometry.attributes.normal.clone());
    super(geometry, new THREE.MeshLambertMaterial({ map, vertexColors: true }));
    Object.assign(this, { points, cell, side, dueAt: Infinity, receiveShadow: true });
    // Where a finer tile lies: its middle, and half its side. This one sinks out of sight there.
    this.hole = new THREE.Vector3();
    this.material.onBeforeCompile = (shader) => {
      shader.uniforms.hole = { value: this.hole };
      shader.vertexShader = `uniform vec3 hole;\n${shader.vertexShader}`.replace("#include <begin_vertex>", `$&
        vec2 place = (modelMatrix * vec4(position, 1.0)).xy;
        if (all(lessThan(abs(place - hole.xy), hole.zz))) transformed.z -= 50.0;`);
    };
  }

  /** `sample(i, x, y)` gives a point's height, friction and drag, the built part of that height, and its rut. */
  lay(x, y, sample) {
    const { position, color, uv } = this.geometry.attributes, tint = new THREE.Color();
    for (let i = 0; i < position.count; i++) {
      const [dx, dy] = [position.getX(i), position.getY(i)];
      const [height, friction, drag, built, rut] = sample(i, x + dx, y + dy);
      position.setZ(i, height - rut);
      color.setXYZ(i, ...colorOf(friction, drag, built, rut, tint));
      uv.setXY(i, ((x % TEXTURE_M) + dx) / TEXTURE_M, ((y % TEXTURE_M) + dy) / TEXTURE_M);
    }
    position.needsUpdate = color.needsUpdate = uv.needsUpdate = true;
    this.geometry.computeVertexNormals();
    const { normal } = this.geometry.attributes;
    for (let i = 0; i < position.count; i++) {
      const light = 1 + clamp(RELIEF * (normal.getX(i) * SUN.x + normal.getY(i) * SUN.y), -0.35, 0.35);
      color.setXYZ(i, ...tint.fromBufferAttribute(color, i).multiplyScalar(light));
    }
    this.geometry.computeBoundingSphere();
    this.position.set(x, y, 0);
    this.visible = true;
  }

  isStale(at) {
    const drift = Math.max(Math.abs(at.x - this.position.x), Math.abs(at.y - this.position.y));
    return !this.visible || performance.now() >= this.dueAt || drift > DRIFT * this.side;
  }

  heightAt(x, y) {
    const [i, j] = [x - this.position.x, y - this.position.y].map((d) => (d + this.side / 2) / this.cell);
    if (!this.visible || Math.min(i, j) < 0 || Math.max(i, j) >= this.points - 1) return null;
    const z = (di, dj) =>
      this.geometry.attributes.position.getZ((Math.floor(j) + dj) * this.points + Math.floor(i) + di);
    const { lerp } = THREE.MathUtils;
    return lerp(lerp(z(0, 0), z(1, 0), i % 1), lerp(z(0, 1), z(1, 1), i % 1), j % 1);
  }
}

export class Ground extends THREE.Group {
  constructor(points, changed) {
    super();
    const map = speckled();
    this.plain = new Sheet(PLAIN_POINTS, (3 * SIGHT_M) / (PLAIN_POINTS - 1), map);
    this.tiles = CELLS_M.map((cell) => new Sheet(points, cell, map));
    this.changed = changed;
    this.add(this.plain, ...this.tiles);
    this.use(null);
  }

  use(scene) {
    this.scene = scene;
    for (const sheet of this.children) {
      sheet.visible = false;
      sheet.hole.z = 0;
    }
  }

  heightAt(x, y) {
    if (!this.scene?.plain) return this.tiles.reduce((z, t) => z ?? t.heightAt(x, y), null) ?? -Infinity;
    const [origin, ahead, left] = this.scene.plane.map((point) => point[2]);
    return origin + (ahead - origin) * x + (left - origin) * y;
  }

  isSoil(at) {
    return this.scene?.soil.some(([x, y, yaw, length, width]) => {
      const [ahead, left] = localTo(x, y, yaw, at);
      return Math.abs(ahead) < length / 2 && Math.abs(left) < width / 2;
    });
  }

  /** The ruts near the car have changed. */
  dig() {
    this.tiles.forEach((tile, i) => (tile.dueAt = Math.min(tile.dueAt, performance.now() + DIGGING_MS[i])));
  }

  /** The ruts are gone. */
  smooth() {
    if (this.scene?.soil.length) for (const tile of this.tiles) tile.dueAt = 0;
  }

  follow(at) {
    if (this.scene?.plain) {
      if (this.plain.isStale(at)) this.plain.lay(at.x, at.y, (_, x, y) => [this.heightAt(x, y), 1, 0, 0, 0]);
    } else if (this.scene && isConnected()) {
      this.tiles.forEach((tile, i) => tile.isStale(at) && !tile.asked && this.#fetch(i, at));
    }
  }

  async #fetch(level, at) {
    const { scene } = this, tile = this.tiles[level], { cell } = tile;
    const [x, y] = [at.x, at.y].map((place) => Math.round(place / cell) * cell);
    Object.assign(tile, { asked: true, dueAt: Infinity });
    try {
      const values = new Float32Array(await (await get("ground", { scene: scene.key, x, y, cell })).arrayBuffer());
      if (scene === this.scene) {
        tile.lay(x, y, (i) => values.subarray(VALUES * i, VALUES * (i + 1)));
        this.tiles[level + 1]?.hole.set(x, y, tile.side / 2 - CELLS_M[level + 1]);
      }
      tile.asked = false;
      this.changed();
    } catch {
      setTimeout(() => Object.assign(tile, { asked: false, dueAt: 0 }), RETRY_MS);
    }
  }
}
