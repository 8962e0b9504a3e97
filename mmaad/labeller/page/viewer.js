// An orthographic view of one point's surroundings, with a vertical section through the mark in its corner.
// Positions are metres from the surroundings' own centre, so they stay exact at any coordinates.

import { EDGES, POINTS } from "./shaders.js";

const NEVER = 1e30, OBLIQUE = 0.6, FLIGHT_MS = 350, DOT_LIFT = 15; // the last in pixels
const CLEARANCES = [Infinity, 0.5, 0.25, 0.1]; // how far in front of the mark the slice cuts, in spans of the view
const RAMP = [[48, 76, 190], [34, 170, 200], [90, 205, 100], [245, 220, 60], [245, 120, 50], [250, 225, 225]];

const dot = (row, x, y, z) => row[0] * x + row[1] * y + row[2] * z;
const quantiles = (values, ...shares) => {
  const sorted = Float32Array.from(values).sort();
  return shares.map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
};

/** The rows right, up and away, for a camera with this heading that looks down by `pitch`. */
function axes(heading, pitch) {
  const [s, c, lift, level] = [Math.sin(heading), Math.cos(heading), Math.sin(pitch), Math.cos(pitch)];
  return [[c, -s, 0], [s * lift, c * lift, level], [s * level, c * level, -lift]];
}

function compile(gl, sources) {
  const program = gl.createProgram();
  [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((kind, n) => {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${sources[n]}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  });
  ["position", "colour"].forEach((name, n) => gl.bindAttribLocation(program, n, name));
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
  return program;
}

export class Viewer {
  /** `onPick` gets a point's number in the cloud, or the entry of `dots` that was clicked. */
  constructor(canvas, overlay, onPick) {
    const gl = (this.gl = canvas.getContext("webgl2", { antialias: false }));
    if (!gl) throw new Error("This page needs WebGL 2, which this browser has switched off.");
    Object.assign(this, { canvas, overlay, onPick, dots: [], points: compile(gl, POINTS), edges: compile(gl, EDGES) });
    this.buffers = [gl.createBuffer(), gl.createBuffer()];
    this.frame = gl.createFramebuffer();
    this.textures = [gl.createTexture(), gl.createTexture()];
    new ResizeObserver(() => this.redraw()).observe(canvas);
    this.listen();
  }

  listen() {
    let dragged = 0;
    this.overlay.oncontextmenu = (event) => event.preventDefault();
    this.overlay.onpointerdown = (event) => {
      dragged = 0;
      this.overlay.setPointerCapture(event.pointerId);
    };
    this.overlay.onpointermove = ({ buttons, shiftKey, movementX: dx, movementY: dy }) => {
      if (!buttons || !this.cloud || (dragged += Math.abs(dx) + Math.abs(dy)) < 5) return;
      if (buttons === 1 && !shiftKey) {
        this.heading += dx / 150;
        this.pitch = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.pitch + dy / 150));
      } else {
        const { rows: [right, up], zoom } = this.panes()[0];
        this.target = this.target.map((value, axis) => value + (up[axis] * dy - right[axis] * dx) / zoom);
      }
      this.redraw();
    };
    this.overlay.onpointerup = (event) => {
      if (this.cloud && dragged < 5 && event.button === 0) this.pick(event.offsetX, event.offsetY);
    };
    this.overlay.onwheel = (event) => {
      event.preventDefault();
      this.span *= Math.exp(Math.max(-100, Math.min(100, event.deltaY * (event.deltaMode ? 30 : 1))) / 500);
      this.redraw();
    };
  }

  position(n) {
    return Array.from(this.cloud.xyz.subarray(3 * n, 3 * n + 3));
  }

  /** Show a cloud and fly to its mark. */
  show(cloud) {
    this.cloud = cloud;
    this.mark = this.position(cloud.mark);
    const step = Math.ceil(cloud.count / 15000), sample = [];
    for (let n = 0; n < cloud.count; n += step) sample.push(this.position(n));
    const distances = sample.map((p) => Math.hypot(...p));
    const shares = [300, 12000].map((count) => Math.min(0.7, count / cloud.count));
    const [near, wide, far] = quantiles(distances, ...shares, 0.98);
    this.home = Math.max(Math.min(wide, Math.max(16, 2 * near)), 1e-3); // a sweep's far points still get a close look
    this.far = 4 * Math.max(far, this.home);
    this.spacing = Math.max(near / Math.sqrt(Math.min(300, cloud.count) / Math.PI), this.home / 80);
    this.heights = quantiles(sample.filter((_, n) => distances[n] <= 2 * wide).map((p) => p[2]), 0.01, 0.995);
    this.upload(0, cloud.xyz, this.gl.FLOAT);
    this.reset();
    this.arrival = performance.now() + (matchMedia("(prefers-reduced-motion)").matches ? 0 : FLIGHT_MS);
  }

  /** Look from the most open side, and slice away as little as it takes to see the mark. */
  reset() {
    const { xyz, count } = this.cloud, [x0, y0, z0] = this.mark, home = this.home;
    const survey = (heading) => {
      const [right, up, away] = axes(heading, OBLIQUE), blockers = CLEARANCES.map(() => 0);
      let behind = 0;
      for (let n = 0; n < 3 * count; n += 3) {
        const x = xyz[n] - x0, y = xyz[n + 1] - y0, z = xyz[n + 2] - z0, nearer = -dot(away, x, y, z) / home;
        if (x * x + y * y + z * z < home * home) behind += dot(away, x, y, 0) > 0.1 * home;
        if (nearer < 0.05 || z < 0) continue;
        const aside = Math.sqrt(dot(right, x, y, z) ** 2 + dot(up, x, y, z) ** 2) / home;
        if (aside < Math.min(0.3, 0.5 * nearer)) CLEARANCES.forEach((reach, k) => (blockers[k] += nearer < reach));
      }
      return { heading, blockers, cost: blockers[0] / 40 + blockers[1] + behind / 40 }; // so a wall is seen from its room
    };
    const options = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => survey(0.4 + (n * Math.PI) / 4));
    const { heading, blockers } = options.reduce((a, b) => (b.cost < a.cost ? b : a));
    const level = blockers.findIndex((inTheWay, k) => inTheWay < 25 || k === CLEARANCES.length - 1);
    Object.assign(this, { heading, pitch: OBLIQUE, span: home, target: this.mark, sliced: level > 0 });
    this.clearance = CLEARANCES.at(level || -1);
    this.redraw();
  }

  /** Look from this pitch; a second time from the side, turn by a right angle. */
  look(pitch) {
    if (pitch === 0 && this.pitch === 0) this.heading += Math.PI / 2;
    Object.assign(this, { pitch, target: this.mark });
    this.redraw();
  }

  upload(slot, values, type) {
    const gl = this.gl;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[slot]);
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    gl.vertexAttribPointer(slot, 3, type, type === gl.UNSIGNED_BYTE, 0, 0);
  }

  /** `palette` maps the class codes in `codes` to [red, green, blue]. */
  paint(mode, codes, palette) {
    const { count, xyz, shades } = this.cloud, colours = new Uint8Array(3 * count), [low, high] = this.heights;
    for (let n = 0; n < count; n++) {
      const level = Math.max(0, Math.min(0.999, (xyz[3 * n + 2] - low) / (high - low + 1e-6))) ** 0.7 * (RAMP.length - 1);
      const band = Math.floor(level), known = mode === "prediction" && palette.get(codes?.[n]);
      for (let c = 0; c < 3; c++) {
        const byHeight = RAMP[band][c] + (level - band) * (RAMP[band + 1][c] - RAMP[band][c]);
        colours[3 * n + c] =
          mode === "rgb" ? shades[4 * n + c]
          : mode === "intensity" ? 55 + 0.78 * shades[4 * n + 3]
          : mode === "height" ? byHeight * (this.cloud.modes.includes("intensity") ? 0.6 + shades[4 * n + 3] / 640 : 1)
          : known ? known[c] : 95;
      }
    }
    this.upload(1, colours, this.gl.UNSIGNED_BYTE);
    this.redraw();
  }

  /** The main view and the section: each one's box in CSS pixels, camera, and slice. */
  panes() {
    const { clientWidth: width, clientHeight: height } = this.canvas, side = Math.round(Math.min(width * 0.36, height * 0.55));
    const span = this.span * (1 + 1.5 * (Math.max(0, (this.arrival ?? 0) - performance.now()) / FLIGHT_MS) ** 2);
    const thickness = Math.max(0.06 * this.span, 1.5 * this.spacing);
    return [
      {
        box: [0, 0, width, height], rows: axes(this.heading, this.pitch), target: this.target,
        zoom: Math.min(width, height) / 2 / span,
        // From above, what is lower than the mark cannot hide it.
        slice: [this.sliced ? this.clearance * this.span : NEVER, this.pitch > 0.2 ? thickness : -NEVER, NEVER],
      },
      {
        box: [width - side - 10, height - 0.7 * side - 10, side, 0.7 * side], rows: axes(this.heading, 0), target: this.mark,
        zoom: side / 1.7 / this.span, slice: [thickness, -NEVER, thickness],
      },
    ];
  }

  /** A position's x and y in CSS pixels, and its depth behind the mark; or null if it is sliced away. */
  project({ box, rows, target, zoom, slice }, x, y, z) {
    const depth = dot(rows[2], x - this.mark[0], y - this.mark[1], z - this.mark[2]);
    if ((depth < -slice[0] && z - this.mark[2] > slice[1]) || depth > slice[2]) return null;
    const [dx, dy, dz] = [x - target[0], y - target[1], z - target[2]];
    return [box[0] + box[2] / 2 + zoom * dot(rows[0], dx, dy, dz), box[1] + box[3] / 2 - zoom * dot(rows[1], dx, dy, dz), depth];
  }

  pointSize(pane) {
    return Math.max(2, Math.min(pane.box[0] ? 4 : 9, 1.15 * this.spacing * pane.zoom));
  }

  /** Under the pointer: a dot, or else the front point among those drawn there, or else the nearest within reach. */
  pick(x, y) {
    const pane = this.panes().findLast(({ box }) => x >= box[0] && y >= box[1] && x < box[0] + box[2] && y < box[1] + box[3]);
    if (!pane) return;
    const gap = (seen) => (seen ? Math.hypot(seen[0] - x, seen[1] - y) : Infinity), xyz = this.cloud.xyz;
    let best = -1, lowest = Infinity;
    for (let n = 0, radius = this.pointSize(pane) / 2 + 0.5; n < this.cloud.count; n++) {
      const seen = this.project(pane, xyz[3 * n], xyz[3 * n + 1], xyz[3 * n + 2]), off = gap(seen);
      const cost = off <= radius ? seen[2] : off < 14 ? 1e9 * off : Infinity;
      if (cost < lowest) [best, lowest] = [n, cost];
    }
    const isHit = (seen) => gap(seen) < 7 && seen[2] - DOT_LIFT / pane.zoom < lowest;
    const picked = this.dots.find(({ position }) => isHit(this.project(pane, ...position))) ?? best;
    if (picked !== -1) this.onPick(picked);
  }

  redraw() {
    this.request ||= requestAnimationFrame(() => {
      this.request = 0;
      const flying = performance.now() < this.arrival;
      if (this.cloud) this.draw();
      if (flying) this.redraw();
    });
  }

  resize(width, height) {
    const gl = this.gl;
    for (const canvas of [this.canvas, this.overlay]) Object.assign(canvas, { width, height });
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.frame);
    [
      [gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, gl.COLOR_ATTACHMENT0],
      [gl.DEPTH_COMPONENT32F, gl.DEPTH_COMPONENT, gl.FLOAT, gl.DEPTH_ATTACHMENT],
    ].forEach(([stored, format, type, attachment], n) => {
      gl.activeTexture(gl.TEXTURE0 + n);
      gl.bindTexture(gl.TEXTURE_2D, this.textures[n]);
      gl.texImage2D(gl.TEXTURE_2D, 0, stored, width, height, 0, format, type, null);
      for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, this.textures[n], 0);
    });
    this.size = `${width} ${height}`;
  }

  draw() {
    const gl = this.gl, ratio = devicePixelRatio, panes = this.panes();
    const [width, height] = panes[0].box.slice(2).map((length) => Math.max(1, Math.round(length * ratio)));
    if (this.size !== `${width} ${height}`) this.resize(width, height);
    const at = (name) => gl.getUniformLocation(gl.getParameter(gl.CURRENT_PROGRAM), name);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.frame);
    gl.useProgram(this.points);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.SCISSOR_TEST);
    for (const pane of panes) {
      const [x, y, w, h] = pane.box.map((length) => Math.round(length * ratio));
      gl.viewport(x, height - y - h, w, h);
      gl.scissor(x, height - y - h, w, h);
      gl.clearColor(0.06, 0.07, 0.09, 1);
      gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
      gl.uniformMatrix3fv(at("turn"), true, pane.rows.flat());
      gl.uniform3fv(at("target"), pane.target);
      gl.uniform3fv(at("mark"), this.mark);
      gl.uniform3fv(at("slice"), pane.slice);
      gl.uniform2f(at("scale"), (2 * pane.zoom) / pane.box[2], (2 * pane.zoom) / pane.box[3]);
      gl.uniform1f(at("size"), this.pointSize(pane) * ratio);
      gl.uniform1f(at("far"), this.far);
      gl.uniform1f(at("lift"), 0);
      [0, 1].forEach((slot) => gl.enableVertexAttribArray(slot));
      gl.drawArrays(gl.POINTS, 0, this.cloud.count);
      [0, 1].forEach((slot) => gl.disableVertexAttribArray(slot));
      for (const [size, border] of [[13, [255, 255, 255]], [9, null]]) {
        gl.uniform1f(at("size"), size * ratio);
        gl.uniform1f(at("lift"), (DOT_LIFT + !border) / pane.zoom);
        for (const { position, colour } of this.dots) {
          gl.vertexAttrib3fv(0, position);
          gl.vertexAttrib3fv(1, (border ?? colour).map((value) => value / 255));
          gl.drawArrays(gl.POINTS, 0, 1);
        }
      }
    }
    gl.disable(gl.DEPTH_TEST);
    gl.disable(gl.SCISSOR_TEST);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, width, height);
    gl.useProgram(this.edges);
    gl.uniform1i(at("depths"), 1);
    gl.uniform1f(at("steepness"), (2 * this.far) / (0.15 * this.span));
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    this.drawMarks(panes, ratio);
  }

  drawMarks(panes, ratio) {
    const pen = this.overlay.getContext("2d");
    const ring = (x, y, radius, width, stroke, fill) => {
      Object.assign(pen, { lineWidth: width, strokeStyle: stroke, fillStyle: fill ?? "transparent" });
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    };
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    for (const pane of panes) {
      const [left, top, width, height] = pane.box;
      pen.save();
      pen.clearRect(...pane.box);
      pen.beginPath();
      pen.rect(...pane.box);
      pen.clip();
      const [x, y] = this.project(pane, ...this.mark), size = left ? 11 : 19;
      ring(x, y, size, 6, "#000");
      ring(x, y, size, 3, "#ff2bd6");
      ring(x, y, left ? 3 : 4, 1.5, "#fff", "#ff2bd6");
      if (left) {
        const metres = Number((width / 4 / pane.zoom).toPrecision(1));
        Object.assign(pen, { lineWidth: 2, strokeStyle: "#6b7488", fillStyle: "#e8eaf0", font: "12px system-ui, sans-serif" });
        pen.strokeRect(...pane.box);
        pen.fillText("Vertical section", left + 8, top + 17);
        pen.fillText(`${metres} m`, left + 8, top + height - 14);
        pen.fillRect(left + 8, top + height - 9, metres * pane.zoom, 2);
      }
      pen.restore();
    }
  }
}
