// What the browser remembers. Where it forbids storage, a choice lasts until the page is left.

function storeIn(area) {
  const unstored = new Map();
  const keyOf = (name) => `lastro:${location.pathname}:${name}`; // one host may serve several Lastros
  return {
    get(name) {
      try {
        return unstored.get(name) ?? JSON.parse(window[area].getItem(keyOf(name)));
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        window[area].setItem(keyOf(name), JSON.stringify(value));
      } catch {
        unstored.set(name, value);
      }
    },
  };
}

export const device = storeIn("localStorage");
export const tab = storeIn("sessionStorage");
