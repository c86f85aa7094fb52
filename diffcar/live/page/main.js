// Joins the socket, the panels and the view.

import { Bands } from "./bands.js";
import { Dials } from "./dials.js";
import { button, byId, html, notify } from "./dom.js";
import { connect, send } from "./link.js";
import { showReport } from "./report.js";
import { Toolbar } from "./toolbar.js";
import { buildView, viewHandlers, watchManeuver } from "./view.js";

let hello, dials, bands, toolbar;

function build(message) {
  hello = message;
  dials = new Dials(hello.dials);
  bands = new Bands(hello.metrics, watchManeuver);
  toolbar = new Toolbar(hello, [...bands.groups.keys()], watchManeuver);
  buildView(hello, (name) => {
    byId("maneuver").value = name;
    bands.showWatched(name);
  });
}

const linkTo = (kind, text) => html("a", { href: `download/${kind}`, download: "" }, text);

const handlers = {
  hello(message) {
    if (!hello) build(message);
    else if (JSON.stringify(message) !== JSON.stringify(hello)) location.reload();
  },
  state(state) {
    toolbar.show(state);
    dials.show(state);
    showReport(state, dials);
  },
  lights: (message) => bands.show(message),
  unsaved({ text, of: kind, replaceable }) {
    const replace = button({}, () => send("replace", { kind }), "Replace it");
    notify(`Not saved: ${text}`, true, ...(replaceable ? [replace] : []), linkTo(kind, "Download instead"));
  },
  notice({ text, bad, downloads = [] }) {
    // They stay as links, because a browser may hold back a download that nobody clicked.
    const links = downloads.map((kind) => linkTo(kind, kind));
    notify(text, bad, ...links);
    if (document.hasFocus()) links.forEach((link) => link.cloneNode().click());
  },
};

connect(handlers, viewHandlers);
