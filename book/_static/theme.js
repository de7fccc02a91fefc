// Small repairs to the theme.

// It leaves the menu's fold without a name.
addEventListener("load", () => {
  for (const fold of document.querySelectorAll(".bd-sidenav summary")) fold.ariaLabel = "Show sections";
});

// On a phone, its drawer of contents stays over the section that was chosen.
addEventListener("click", (event) => event.target.closest("dialog[id$=sidebar-modal] a")?.closest("dialog").close());

// Paper is white, whatever the screen was.
{
  const { dataset } = document.documentElement;
  let onScreen = null;

  function printing(now) {
    if (now) {
      onScreen ??= dataset.theme;
      dataset.theme = "light";
    } else if (onScreen) {
      [dataset.theme, onScreen] = [onScreen, null];
    }
  }

  addEventListener("beforeprint", () => printing(true));
  addEventListener("afterprint", () => printing(false));
  matchMedia("print").addEventListener("change", (query) => printing(query.matches));
}
