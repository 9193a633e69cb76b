// The form that asks for the admin key.

import { Problem, asProblem, call, session } from "./api.js";
import { alertBox, attempt, field, form, input } from "./controls.js";
import { h, show } from "./dom.js";

const WRONG = "That is not this server's admin key. Check that you copied all of it.";

/**
 * @param {string} reason
 * @param {() => void} done
 */
export function signInView(reason, done) {
  const key = input({ id: "key", type: "password", autocomplete: "current-password" });
  const [alert, button] = [alertBox(), h("button", { id: "sign-in", class: "primary" }, "Sign in")];
  const code = (/** @type {string} */ text) => h("code", "", text);
  const signIn = async () => {
    const given = key.value.trim();
    await check(given);
    session.begin(given);
    done();
  };
  show(alert, reason);
  return form(
    { class: "card sign-in" },
    () => attempt(button, alert, signIn),
    h("h1", "", "Sign in"),
    h("p", "soft", "Set up a sale, watch it live, and take away its orders."),
    // Browsers warn of a password that has no user.
    input({ autocomplete: "username", value: "admin", hidden: true }),
    field("Admin key", key, "It is kept in this tab only, until you close it or sign out."),
    alert,
    button,
    h(
      "aside",
      "",
      h("h2", "", "Where is my key?"),
      h(
        "p",
        "",
        code("stockgate serve"),
        " says where when it starts. It is in the file ",
        code("stockgate.db-admin-key"),
        " beside the database, unless the server was given one in ",
        code("STOCKGATE_ADMIN_KEY"),
        ".",
      ),
    ),
  );
}

/**
 * Checks the key on a route that only the admin may read. The sale need not exist.
 * @param {string} key
 */
async function check(key) {
  if (!key) throw new Problem("Paste the admin key first.");
  if (/[^ -~]/.test(key)) throw new Problem(WRONG);
  try {
    await call("GET", "sales/sign-in/webhooks", { key, query: { limit: 1 } });
  } catch (error) {
    const { code } = asProblem(error);
    if (code === "unauthorized") throw new Problem(WRONG);
    if (code === "forbidden") throw new Problem("That is the shop key, or a buyer's token. The console needs the admin key.");
    if (code !== "unknown_sale") throw error;
  }
}
