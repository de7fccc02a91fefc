// A table too wide for its page says that it scrolls, and keeps its row labels in sight.
{
  function pinLabels(table) {
    for (const row of table.rows) {
      const labels = table.tBodies[0].rows[0].querySelectorAll("th").length || 1;
      const cells = [...row.cells].slice(0, labels);
      let left = 0;
      for (const cell of cells) {
        cell.classList.add("row-label");
        cell.style.left = `${left}px`;
        left += cell.getBoundingClientRect().width;
      }
    }
  }

  function markScrollers() {
    const scrolls = (box) => box.scrollWidth > box.clientWidth + 1;
    for (const box of document.querySelectorAll(".book-table, .pst-scrollable-table-container")) {
      if (box.classList.toggle("scrolls", scrolls(box))) pinLabels(box.querySelector("table"));
    }
    // Let the keyboard reach whatever scrolls.
    for (const box of document.querySelectorAll(".scrolls, div.math, .bd-article pre")) {
      if (scrolls(box)) box.tabIndex = 0;
    }
  }

  addEventListener("resize", markScrollers);
  addEventListener("toggle", markScrollers, true);
  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    markScrollers();
  });
}
