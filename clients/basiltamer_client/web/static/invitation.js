// The dialog with a join link and its QR code.

import { $, element } from "./dom.js";

async function show() {
  const url = $("links").value;
  Object.assign($("link"), { href: url, textContent: url });
  const reply = await fetch("/dashboard/qr", { method: "POST", body: url });
  const picture = await reply.text();
  $("qr").hidden = !reply.ok;
  if (reply.ok && url === $("links").value) $("qr").src = picture;
}

export function invite(links) {
  $("links").replaceChildren(...links.map(({ label, url }) => element("option", { value: url }, label)));
  $("links").hidden = links.length < 2;
  $("links").onchange = show;
  $("invitation").showModal();
  show();
}
