// Unfold the code behind a figure when a link leads to it.
{
  function unfoldCode(hash) {
    const anchor = document.getElementById(hash.slice(1))?.closest(".code-anchor");
    anchor?.nextElementSibling.querySelector("details.hide")?.setAttribute("open", "");
  }

  addEventListener("load", () => unfoldCode(location.hash));
  addEventListener("hashchange", () => unfoldCode(location.hash));
  // A second click on the same link changes no hash.
  addEventListener("click", (event) => unfoldCode(event.target.closest("a")?.hash ?? ""));
}
