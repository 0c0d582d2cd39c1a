// A view's state. What is `kept` lasts as long as the tab does, across reloads.

const savers = [];

export function stored(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name));
  } catch {
    return null; // the browser allows no storage
  }
}

// False if there is no room.
export function store(name, value) {
  try {
    sessionStorage.removeItem(name); // so that a failure brings back nothing older
    sessionStorage.setItem(name, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// Gives the state, and the one function that changes it.
export function viewState(name, kept, passing, render) {
  const state = { ...kept, ...passing };
  for (const key in kept) state[key] = stored(`${name}.${key}`) ?? kept[key];
  const unsaved = new Set();
  let timer = null;

  function save() {
    timer = null;
    for (const key of unsaved) if (store(`${name}.${key}`, state[key])) unsaved.delete(key);
    return !unsaved.size;
  }
  savers.push(save);

  function update(changes = {}) {
    for (const key in changes) if (key in kept && changes[key] !== state[key]) unsaved.add(key);
    Object.assign(state, changes);
    timer ??= setTimeout(save, 500);
    render();
  }
  return [state, update];
}

const saveAll = () => savers.map((save) => save()).every(Boolean);
addEventListener("pagehide", saveAll);
addEventListener("beforeunload", (event) => saveAll() || event.preventDefault()); // asks before losing work
