// The 3D view. It draws only when something has moved, and coarsely where drawing is slow.

import * as THREE from "./vendor/three.min.js";
import { Chase } from "./camera.js";
import { Car, Ghost } from "./car.js";
import { clamp } from "./dom.js";
import { Ground, SIGHT_M, SUN } from "./ground.js";
import { Marks } from "./marks.js";
import { HAZE, Props, sky } from "./props.js";
import { RacingLine } from "./road.js";
import { Walls } from "./walls.js";

const SHADOW_M = 14;
const [QUICK_S, SLOW_S] = [0.02, 0.045];
const COARSEST = 0.35;
const FRAMES_JUDGED = 6;
const [UNSEEN, CREEP] = [0.002, 0.02];
const REST_S = 0.3;

function hasGraphicsCard() {
  const probe = document.createElement("canvas").getContext("webgl2");
  const name = probe.getParameter(probe.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? probe.RENDERER);
  probe.getExtension("WEBGL_lose_context")?.loseContext();
  return !/swiftshader|llvmpipe|software|basic render/i.test(name);
}

export class Stage {
  /** The camera keeps the car inside the element `clear`. */
  constructor(canvas, clear, tilePoints) {
    const antialias = hasGraphicsCard();
    THREE.Texture.DEFAULT_ANISOTROPY = antialias ? 8 : 1;
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias, stencil: true });
    this.renderer.shadowMap.enabled = true;
    this.renderer.autoClear = false;
    this.camera = new Chase(canvas, clear);
    this.ground = new Ground(tilePoints, () => this.touch());
    Object.assign(this, {
      car: new Car(), rival: new Car(), ghost: new Ghost(), driver: new Ghost(), props: new Props(), walls: new Walls(), marks: new Marks(),
      racingLine: new RacingLine(), sky: sky(), sun: new THREE.DirectionalLight(0xfff3e0, 2.1), fineness: 1, times: [], still: 0,
    });
    // A ghost may have climbed another grade, and is tilted onto this one.
    this.tilt = new THREE.Scene().add(this.ghost, this.driver);
    this.sun.castShadow = true;
    this.sun.shadow.mapSize.setScalar(antialias ? 2048 : 768);
    this.sun.shadow.normalBias = 0.04;
    Object.assign(this.sun.shadow.camera, { left: -SHADOW_M, right: SHADOW_M, top: SHADOW_M, bottom: -SHADOW_M, far: 90 });
    const daylight = new THREE.HemisphereLight(0xdcebff, 0x80776a, 1.6);
    daylight.position.set(0, 0, 1);
    this.scene = new THREE.Scene().add(
      daylight, this.sun, this.sun.target, this.sky, this.ground, this.props, this.racingLine, this.walls, this.marks, this.car, this.rival,
    );
    this.scene.fog = new THREE.Fog(HAZE, 0.15 * SIGHT_M, SIGHT_M);
    new ResizeObserver(() => this.touch()).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => this.touch());
  }

  touch() {
    this.drawn = null;
  }

  use(scene) {
    this.ground.use(scene);
    this.props.use(scene, this.ground);
    this.restart();
  }

  useRacingLine(line) {
    this.racingLine.use(line, this.ground);
    this.touch();
  }

  restart() {
    this.marks.wipe();
    this.ground.smooth();
    this.camera.cut();
    this.touch();
  }

  /** `elapsed` is real time, and `played` simulated time, since the last call. */
  show({ pose, ghost, rival, driver, played }, elapsed) {
    if (pose.looks !== this.car.looks) this.touch();
    this.car.show(pose, played);
    this.rival.show(rival?.pose, played);
    if (rival) this.rival.materials.paint.color.set(rival.paint);
    for (const [shape, shown] of [[this.ghost, ghost], [this.driver, driver]]) {
      shape.show(shown?.strength && shown.pose, played);
      if (shape.visible) shape.paint(shown);
    }
    this.ground.follow(pose.position);
    if (this.walls.follow(this.ground)) this.touch();
    this.camera.follow(pose, this.ground, elapsed);
    this.sky.position.copy(this.camera.position);
    this.sun.target.position.lerpVectors(pose.position, (pose.trailer ?? pose).position, 0.5);
    this.sun.position.addVectors(this.sun.target.position, SUN);

    const sight = [
      ...this.camera.position, ...this.camera.projectionMatrix.elements, pose.brake, +this.car.flame.visible,
      ...[this.car, this.rival, this.ghost, this.driver].flatMap((shape) => [+shape.visible, ...shape.sight()]),
    ];
    const change = Math.max(...sight.map((value, i) => Math.abs(value - (this.drawn?.[i] ?? Infinity))));
    if (change > UNSEEN) {
      this.#judge(elapsed);
      // The last creep of the camera must not blur a view that has just come to rest.
      this.#draw(this.drawnAt === 1 && change < CREEP ? 1 : this.fineness);
      Object.assign(this, { drawn: sight, still: 0 });
    } else if ((this.still += elapsed) > REST_S && this.drawnAt < 1) this.#draw(1);
  }

  #judge(elapsed) {
    if (this.still || this.times.push(elapsed) < FRAMES_JUDGED) return;
    const typical = this.times.splice(0).sort()[FRAMES_JUDGED / 2];
    const change = typical > SLOW_S ? Math.sqrt(SLOW_S / typical) * 0.85 : typical < QUICK_S ? 1.1 : 1;
    this.fineness = clamp(this.fineness * change, COARSEST);
  }

  #draw(fineness) {
    const canvas = this.renderer.domElement, scale = fineness * Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.ceil(size * scale) || 1);
    if (canvas.width !== width || canvas.height !== height) this.renderer.setSize(width, height, false);
    this.renderer.clear();
    this.renderer.render(this.scene, this.camera);
    if (this.ghost.visible || this.driver.visible) {
      this.renderer.clearDepth();
      this.renderer.render(this.tilt, this.camera);
    }
    this.drawnAt = fineness;
  }
}
