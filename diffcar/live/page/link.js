// The socket to the Python process. It reopens by itself.

import { notify } from "./dom.js";

const GONE = "The page is not connected to diffcar, so that did nothing.";
const RETRY_MS = 500;
// These say what is held now, and are said again after a break.
const STANDING = ["hold", "presence"];
const standing = new Map();
let socket;

export function send(type, fields = {}) {
  const text = JSON.stringify({ type, ...fields });
  if (STANDING.includes(type)) standing.set(type, text);
  if (isConnected()) socket.send(text);
  else if (!STANDING.includes(type)) notify(GONE, true);
}

export const isConnected = () => socket?.readyState === WebSocket.OPEN;

/** Each listener has a function for each type of message that it wants, and may have `closed`. */
export function connect(...listeners) {
  const tell = (message) => listeners.forEach((listener) => listener[message.type]?.(message));
  socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onopen = () => standing.forEach((text) => socket.send(text));
  socket.onmessage = (event) => tell(JSON.parse(event.data));
  socket.onclose = () => {
    tell({ type: "closed" });
    setTimeout(() => connect(...listeners), RETRY_MS);
  };
}

export async function get(route, query) {
  const response = await fetch(`${route}?${new URLSearchParams(query)}`).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
