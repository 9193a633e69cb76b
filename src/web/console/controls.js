// Buttons, fields and dialogs, each with a place for its failure.

import { asProblem } from "./api.js";
import { h, newId, show } from "./dom.js";
import { sentence } from "./format.js";
import { setZone, zone, zones } from "./zone.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./dom.js").Attributes} Attributes
 */

/** A box for errors. It stays in the page while empty, or screen readers would miss its text. */
export function alertBox() {
  return h("div", { class: "notice bad", role: "alert" });
}

/**
 * Does nothing while the button's last work is under way.
 * @param {HTMLElement} button
 * @param {HTMLElement} alert
 * @param {() => Promise<unknown>} work
 */
export async function attempt(button, alert, work) {
  if (button.hasAttribute("aria-disabled")) return;
  // A `disabled` button would lose the focus.
  button.setAttribute("aria-disabled", "true");
  show(alert);
  try {
    await work();
  } catch (error) {
    show(alert, sentence(asProblem(error).message));
  } finally {
    button.removeAttribute("aria-disabled");
  }
}

/**
 * The second click of a double click is ignored: by then Pause may have become Resume.
 * @param {string} label
 * @param {Attributes} attributes
 * @param {HTMLElement} alert
 * @param {() => Promise<unknown>} work
 */
export function action(label, attributes, alert, work) {
  const button = h("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", ({ detail }) => detail < 2 && attempt(button, alert, work));
  return button;
}

/**
 * @param {Attributes} attributes
 * @param {() => unknown} submit
 * @param {Child[]} children
 */
export function form(attributes, submit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, novalidate: true, onsubmit }, ...children);
}

/** @param {Attributes} attributes */
export function input(attributes) {
  return h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

/**
 * @param {Attributes} attributes
 * @param {(string | [string, string])[]} choices Values, or values with their labels.
 */
export function select(attributes, choices, chosen = "") {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  return h("select", attributes, ...pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

export function zoneSelect() {
  const menu = select({ id: "zone", onchange: () => setZone(menu.value) }, zones(), zone());
  return menu;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 * @param {Child} [beside]
 */
export function field(label, control, hint, beside) {
  const notes = h("div", { id: newId() }, h("p", "fault"), hint && h("p", "hint", hint));
  control.id ||= newId();
  control.setAttribute("aria-describedby", notes.id);
  return h("div", "field", h("label", { for: control.id }, label), h("div", "joined", control, beside), notes);
}

/**
 * Shows what is wrong beneath a field's control. Empty `words` clear the message.
 * @param {HTMLElement} control
 */
export function fault(control, words = "") {
  const place = control.closest(".field")?.querySelector(".fault");
  if (place) show(place, words);
  control.setAttribute("aria-invalid", String(Boolean(words)));
}

/**
 * @param {Attributes} attributes
 * @param {string} label
 */
export function choice(attributes, label) {
  const box = h("input", { type: "radio", ...attributes });
  return { box, node: h("label", "choice", box, label) };
}

/**
 * Opens a dialog. It stays open, showing any failure, until the work succeeds or the operator cancels.
 * @param {{ title: string, verb: string, back?: string, isSafe?: boolean, work: () => Promise<unknown>,
 *   closed?: () => void }} question
 * @param {Child[]} body
 */
export function ask({ title, verb, back = "Back", isSafe, work, closed }, ...body) {
  const [alert, heading] = [alertBox(), h("h2", { id: newId() }, title)];
  const yes = h("button", { id: "yes", class: isSafe ? "primary" : "primary danger" }, verb);
  // The second click of a double click would answer a warning that nobody has read.
  yes.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  // A failure would go unseen if the dialog closed while the work is under way.
  const isBusy = () => yes.hasAttribute("aria-disabled");
  const no = h("button", { id: "no", type: "button", autofocus: !isSafe, onclick: () => isBusy() || dialog.close() }, back);
  const submit = () => dialog.open && attempt(yes, alert, () => work().then(() => dialog.close()));
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-labelledby": heading.id },
    form({}, submit, heading, ...body, alert, h("footer", "", no, yes)),
  );
  dialog.addEventListener("cancel", (event) => isBusy() && event.preventDefault());
  dialog.addEventListener("close", () => {
    dialog.remove();
    closed?.();
  });
  document.body.append(dialog);
  dialog.showModal();
  return yes;
}

/**
 * Asks the operator a question, and returns whether they agree. The caller shows any later failure.
 * @param {{ title: string, verb: string }} question
 * @param {Child[]} body
 * @returns {Promise<boolean>}
 */
export function isAgreed(question, ...body) {
  return new Promise((answer) => ask({ ...question, work: async () => answer(true), closed: () => answer(false) }, ...body));
}
