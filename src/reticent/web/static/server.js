// Everything that the page asks of the server.

const GONE = "The workbench has stopped. Start it again with: reticent ui";

/** Kept by tab and by port, unlike a cookie. */
const authorization = (token = sessionStorage.getItem("token")) => `Bearer ${token}`;

export const session = {};

/** Trade the link's secret for the token, and take it out of the address. */
export async function connect() {
  const linked = new URLSearchParams(location.search).get("token") ?? undefined;
  history.replaceState(null, "", `/${location.hash}`);
  const response = await send("GET", "session", { headers: { authorization: authorization(linked) } });
  const { token, ...rest } = await response.json();
  // What the screens remember belongs to one run of the workbench.
  if (sessionStorage.getItem("token") !== token) sessionStorage.clear();
  sessionStorage.setItem("token", token);
  Object.assign(session, rest);
}

async function send(method, path, options = {}) {
  const headers = { authorization: authorization() };
  const response = await fetch(`/api/${path}`, { method, headers, ...options }).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

const failure = (status, text) => new Error(status === 400 ? JSON.parse(text).error : text || GONE);

export const quit = () => send("POST", "quit");
export const newKey = async () => (await send("POST", "keys")).json();

export function discard(folder) {
  if (folder) send("DELETE", `folders/${folder}`).catch(() => {});
}

/** A job's messages as they come. Aborting the signal cancels the job. */
export async function* job(path, request, signal) {
  const response = await send("POST", `jobs/${path}`, { body: JSON.stringify(request), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => {
      throw new Error(GONE);
    });
    if (done) return;
    const lines = value.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

/** Send files as one upload. Resolves to its folder and the names in it. */
export async function upload(files, signal, onProgress) {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  if (total > session.limits.bytes || files.length > session.limits.files) {
    throw new Error(`An upload is limited to ${limit()} and ${session.limits.files} files. For more, use the command line.`);
  }
  let uploaded = await (await send("POST", "folders", { signal })).json();
  let sent = 0;
  signal.addEventListener("abort", () => sent < total && discard(uploaded.folder));
  for (const file of files) {
    signal.throwIfAborted();
    uploaded = await sendFile(uploaded.folder, file, signal, (bytes) => onProgress((sent + bytes) / (total || 1)));
    sent += file.size;
  }
  return uploaded;
}

export const limit = () => `${session.limits.bytes / 2 ** 30} GB`;

// fetch cannot tell how much of a body has been sent.
function sendFile(folder, file, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `/api/folders/${folder}?name=${encodeURIComponent(file.name)}`);
    request.setRequestHeader("authorization", authorization());
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onloadend = () => {
      if (request.status === 200) resolve(JSON.parse(request.responseText));
      else if (request.status) reject(failure(request.status, request.responseText));
      else reject(new Error(`${file.name} could not be sent. It must be a file, and the workbench must be running.`));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

export const wasDownloaded = (folder) => sessionStorage.getItem(`downloaded:${folder}`) !== null;

export async function download({ folder, name }) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send("GET", `folders/${folder}`)).blob());
  link.download = name;
  link.click();
  sessionStorage.setItem(`downloaded:${folder}`, "yes");
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
