// What the three views share. Users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export async function post(path, body) {
  const isFile = body instanceof Blob;
  const response = await fetch(path, {
    method: "POST",
    headers: { "content-type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("the server does not answer; is it still running?");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

// Runs `work` unless the last is still going, and shows what it returns, or its error, in `status`.
export function reporting(status, message, work) {
  return async (event) => {
    event.preventDefault();
    if (status.ariaBusy === "true") return;
    Object.assign(status, { ariaBusy: "true", className: "status", textContent: message });
    try {
      status.textContent = (await work(event)) ?? "";
    } catch (error) {
      status.classList.add("error");
      status.textContent = error.message;
    }
    status.ariaBusy = "false";
  };
}

// The text, with each part's span wrapped by `wrap`. Spans count code points, as Python does.
export function marked(text, parts, wrap) {
  const letters = Array.from(text);
  const nodes = [];
  let at = 0;
  for (const part of parts) {
    const [start, end] = part.span;
    nodes.push(letters.slice(at, start).join(""), wrap(part, letters.slice(start, end).join("")));
    at = end;
  }
  return [...nodes, letters.slice(at).join("")];
}

// Calls `show(true)` while the pointer or the keyboard is on `target`.
export function whilePointedAt(target, show) {
  for (const name of ["pointerenter", "focus"]) target.addEventListener(name, () => show(true));
  for (const name of ["pointerleave", "blur"]) target.addEventListener(name, () => show(false));
}
