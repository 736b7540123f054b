// The program's editor: a textarea with line numbers, some colour, and a mark on the line at fault.

const KEYWORDS = `functions data transformed parameters model generated quantities for in while if else return break
  continue target int real vector row_vector matrix array tuple void simplex ordered positive_ordered unit_vector
  sum_to_zero_vector cov_matrix corr_matrix cholesky_factor_cov cholesky_factor_corr`.split(/\s+/);
const TOKEN = new RegExp(
  String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))|(?<literal>".*?"|\b\d[\d.]*(?:e[+-]?\d+)?)|(?<keyword>\b(?:${KEYWORDS.join("|")})\b)`,
  "g",
);

export class Editor {
  #area;
  #backdrop;

  constructor(element) {
    this.#area = element.querySelector("textarea");
    this.#backdrop = element.querySelector("pre");
    this.#area.addEventListener("input", () => this.paint());
  }

  /** Draws the text again, with no line marked. */
  paint() {
    const lines = document.createDocumentFragment();
    const newLine = () => lines.appendChild(document.createElement("div"));
    let line = newLine();
    for (const [text, className] of pieces(this.#area.value)) {
      text.split("\n").forEach((textContent, index) => {
        if (index > 0) line = newLine();
        line.append(Object.assign(document.createElement("span"), { className, textContent }));
      });
    }
    this.#backdrop.replaceChildren(lines);
  }

  /** Marks one line, counted from one, or none. */
  mark(number) {
    this.#backdrop.querySelector(".faulty")?.classList.remove("faulty");
    this.#backdrop.children[number - 1]?.classList.add("faulty");
  }

  /** Scrolls to a line, and puts the cursor at its start. */
  goTo(number) {
    const before = this.#area.value.split("\n").slice(0, number - 1);
    const start = before.reduce((length, line) => length + line.length + 1, 0);
    this.#area.setSelectionRange(start, start);
    this.#area.focus({ preventScroll: true });
    this.#backdrop.children[number - 1]?.scrollIntoView({ block: "center" });
  }
}

/** All of a program, as pairs of some text and its class. */
function* pieces(program) {
  let done = 0;
  for (const token of program.matchAll(TOKEN)) {
    yield [program.slice(done, token.index), ""];
    yield [token[0], Object.keys(token.groups).find((kind) => token.groups[kind])];
    done = token.index + token[0].length;
  }
  yield [program.slice(done), ""];
}
