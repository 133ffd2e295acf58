// The buttons that copy a command.

const TOAST_MS = 2000;
let toastTimer = 0;

/** @param {Element} code */
async function copyCommand(code) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
  } catch {
    // Over plain HTTP, a browser offers the clipboard only to loopback.
    getSelection()?.selectAllChildren(code);
    isCopied = document.execCommand("copy");
  }
  patch(byId("toast"), isCopied ? "Copied" : "The command is selected. Copy it with your keyboard.");
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(byId("toast"), null), TOAST_MS);
}

document.addEventListener("click", ({ target }) => {
  const code = target instanceof Element && target.closest("[data-copy]")?.parentElement?.querySelector("code");
  if (code) copyCommand(code);
});
