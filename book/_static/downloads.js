// Make a download save its file. In a page opened from a folder, a browser would show the file
// instead, so there we load the copy that the build wrapped in a script, which calls saveFile.
async function saveFile(name, packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const content = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const headers = { "Content-Type": "application/octet-stream" };
  const href = URL.createObjectURL(await new Response(content, { headers }).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

addEventListener("DOMContentLoaded", () => {
  for (const link of document.querySelectorAll(".btn-download-source-button")) {
    link.removeAttribute("target");
    link.download = link.pathname.split("/").pop();
  }
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[download]");
  if (link?.protocol !== "file:") return;
  event.preventDefault();
  const site = new URL(document.documentElement.dataset.content_root, location.href).href;
  const src = `${site}_packed/${link.href.slice(site.length)}.js`;
  document.head.append(Object.assign(document.createElement("script"), { src }));
});
