// Light or dark: the system's, until the switch is pressed. It loads before the first paint.

import { device } from "./storage.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const button = document.getElementById("theme");
const isDark = () => device.get("dark") ?? system.matches;

function apply() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  button.setAttribute("aria-pressed", isDark());
}

button.addEventListener("click", () => {
  const wanted = !isDark();
  device.set("dark", wanted === system.matches ? null : wanted);
  apply();
});
system.addEventListener("change", apply);
apply();
