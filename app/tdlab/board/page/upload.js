// A match file that is dropped or chosen: its review, and a quiz for each player.

import { request } from "./connection.js";
import { byId, html } from "./dom.js";
import { bringIntoView, showError } from "./panels.js";
import { counted } from "./words.js";

let work = null;

function showCard(name, notes, players = []) {
  byId("upload").hidden = false;
  byId("upload-name").textContent = name;
  byId("upload-notes").replaceChildren(...notes.map((note) => html("li", {}, note)));
  byId("upload-players").replaceChildren(...players);
  byId("upload-progress").value = 0;
  byId("upload-progress").hidden = players.length > 0;
  byId("upload-review").hidden = !players.length;
  byId("upload-close").textContent = players.length ? "Close" : "Cancel";
  bringIntoView("upload");
}

async function showProgress() {
  byId("upload-progress").value = await request("api/progress").catch(() => 0);
}

function close() {
  work?.abort();
  byId("upload").hidden = true;
}

/** Gives its summary, or nothing if it is refused or cancelled. */
async function analyse(file, largest) {
  close();
  showError(null);
  showCard(file.name, []);
  const { signal } = (work = new AbortController());
  const ticker = setInterval(showProgress, 500);
  const body = file.slice(0, largest + 1); // enough for the server to refuse it
  const answer = await request(`api/upload?name=${encodeURIComponent(file.name)}`, { method: "POST", body, signal })
    .catch(() => ({ error: `${file.name} could not be sent. Is it a file, and is the server running?` }));
  clearInterval(ticker);
  if (signal.aborted) return null;
  if (!answer.error) return answer;
  close();
  showError(answer.error);
  return null;
}

export function setUpUpload(largest, act) {
  async function startQuiz(upload, player) {
    if (await act("quiz", { review: upload.key, player })) close();
  }

  function showSummary(upload) {
    byId("upload-review").href = `review/${upload.key}`;
    showCard(upload.name, upload.notes, upload.players.map(({ name, pr, questions }, player) => {
      const button = html("button", { "aria-label": `Quiz for ${name}` }, questions ? `Quiz: ${counted(questions, "error")}` : "No errors");
      button.disabled = !questions;
      button.onclick = () => startQuiz(upload, player);
      return html("li", {}, html("b", {}, name), html("span", {}, pr === null ? "" : `PR ${pr.toFixed(1)}`), button);
    }));
  }

  async function open(file) {
    const upload = file && (await analyse(file, largest));
    if (upload) showSummary(upload);
  }

  async function quizOwnMatch() {
    const games = await fetch("games.mat").then((answer) => answer.blob()).catch(() => null);
    if (!games) return showError("The server does not answer.");
    const upload = await analyse(new File([games], "Your match"), largest);
    if (!upload) return;
    showSummary(upload);
    const player = upload.players.findIndex(({ name, questions }) => name === "You" && questions);
    if (player >= 0) await startQuiz(upload, player);
  }

  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = () => {
    open(byId("file").files[0]);
    byId("file").value = "";
  };
  byId("upload-close").onclick = close;
  byId("quiz-me").onclick = byId("result-quiz").onclick = quizOwnMatch;
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type !== "drop") return;
      if (event.dataTransfer.files.length > 1) showError("Drop one match file at a time.");
      else open(event.dataTransfer.files[0]);
    });
  }
}
