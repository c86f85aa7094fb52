// The ground around the car: one sheet if it is a plane, and else tiles of three finenesses.

import * as THREE from "./vendor/three.min.js";
import { clamp } from "./dom.js";
import { get } from "./link.js";

export const SIGHT_M = 320;
const CELLS_M = [0.25, 1, 6];
// A tile is fetched anew once the car is this share of its side from the middle.
const DRIFT = 0.14;
const TEXTURE_M = 10;
const [ASPHALT, WET, ICE, GRAVEL, MUD] = [0x7b818b, 0x56657a, 0xd3e9f5, 0xb9a47e, 0x6e4d30]
  .map((color) => new THREE.Color(color));

function speckled() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 512, height: 512 });
  const pen = canvas.getContext("2d"), image = pen.createImageData(512, 512);
  for (let i = 0; i < image.data.length; i += 4) {
    image.data.fill(220 + 22 * Math.random(), i, i + 3)[i + 3] = 255;
  }
  pen.putImageData(image, 0, 0);
  pen.fillStyle = "#ffffffd0";
  pen.fillRect(0, 0, 512, 3);
  pen.fillRect(0, 0, 3, 512);
  return Object.assign(new THREE.CanvasTexture(canvas), {
    wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping, anisotropy: 4,
    colorSpace: THREE.SRGBColorSpace,
  });
}

function colorOf(friction, drag, color) {
  if (friction > 0.7) color.lerpColors(ASPHALT, WET, clamp((1 - friction) / 0.3));
  else color.lerpColors(WET, ICE, clamp((0.7 - friction) / 0.6));
  return color.lerp(GRAVEL, clamp(drag / 0.02)).lerp(MUD, clamp((drag - 0.02) / 0.06));
}

class Sheet extends THREE.Mesh {
  constructor(points, cell, map) {
    const side = cell * (points - 1);
    // Flipped, so that its rows run along +y, as those of a tile do.
    const geometry = new THREE.PlaneGeometry(side, side, points - 1, points - 1).scale(1, -1, 1);
    geometry.index.array.reverse();
    geometry.setAttribute("color", geometry.attributes.normal.clone());
    super(geometry, new THREE.MeshLambertMaterial({ map, vertexColors: true }));
    Object.assign(this, { points, cell, side, receiveShadow: cell <= 1 || points === 2 });
    // Where a finer tile lies: its middle, and half its side.
    this.hole = new THREE.Vector3();
    if (points > 2) this.material.onBeforeCompile = (shader) => {
      shader.uniforms.hole = { value: this.hole };
      shader.vertexShader = `varying vec2 place;\n${shader.vertexShader}`
        .replace("void main() {", "$& place = (modelMatrix * vec4(position, 1.0)).xy;");
      shader.fragmentShader = `varying vec2 place; uniform vec3 hole;\n${shader.fragmentShader}`
        .replace("void main() {", "$& if (all(lessThan(abs(place - hole.xy), hole.zz))) discard;");
    };
  }

  /** `sample(i, x, y)` gives the height, friction and drag of a point. */
  lay(x, y, sample) {
    const { position, color, uv } = this.geometry.attributes, tint = new THREE.Color();
    for (let i = 0; i < position.count; i++) {
      const [dx, dy] = [position.getX(i), position.getY(i)];
      const [height, friction, drag] = sample(i, x + dx, y + dy);
      position.setZ(i, height);
      color.setXYZ(i, ...colorOf(friction, drag, tint));
      uv.setXY(i, ((x % TEXTURE_M) + dx) / TEXTURE_M, ((y % TEXTURE_M) + dy) / TEXTURE_M);
    }
    position.needsUpdate = color.needsUpdate = uv.needsUpdate = true;
    this.geometry.computeVertexNormals();
    this.geometry.computeBoundingSphere();
    this.position.set(x, y, 0);
    this.visible = true;
  }

  isStale(at) {
    const drift = Math.max(Math.abs(at.x - this.position.x), Math.abs(at.y - this.position.y));
    return !this.visible || drift > DRIFT * this.side;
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
    this.plain = new Sheet(2, 4 * SIGHT_M, map);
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

  follow(at) {
    if (this.scene?.plain) {
      if (this.plain.isStale(at)) this.plain.lay(at.x, at.y, (_, x, y) => [this.heightAt(x, y), 1, 0]);
    } else if (this.scene) {
      this.tiles.forEach((tile, i) => tile.isStale(at) && !tile.asked && this.#fetch(i, at));
    }
  }

  async #fetch(level, at) {
    const { scene } = this, tile = this.tiles[level], { cell } = tile;
    const [x, y] = [at.x, at.y].map((place) => Math.round(place / cell) * cell);
    tile.asked = true;
    try {
      const values = new Float32Array(await (await get("ground", { scene: scene.key, x, y, cell })).arrayBuffer());
      if (scene === this.scene) {
        tile.lay(x, y, (i) => values.subarray(4 * i, 4 * i + 3));
        this.tiles[level + 1]?.hole.set(x, y, tile.side / 2 - 2 * cell);
      }
      tile.asked = false;
      this.changed();
    } catch {
      setTimeout(() => (tile.asked = false), 1000);
    }
  }
}
