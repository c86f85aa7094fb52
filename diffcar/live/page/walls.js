// Walls, whose tops follow the ground. They are laid on its tiles, so their length costs nothing.

import * as THREE from "./vendor/three.min.js";
import { clamp } from "./dom.js";
import { localTo } from "./ground.js";
import { BLOCK_COLORS, BURIED_M } from "./props.js";

const FRAME_MS = 3;
const MATERIALS = BLOCK_COLORS.map((color) => new THREE.MeshLambertMaterial({ color, flatShading: true }));

/** The place that lies this far along a wall's middle line, and this far across it. */
function placeOn([x, y, , yaw], along, across = 0) {
  const [cos, sin] = [Math.cos, Math.sin].map((part) => part(THREE.MathUtils.degToRad(yaw)));
  return [x + across * cos - along * sin, y + across * sin + along * cos];
}

export function topOf(wall, along, ground) {
  const [, , , , rise] = wall, far = ground.tiles.at(-1), most = far.side / 2 - far.cell;
  const known = (place, i) => far.position.getComponent(i) + clamp(place - far.position.getComponent(i), -most, most);
  const place = placeOn(wall, along);
  return ground.heightAt(...(ground.scene.plain ? place : place.map(known))) + rise;
}

/** Where along it a wall is measured: at its ends on a plane, and else once a cell of each tile. */
function stations([x, y, , yaw, , thickness, span], ground, tiles) {
  if (ground.scene.plain) return [-span / 2, span / 2];
  const found = tiles.flatMap(({ position, side, cell, visible }) => {
    const [across, along] = localTo(x, y, yaw, position);
    if (!visible || Math.abs(across) > (side + thickness) / 2) return [];
    const first = Math.floor((along - side / 2) / cell);
    return Array.from({ length: side / cell + 2 }, (_, i) => clamp((first + i) * cell, -span / 2, span / 2));
  });
  return [...new Set(found)].sort((a, b) => a - b);
}

function shape(wall, along, ground) {
  const [, , , , rise, thickness] = wall, corners = [], faces = [], last = 4 * (along.length - 1);
  const quad = (a, b, c, d) => faces.push(a, b, c, a, c, d);
  for (const [i, station] of along.entries()) {
    const top = topOf(wall, station, ground), foot = top - rise - BURIED_M;
    const [back, front] = [-0.5, 0.5].map((side) => placeOn(wall, station, side * thickness));
    corners.push(...back, foot, ...back, top, ...front, top, ...front, foot);
    if (i) for (let at = 4 * i; at < 4 * i + 3; at++) quad(at - 4, at - 3, at + 1, at);
  }
  quad(3, 2, 1, 0);
  quad(last, last + 1, last + 2, last + 3);
  const geometry = new THREE.BufferGeometry().setIndex(faces);
  geometry.setAttribute("position", new THREE.Float32BufferAttribute(corners, 3));
  // Only shadows read these.
  return geometry.setAttribute("normal", new THREE.Float32BufferAttribute(corners.map((_, i) => +(i % 3 === 2)), 3));
}

export class Walls extends THREE.Group {
  /** Lays them anew, a few in each frame, once a tile but the finest has moved. Says if it laid any. */
  follow(ground) {
    const { scene } = ground, tiles = ground.tiles.slice(1), began = performance.now();
    const places = tiles.map((tile) => tile.visible && [...tile.position]).join();
    if (scene !== this.scene) {
      for (const mesh of this.children) mesh.geometry.dispose();
      Object.assign(this.clear(), { scene, places: null, next: 0 });
    }
    if (!scene?.plain && !tiles.at(-1).visible) return false;
    if (places !== this.places) Object.assign(this, { places, due: scene.walls.length });
    if (!this.due) return false;
    do {
      this.#lay(this.next++ % scene.walls.length, ground, tiles);
    } while (--this.due && performance.now() - began < FRAME_MS);
    return true;
  }

  #lay(i, ground, tiles) {
    const wall = this.scene.walls[i], along = stations(wall, ground, tiles);
    if (!this.children[i]) this.add(new THREE.Mesh(undefined, MATERIALS[i % MATERIALS.length]));
    const mesh = Object.assign(this.children[i], { castShadow: true, receiveShadow: true, visible: along.length > 1 });
    mesh.geometry.dispose();
    if (mesh.visible) mesh.geometry = shape(wall, along, ground);
  }
}
