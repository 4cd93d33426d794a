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
  byId("upload-review").hidden = !players.length;
  byId("upload-close").textContent = players.length ? "Close" : "Cancel";
  bringIntoView("upload");
}

function close() {
  work?.abort();
  byId("upload").hidden = true;
}

/** Gives its summary, or nothing if it is refused or cancelled. */
async function analyse(file) {
  close();
  showError(null);
  showCard(file.name, ["Analysing…"]);
  const { signal } = (work = new AbortController());
  const answer = await request(`api/upload?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file, signal })
    .catch(() => ({ error: `${file.name} could not be sent. Is it a file, and is the server running?` }));
  if (signal.aborted) return null;
  if (!answer.error) return answer;
  close();
  showError(answer.error);
  return null;
}

export function setUpUpload(act) {
  async function startQuiz(upload, player) {
    if (await act("quiz", { upload: upload.id, player })) close();
  }

  function showSummary(upload) {
    byId("upload-review").href = `review/${upload.id}`;
    showCard(upload.name, upload.notes, upload.players.map(({ name, pr, questions }, player) => {
      const button = html("button", { "aria-label": `Quiz for ${name}` }, questions ? `Quiz: ${counted(questions, "error")}` : "No errors");
      button.disabled = !questions;
      button.onclick = () => startQuiz(upload, player);
      return html("li", {}, html("b", {}, name), html("span", {}, pr === null ? "" : `PR ${pr.toFixed(1)}`), button);
    }));
  }

  async function open(file) {
    const upload = file && (await analyse(file));
    if (upload) showSummary(upload);
  }

  async function quizOwnMatch() {
    const games = await fetch("games.mat").then((answer) => answer.blob()).catch(() => null);
    if (!games) return showError("The server does not answer.");
    const upload = await analyse(new File([games], "Your match"));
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
