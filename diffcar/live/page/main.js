// Joins the socket, the panels and the view.

import { Bands } from "./bands.js";
import { Dials } from "./dials.js";
import { byId, notify } from "./dom.js";
import { buildFiles, downloadLink, showFiles } from "./files.js";
import { connect } from "./link.js";
import { Report } from "./report.js";
import { Toolbar } from "./toolbar.js";
import { buildView, viewHandlers, watchManeuver } from "./view.js";

let hello, state, dials, bands, report, toolbar;

function build(message) {
  hello = message;
  dials = new Dials(hello.dials);
  bands = new Bands(hello.metrics, hello.maneuvers, watchManeuver);
  report = new Report(hello.metrics, dials, bands);
  toolbar = new Toolbar(hello, watchManeuver);
  buildFiles(hello);
  // A value that still waits for Enter is sent, and so kept.
  addEventListener("beforeunload", () => document.activeElement.blur());
  buildView(hello, (name) => {
    byId("maneuver").value = name;
    bands.showWatched(name);
  });
}

function showConnected(isConnected) {
  byId("gone").hidden = isConnected;
  for (const part of document.querySelectorAll("header, aside, #questions, #kept, #shelf")) part.inert = !isConnected;
}

connect({
  hello(message) {
    if (!hello) build(message);
    else if (JSON.stringify(message) !== JSON.stringify(hello)) location.reload();
  },
  closed() {
    if (!byId("gone").hidden) return;
    showConnected(false);
    if (!state) return;
    // What was sent last may never have arrived.
    toolbar.show(state);
    dials.reset(state);
    bands.reset();
  },
  state(message) {
    state = message;
    if (!byId("gone").hidden) showConnected(true);
    toolbar.show(state);
    dials.show(state);
    bands.showState(state);
    report.show(state);
    showFiles(state);
  },
  lights: (message) => bands.show(message),
  notice({ text, bad, downloads = [] }) {
    // They stay as links, because a browser may hold back a download that nobody clicked.
    const links = downloads.map((what) => downloadLink(what, ["car", "bands"].includes(what) ? what : "recording"));
    notify(text, bad, ...links);
    if (document.hasFocus()) links.forEach((link) => link.cloneNode().click());
  },
}, viewHandlers);
