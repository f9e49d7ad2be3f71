import { render } from "preact";
import { logIn } from "./api/client";
import { followChanges } from "./api/connection";
import { link, replaceRoute } from "./route";
import { App } from "./shell/app";

const TICKET_PREFIX = "#ticket=";

if (location.hash.startsWith(TICKET_PREFIX)) {
  const ticket = location.hash.slice(TICKET_PREFIX.length);
  replaceRoute(link("jobs"));
  // If the ticket has been used, an earlier session may still be good; if not, the page says so.
  await logIn(ticket).catch(() => undefined);
}
// Pasting a new address into an open tab changes only the fragment.
addEventListener("hashchange", () => {
  if (location.hash.startsWith(TICKET_PREFIX)) location.reload();
});

render(<App />, document.body);
void followChanges();
