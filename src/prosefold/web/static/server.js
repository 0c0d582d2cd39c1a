// Calling the server.
import { byId, say } from "./dom.js";
import { store, stored } from "./state.js";

const NO_ANSWER = "the server does not answer; check that it is still running";
let token = stored("token");

// A GET, or with a `body` (an object or a file), a POST. A refusal is thrown, with its `status`.
export async function call(path, body, signal) {
  const isFile = body instanceof Blob;
  const headers = { "content-type": isFile ? "application/octet-stream" : "application/json" };
  if (token) headers.authorization = `Bearer ${token}`;
  const sent = body && { method: "POST", body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(path, { headers, signal, ...sent }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.status === 401) {
    await askForToken();
    return call(path, body, signal);
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: NO_ANSWER })); // from a proxy
  throw Object.assign(new Error(detail), { status: response.status });
}

export async function ask(path, body, signal) {
  return (await call(path, body, signal)).json().catch(() => {
    throw new Error(NO_ANSWER);
  });
}

export async function* askForLines(path, body, signal) {
  const reader = (await call(path, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const { done, value } = await reader.read().catch(() => {
      throw new Error(NO_ANSWER);
    });
    signal.throwIfAborted();
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.map((each) => JSON.parse(each))) {
      if (line.detail) throw new Error(line.detail);
      yield line;
    }
  }
}

async function askForToken() {
  const dialog = byId("token-dialog");
  say("token-problem", token ? "That is not this server's token." : "");
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  token = byId("token").validity.valid ? byId("token").value.trim() : null;
  store("token", token);
}

// Work of which only the last counts: starting it again cancels what is under way.
export class Latest {
  error = "";
  #running = null;

  constructor(changed) {
    this.changed = changed;
  }

  get busy() {
    return this.#running !== null;
  }

  async run(work) {
    this.#running?.abort();
    const own = (this.#running = new AbortController());
    this.error = "";
    this.changed();
    let error = "";
    try {
      await work(own.signal);
    } catch (thrown) {
      error = thrown.message;
    }
    if (!own.signal.aborted) this.stop(error);
  }

  stop(error = "") {
    this.#running?.abort();
    this.#running = null;
    this.error = error;
    this.changed();
  }
}
