"use strict";
document.getElementById("price")?.addEventListener("input", ({ target }) => {
  for (const cell of document.querySelectorAll("[data-per-price]")) {
    const amount = cell.dataset.perPrice * target.valueAsNumber, size = Math.abs(amount);
    const places = size >= 99999.5 ? 0 : 2;
    const digits = size > 0 && size < 0.01 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: places, maximumFractionDigits: places };
    cell.textContent = target.valueAsNumber > 0 ? amount.toLocaleString("en-US", digits) : "–";
  }
});
