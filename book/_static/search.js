// Open a search result at the words that were found, and not at the top of its page.
{
  const PLACES = ":is(h2, h3, p, li, dt, tr, caption, figcaption, pre)";
  const asked = new URLSearchParams(location.search);

  function bestPlace(words) {
    const places = [...document.querySelectorAll(`.bd-article ${PLACES}`)];
    const score = (place) => {
      const text = place.textContent.toLowerCase();
      const found = words.filter((word) => text.includes(word)).length;
      // Among equals, prefer a heading, and then anything that is not code or a credit.
      return found && 3 * found + place.matches("h2, h3") - place.matches("pre");
    };
    const scores = places.map(score);
    const best = Math.max(...scores);
    return best > 0 ? places[scores.indexOf(best)] : null;
  }

  // The index holds the stems of words, so a page may have only another form of the word.
  function stems(query) {
    const stemmer = new Stemmer();
    const words = query.toLowerCase().split(/[^\p{L}\p{N}_]+/u);
    const kept = words.filter((word) => word && !stopwords.includes(word));
    return kept.map((word) => stemmer.stemWord(word).replace(/(?<=..)i$/, ""));
  }

  function tagResult(event) {
    const link = event.target.closest?.("#search-results a");
    if (!link || link.hash) return;
    link.search = new URLSearchParams({ find: stems(asked.get("q")).join(" ") });
  }

  for (const kind of ["click", "auxclick", "contextmenu"]) addEventListener(kind, tagResult, true);

  addEventListener("load", async () => {
    if (!asked.has("find")) return;
    const address = new URL(location.href);
    address.searchParams.delete("find");
    history.replaceState(history.state, "", address); // so that Back keeps the reader's place
    const place = bestPlace(asked.get("find").split(" "));
    for (let fold = place; (fold = fold?.parentElement.closest("details")); ) fold.open = true;
    await window.MathJax?.startup?.promise;
    place?.scrollIntoView({ block: "center", behavior: "instant" });
  });
}
