// Sorting and searching the table of rules.
(() => {
  const table = document.getElementById("rule-table");
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const search = document.getElementById("search");
  const onlyFlagged = document.getElementById("flagged");
  const status = document.getElementById("status");
  const texts = rows.map((row) => [...row.cells].slice(0, 3).map((cell) => cell.textContent).join(" ").toLowerCase());
  let reordered = false;

  // The status is printed too, so that paper never passes a selection off as the whole model.
  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => {
      const unflagged = onlyFlagged.checked && !row.querySelector(".tag");
      row.hidden = unflagged || !words.every((word) => texts[index].includes(word));
    });
    const shown = rows.filter((row) => !row.hidden).length;
    status.textContent =
      (shown < rows.length ? `Showing ${shown} of ${rows.length}. ` : "") +
      (reordered && "ordered" in table.dataset ? "Sorted for reading: this is not the order in which rules apply." : "");
  }

  function sort(header) {
    const column = Number(header.dataset.column);
    const descending = header.ariaSort ? header.ariaSort === "ascending" : column > 2;
    for (const other of table.querySelectorAll("[aria-sort]")) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const key = (row) => row.cells[column].dataset.key ?? row.cells[column].textContent;
    const sorted = [...rows].sort((a, b) => {
      const [x, y] = [key(a), key(b)];
      if (x === "" || y === "") return (x === "") - (y === "");
      const order = isNaN(x - y) ? x.localeCompare(y, undefined, { numeric: true }) : x - y;
      return descending ? -order : order;
    });
    body.append(...sorted);
    reordered = sorted.some((row, index) => row !== rows[index]);
    filter();
  }

  for (const header of table.querySelectorAll("th[data-column]")) {
    // Not a button, whose text Chromium leaves out of a header that repeats on paper.
    header.addEventListener("click", () => sort(header));
    header.addEventListener("keydown", (event) => event.key === "Enter" && sort(header));
  }
  search.addEventListener("input", filter);
  onlyFlagged.addEventListener("change", filter);
  // A link to a rule must find it, even if a search had hidden it.
  document.addEventListener("click", (event) => {
    if (!event.target.closest('a[href^="#rule-"]')) return;
    search.value = "";
    onlyFlagged.checked = false;
    filter();
  });
  document.getElementById("tools").hidden = false;
})();
