import { redeem } from "./lib/api.js";
import { connect } from "./lib/live.js";
import { linkTo, replace, route } from "./lib/route.js";
import { redraw, show } from "./lib/screen.js";
import { frame } from "./views/frame.js";

async function open() {
  if (route.view === "open") {
    const { ticket } = route.params;
    replace(linkTo("overview"));
    await redeem(ticket).catch(() => {}); // A browser that has used the link before still has its key.
  }
  await connect();
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
addEventListener("hashchange", () => route.view === "open" && open());
setInterval(redraw, 1000); // For the ages. It asks the server nothing.
show(frame);
open();
