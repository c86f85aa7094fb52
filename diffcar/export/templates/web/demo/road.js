// The road of a driver's circuit, on a lawn: edge lines, kerbs, a start line and trees.

import RAPIER from "@dimforge/rapier3d-compat";
import * as THREE from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";

const { seededRandom } = THREE.MathUtils;

export const LAWN_M = 300;
const STEP_M = 2;
// The racing line takes a car's middle to the edge, so its outer wheels run on the verge.
const [VERGE_M, LINE_M, HEIGHT_M] = [1.5, 0.2, 0.02];
const [KERB_RADIUS_M, CLEARING_M, HORIZON_M] = [90, 14, 2000];
const GRASS = { friction: 0.65, drag: 0.04 };
const COLORS = { grass: 0x6a9f45, asphalt: 0x4b4e56, white: 0xf1f1ec, red: 0xd8362c, blue: 0x2a72c8, bark: 0x6b4a2e, leaves: 0x2f7040 };
const [LEFT, RIGHT] = [0, 1];

/** The left and the right edge, at each step along the track. */
export function edgesOf(driver) {
  const steps = 2 * Math.ceil(driver.length_m / STEP_M / 2);
  return Array.from({ length: steps }, (_, i) => {
    const { left, right } = driver.section((driver.length_m * i) / steps);
    return [left, right].map((edge) => new THREE.Vector3().copy(edge));
  });
}

const leftward = ([left, right]) => left.clone().sub(right).normalize();
const faces = (corners) => new THREE.BufferGeometry().setFromPoints(corners);

export class Road extends THREE.Group {
  #edges;
  #lawn;

  constructor(world, driver) {
    super();
    this.#edges = edgesOf(driver);
    const bounds = new THREE.Box3().setFromPoints(this.#edges.flat()), { x, z } = bounds.getCenter(new THREE.Vector3());
    const lawn = RAPIER.ColliderDesc.cuboid(bounds.max.x - x + LAWN_M, 1, bounds.max.z - z + LAWN_M);
    this.#lawn = world.createCollider(lawn.setTranslation(x, -1 - HEIGHT_M, z));
    const span = bounds.min.distanceTo(bounds.max) + HORIZON_M;
    this.#paint(new THREE.PlaneGeometry(span, span, 20, 20).rotateX(-Math.PI / 2).translate(x, 0, z), COLORS.grass);
    this.#pave(world);
    this.#markStart(driver.section(0).heading);
    this.#plant();
  }

  surfaceAt(collider) {
    return collider === this.#lawn ? GRASS : null;
  }

  /** From one step to the next, between two places: each is an edge, and how far left of it. */
  #strip(i, right, left) {
    const at = (step, [edge, aside]) => {
      const edges = this.#edges[(i + step) % this.#edges.length];
      return edges[edge].clone().addScaledVector(leftward(edges), aside);
    };
    return [at(0, right), at(1, right), at(0, left), at(0, left), at(1, right), at(1, left)];
  }

  #pave(world) {
    const road = [], stripes = [[], []];
    this.#edges.forEach((edges, i, all) => {
      const turns = leftward(edges).angleTo(leftward(all[(i + 1) % all.length])) > STEP_M / KERB_RADIUS_M, wide = turns ? VERGE_M : LINE_M;
      road.push(...this.#strip(i, [RIGHT, -VERGE_M], [LEFT, VERGE_M]));
      stripes[turns ? i % 2 : 0].push(...this.#strip(i, [LEFT, 0], [LEFT, wide]), ...this.#strip(i, [RIGHT, -wide], [RIGHT, 0]));
    });
    const surface = faces(road), order = Uint32Array.from(road.keys());
    world.createCollider(RAPIER.ColliderDesc.trimesh(surface.attributes.position.array, order, RAPIER.TriMeshFlags.FIX_INTERNAL_EDGES));
    this.#paint(surface, COLORS.asphalt);
    this.#paint(faces(stripes[0]), COLORS.white);
    this.#paint(faces(stripes[1]), COLORS.red);
  }

  #markStart(heading) {
    const [left, right] = this.#edges[0], width = left.distanceTo(right), middle = left.clone().lerp(right, 0.5);
    const placed = (parts) => mergeGeometries(parts).rotateY(Math.atan2(heading.x, heading.z)).translate(...middle);
    const count = Math.max(Math.round(width), 1), side = width / count, span = width + 4 * VERGE_M;
    const tile = (_, i) => new THREE.PlaneGeometry(side, 1).rotateX(-Math.PI / 2).translate((i + 0.5) * side - width / 2, 0, (i % 2) - 0.5);
    this.#paint(placed(Array.from({ length: count }, tile)), COLORS.white);
    this.#raise(placed([-1, 1].map((hand) => new THREE.BoxGeometry(0.5, 7, 0.5).translate((hand * span) / 2, 3.5, 0))), COLORS.white);
    this.#raise(placed([new THREE.BoxGeometry(span + 0.6, 1.2, 0.7).translate(0, 7, 0)]), COLORS.blue);
  }

  #plant() {
    const all = this.#edges.flat(), trunks = [], crowns = [];
    for (let i = 0; i < this.#edges.length; i += 3) {
      const edge = seededRandom() < 0.5 ? LEFT : RIGHT, size = 1 + seededRandom(), away = CLEARING_M * (1.1 + 2 * seededRandom());
      const foot = this.#edges[i][edge].clone().addScaledVector(leftward(this.#edges[i]), edge === LEFT ? away : -away);
      if (all.some((point) => point.distanceTo(foot) < CLEARING_M)) continue;
      trunks.push(new THREE.CylinderGeometry(0.2 * size, 0.25 * size, 2 * size, 5).translate(foot.x, size, foot.z));
      crowns.push(new THREE.ConeGeometry(1.8 * size, 4.5 * size, 6).translate(foot.x, 4 * size, foot.z));
    }
    if (!trunks.length) return;
    this.#raise(mergeGeometries(trunks), COLORS.bark);
    this.#raise(mergeGeometries(crowns), COLORS.leaves);
  }

  /** The ground is all at one height, so it is drawn first, in this order, and with no test of depth. */
  #paint(geometry, color) {
    geometry.computeVertexNormals();
    const mesh = new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color, depthTest: false }));
    this.add(Object.assign(mesh, { receiveShadow: true, renderOrder: -1 - 1 / (this.children.length + 2) }));
  }

  #raise(geometry, color) {
    this.add(Object.assign(new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color, flatShading: true })), { castShadow: true }));
  }
}
