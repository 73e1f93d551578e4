// What a screen needs to resume after a reload. It lasts as long as the tab, and the files that it
// names stay with the server. No cell of a table and no word of a text is kept here.

export function remember(screen, state) {
  try {
    sessionStorage.setItem(`screen:${screen}`, JSON.stringify(state ?? null));
  } catch {
    // Past the browser's limit, an older state must not come back in place of this one.
    sessionStorage.removeItem(`screen:${screen}`);
  }
}

export const recall = (screen) => JSON.parse(sessionStorage.getItem(`screen:${screen}`));
