// The socket to the Python process. It reopens by itself.

import { notify } from "./dom.js";

const RETRY_MS = 500;
// These say what is held now, and are said again after a break.
const STANDING = ["hold", "presence"];
const standing = new Map();
let socket;

export function send(type, fields = {}) {
  const text = JSON.stringify({ type, ...fields });
  if (STANDING.includes(type)) standing.set(type, text);
  if (socket?.readyState === WebSocket.OPEN) socket.send(text);
  else if (!STANDING.includes(type)) notify("Not connected, so that did nothing.", true);
}

export function connect(handlers) {
  socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onopen = () => standing.forEach((text) => socket.send(text));
  socket.onmessage = (event) => {
    const message = JSON.parse(event.data);
    handlers[message.type](message);
  };
  socket.onclose = () => {
    handlers.closed();
    setTimeout(() => connect(handlers), RETRY_MS);
  };
}

export async function get(route, query) {
  const response = await fetch(`${route}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response;
}
