import { render } from "preact";
import { logIn } from "./api/client";
import { connection, followChanges } from "./api/connection";
import { link, replaceRoute } from "./route";
import { App } from "./shell/app";

const TICKET_PREFIX = "#ticket=";

/** False if the address has none. */
async function redeemTicket(): Promise<boolean> {
  if (!location.hash.startsWith(TICKET_PREFIX)) return false;
  const ticket = location.hash.slice(TICKET_PREFIX.length);
  replaceRoute(link("jobs"));
  // If the ticket has been used, an earlier session may still be good; if not, the page says so.
  await logIn(ticket).catch(() => undefined);
  return true;
}

/** Pasting a new address into an open tab changes only the fragment. */
async function logInAgain(): Promise<void> {
  if ((await redeemTicket()) && connection.value === "logged_out") await followChanges();
}

await redeemTicket();
addEventListener("hashchange", () => void logInAgain());
render(<App />, document.body);
void followChanges();
