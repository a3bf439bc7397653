// The box where a question is typed, and its buttons to ask and to stop.

import { byId } from "./dom.js";

const [form, input, send, stop] = ["composer", "question", "send", "stop"].map(byId);
// On a touch screen, focusing the box would raise a keyboard over the answer.
const isTouch = matchMedia("(pointer: coarse)");

export function onQuestion(ask) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const question = input.value.trim();
    if (!question || send.hidden) return input.focus();
    write("");
    if (isTouch.matches) input.blur();
    ask(question);
  });
}

export function setRunning(isRunning) {
  const hadFocus = [send, stop].includes(document.activeElement);
  [send.hidden, stop.hidden] = [isRunning, !isRunning];
  if (hadFocus) (isRunning ? stop : send).focus();
}

export function suggest(text) {
  write(text);
  input.focus();
}

export function offerTyping() {
  if (!isTouch.matches) input.focus();
}

function write(text) {
  input.value = text;
  grow();
}

function grow() {
  input.rows = 1;
  while (input.rows < 6 && input.scrollHeight > input.clientHeight + 1) input.rows += 1;
}

input.addEventListener("input", grow);
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
byId("skip").addEventListener("click", () => input.focus());
