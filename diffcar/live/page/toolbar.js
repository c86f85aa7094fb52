// The buttons and menus along the top.

import { byId, html, once, setPressed, setText } from "./dom.js";
import { send } from "./link.js";
import { watchable } from "./watch.js";

const option = (value, text) => html("option", { value }, text);
const isFitting = (state) => state?.fit?.phase === "fitting";

export class Toolbar {
  constructor(hello, watch) {
    const { name, tracks, outputs } = hello;
    document.title = `${name} · diffcar`;
    setText(byId("name"), name);
    byId("track").append(...tracks.map((track) => option(track, track)));
    byId("maneuver").append(...Object.entries(watchable(hello)).map(([key, { title }]) => option(key, title)));
    byId("maneuver").onchange = (event) => watch(event.target.value);
    const driving = (type, fields) => {
      watch("");
      send(type, fields);
    };
    byId("track").onchange = (event) => driving("track", { name: event.target.value });
    byId("record").onclick = once(() => driving("record", { on: !this.state?.recording }));
    for (const side of "AB") byId(`side-${side.toLowerCase()}`).onclick = () => driving("side", { side });
    for (const type of ["keep", "undo", "redo", "save"]) byId(type).onclick = () => send(type);
    byId("fit").onclick = once(() => send(isFitting(this.state) ? "stop" : "fit"));
    const place = (kind) => (outputs[kind] ? `to ${outputs[kind]}` : "as a download");
    byId("save").title = `Save car B ${place("car")}, and the bands ${place("bands")} (Ctrl+S)`;
    byId("record").title = `Record a golden replay from the start line, ${place("replay")}`;
  }

  show(state) {
    this.state = state;
    byId("track").value = state.track;
    for (const node of byId("maneuver").options) node.hidden = node.disabled = state.unsuited.includes(node.value);
    setPressed(byId("side-a"), state.side === "A");
    setPressed(byId("side-b"), state.side === "B");
    setPressed(byId("record"), state.recording);
    setText(byId("record").lastChild, state.recording ? "Stop recording" : "Record");
    setText(byId("fit"), isFitting(state) ? "Stop" : "Fit all");
    byId("undo").disabled = !state.undo;
    byId("redo").disabled = !state.redo;
  }
}
