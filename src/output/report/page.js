// Each chart already carries its place in the saved file, so saving only puts the parts into their frame.
for (const figure of document.querySelectorAll("figure")) {
  const button = figure.querySelector("button");
  button.hidden = false;
  button.addEventListener("click", () => {
    const svg = figure
      .querySelector("template")
      .content.firstChild.cloneNode(true);
    for (const part of figure.querySelectorAll(".part > svg"))
      svg.append("\n", part.cloneNode(true));
    const file = new Blob([new XMLSerializer().serializeToString(svg), "\n"], {
      type: "image/svg+xml",
    });
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(file),
    });
    link.download = `${figure.id}.svg`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}

// In a frame that was given its text, a link to a section would lead to the page around the frame.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document
      .getElementById(link.getAttribute("href").slice(1))
      .scrollIntoView();
  });
}
