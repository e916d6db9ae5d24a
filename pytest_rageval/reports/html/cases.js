// The list of cases. Users' text only ever becomes text nodes.
"use strict";

const PAGE = 50;
const MOVES_SHOWN = 2;
const LEFT_OUT = {
  texts: "the passages' text, the prompt and the ends of long texts",
  response: "the response and what was expected",
};
const FORMER = "This is the target branch's version of a case that was edited or removed.";

// `kind` is a tag with any classes, such as "span.pill.failed".
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  node.append(...children.flat().filter(Boolean));
  return node;
}

const fold = (text) => text.normalize("NFKC").toLowerCase();
const moves = (item, way) => item.scores.filter(([, , , moved]) => moved === way);
const pairs = (rows) => el("dl", rows.flatMap(([label, text]) => [el("dt", label), el("dd", text)]));

function summary(item, data) {
  const moved = [...moves(item, "worse"), ...moves(item, "better")];
  const shown = moved.slice(0, MOVES_SHOWN).map(([metric, before, now, way]) =>
    el(`span.${way}`, `${metric} ${before} → ${now}`));
  const tone = { ok: "passed", undetermined: "skipped" }[item.cause] ?? "failed";
  const synthetic = item.tags.includes(data.synthetic) && el("span.pill.skipped", data.synthetic);
  return el("summary",
    el("b", item.id),
    el("span", item.cause && el(`span.pill.${tone}`, item.cause)),
    el("span.query", item.former && el("span.pill.skipped", "target branch"), synthetic, item.query),
    el("span.moves", shown, moved.length > shown.length && el("span.muted", `+${moved.length - shown.length}`)));
}

// Spans count characters as Python does, so the text is split by code point.
function marked(text, spans) {
  if (!spans.length) return text;
  const characters = Array.from(text);
  const parts = [];
  let done = 0;
  for (const [start, end] of spans) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    parts.push(characters.slice(done, from).join(""), el("mark", characters.slice(from, end).join("")));
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}

function claimBox(claim, isPlaced) {
  const guessed = isPlaced && !claim.cited ? " · closest passage by wording" : "";
  return el(claim.supported ? "div.claim.supported" : "div.claim.unsupported",
    el("small", el("b", `${claim.supported ? "✓" : "✗"} ${claim.verdict}`), ` · ${claim.metric}${guessed}`),
    el("p", claim.text),
    claim.reason && el("small.muted", claim.reason));
}

function passageRow([name, text, score, marks, quoted, claims], index, data) {
  const pills = marks.map(markPill);
  return el(marks.includes("evidence") ? "div.passage.evidence" : "div.passage",
    el("div",
      el("div.name", el("b", `${index + 1}. ${name}`), pills,
        score !== null && el("small.muted", `score ${Number(score.toPrecision(3))}`)),
      text !== null && el("p", marked(data.texts[text], quoted))),
    el("div", claims.map((claim) => claimBox(claim, true))));
}

// `rows` are the passages' elements. A citation that names none of them is struck out.
function citationLink(text, cited, rows, names) {
  if (!cited.length) {
    return Object.assign(el("s.citation.worse", text), { title: "This names no retrieved passage." });
  }
  const link = Object.assign(el("a.citation", text), {
    href: "#", title: cited.map((index) => `${index + 1}. ${names[index]}`).join("\n"),
  });
  link.addEventListener("click", (event) => {
    event.preventDefault();
    rows.forEach((row, index) => row.classList.toggle("cited", cited.includes(index)));
    Object.assign(rows[cited[0]], { tabIndex: -1 }).focus();
  });
  return link;
}

function withCitations(item, rows, names) {
  if (!item.citations.length) return item.answer;
  const characters = Array.from(item.answer);
  const inText = item.citations.filter(([, span]) => span).sort(([, a], [, b]) => a[0] - b[0]);
  const parts = [];
  let done = 0;
  for (const [, [start, end]] of inText) {
    if (start < done) continue;
    // One marker may hold several citations, as "[1-3]" does.
    const together = inText.filter(([, span]) => span[0] === start).map(([, , cited]) => cited);
    parts.push(characters.slice(done, start).join(""),
      citationLink(characters.slice(start, end).join(""), together.flat(), rows, names),
      together.some((cited) => !cited.length) && together.flat().length > 0 && el("small.worse", " (partly invalid)"));
    done = end;
  }
  const apart = item.citations.filter(([, span]) => !span)
    .flatMap(([marker, , cited]) => [" ", citationLink(marker, cited, rows, names)]);
  return [...parts, characters.slice(done).join(""), apart.length > 0 && el("small", "\nCites:", apart)];
}

const markPill = (mark) => el(`span.pill.${mark === "evidence" ? "passed" : "failed"}`, mark);

function stepRow([tool, query, isSearch, found]) {
  const finds = found.flatMap(([name, marks], index) => [index ? ", " : "", name, ...marks.map(markPill)]);
  return el("li", el("b", tool || "a tool"), query && ` ${query}`,
    isSearch && el("div.muted", "found ", finds.length ? finds : "nothing"));
}

function side(title, answer, refused, ids, otherIds, tone) {
  const ranking = ids.map((id) => el(otherIds && !otherIds.includes(id) ? `li.${tone}` : "li", id));
  return el("div.side",
    el("h4", title, refused && el("span.pill.skipped", "refusal")),
    answer ? el("p", answer) : el("p.muted", "No answer."),
    ids.some(Boolean) && el("ol", ranking));
}

function scoreTable(item) {
  const rows = item.scores.map(([metric, before, now, moved, note]) =>
    el("tr", el("th", metric), el("td.figure", before), el(`td.figure.${moved}`, now), el("td.muted", note)));
  const headings = [el("th", "Metric"), el("th.figure", "Baseline"), el("th.figure", "Now"), el("th")];
  return el("table.scores", el("thead", el("tr", headings)), el("tbody", rows));
}

function cutNotice([what, id], data) {
  const how = data.explain
    ? ["To see all of it, run: ", el("code", `rageval explain ${id} ${data.explain}`)]
    : "To see all of it, raise `keep_runs`, run again and use `rageval explain`.";
  return el("p.cut", `To keep the page small, this case is shown without ${LEFT_OUT[what]}. `, how);
}

function trace(item, data) {
  const { baseline } = item;
  const ids = item.passages.map(([name]) => name);
  const evidence = item.evidence.map(([piece, where]) =>
    ["evidence", [`${piece} `, el(where.startsWith("at rank") ? "span.better" : "span.worse", `(${where})`)]]);
  const about = [["query", item.query], ...item.expected, ...evidence, ["cause", data.causes[item.cause]],
    ["tags", item.tags.join(", ")], ["written at", item.place], ["error", item.error]];
  const before = baseline?.retrieved.some(Boolean) ? baseline.retrieved : null;
  const top = [
    item.former && el("p.muted", FORMER),
    item.cut && cutNotice(item.cut, data),
    el("div.two", pairs(about.filter(([, text]) => text)), item.scores.length > 0 && scoreTable(item)),
  ];
  if (item.cut?.[0] === "response") return el("div.trace", top);
  const rows = item.passages.map((passage, index) => passageRow(passage, index, data));
  return el("div.trace", top,
    el("div.two",
      baseline
        ? side("Baseline", baseline.answer, baseline.refused, baseline.retrieved, ids, "gone")
        : el("div.side", el("h4", "Baseline"), el("p.muted", "The baseline doesn't have this case.")),
      side("Now", withCitations(item, rows, ids), item.refused, ids, before, "new")),
    item.steps.length > 0 && [el("h4", "Steps"), el("ol.steps", item.steps.map(stepRow))],
    ids.length > 0 && el("h4", "Passages, and the claims checked against them"),
    rows,
    item.claims.length > 0 && el("div.passage",
      el("p.muted", "No passage stands beside these claims."),
      el("div", item.claims.map((claim) => claimBox(claim, false)))),
    item.details.length > 0 && el("details", el("summary", "More of the response"), pairs(item.details)),
    item.prompt && el("details", el("summary", "Prompt"), el("p", item.prompt)));
}

function caseRow(item, data) {
  const row = el("details.case", summary(item, data));
  row.addEventListener("toggle", () => row.append(trace(item, data)), { once: true });
  return row;
}

function setUp(section) {
  const data = JSON.parse(section.querySelector("script").textContent);
  data.cases = data.cases.map((item) => ({ expected: [], evidence: [], passages: [], steps: [], citations: [], ...item }));
  const [form, list, more, count] =
    ["form", ".list", ".more", "[role=status]"].map((selector) => section.querySelector(selector));
  const kinds = {
    "": () => true,
    worse: (item) => moves(item, "worse").length,
    better: (item) => moves(item, "better").length,
    fault: (item) => item.cause && item.cause !== "ok",
    real: (item) => !item.tags.includes(data.synthetic),
    synthetic: (item) => item.tags.includes(data.synthetic),
  };
  const searched = (item) => (item.searched ??= fold(
    [item.id, item.query, item.answer, item.error, item.cause, ...item.tags,
      ...item.expected.map(([, text]) => text), ...item.passages.map(([name]) => name)].join("\n")));
  let found = [];

  function showMore() {
    const shown = list.children.length;
    const rows = found.slice(shown, shown + PAGE).map((item) => caseRow(item, data));
    list.append(...rows);
    more.hidden = list.children.length === found.length;
    count.textContent = `${found.length.toLocaleString("en")} of ${data.cases.length.toLocaleString("en")}`;
    return rows;
  }

  function filter() {
    const { text, show, cause, tag } = Object.fromEntries(new FormData(form));
    const words = fold(text).split(/\s+/).filter(Boolean);
    found = data.cases.filter((item) => kinds[show](item)
      && (!cause || item.cause === cause)
      && (!tag || item.tags.includes(tag))
      && words.every((word) => searched(item).includes(word)));
    list.replaceChildren();
    showMore();
  }

  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    list.querySelector("summary")?.focus();
  });
  more.addEventListener("click", () => showMore()[0].firstChild.focus());
  list.addEventListener("keydown", (event) => {
    const row = event.target.parentElement;
    if (!row.matches(".case") || !["ArrowDown", "ArrowUp"].includes(event.key)) return;
    // An open case is read by scrolling, which the down arrow must go on doing.
    if (row.open && event.key === "ArrowDown") return;
    event.preventDefault();
    if (event.key === "ArrowDown" && !row.nextSibling) showMore();
    (event.key === "ArrowDown" ? row.nextSibling : row.previousSibling)?.firstChild.focus();
  });
  for (const button of section.parentElement.querySelectorAll("[data-filter]")) {
    button.addEventListener("click", () => {
      form.reset();
      form.elements[button.dataset.filter].value = button.value;
      filter();
      section.scrollIntoView();
      list.querySelector("summary")?.focus({ preventScroll: true });
    });
  }
  filter();
}

const sections = [...document.querySelectorAll(".cases")];
sections.forEach(setUp);

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  const inView = sections.find((section) => section.getBoundingClientRect().bottom > 0);
  (inView ?? sections[0]).querySelector("input").focus();
});

document.getElementById("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
