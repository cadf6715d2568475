// "Try a case". The exported module above reads the fields and decides; this only explains its answer.
(() => {
  const model = JSON.parse(document.getElementById("logic").textContent);
  const form = document.getElementById("case");
  const answer = document.getElementById("answer");
  const EXAMPLES = {
    "number": "1234.5",
    "date": "2024-01-31",
    "timestamp": "2024-01-31 14:30:00",
    "timestamp utc": "2024-01-31 14:30:00Z",
    "time": "14:30",
  };

  function add(parent, tag, text = "", className = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
  }

  function valueOf(field) {
    const typed = field.input.value;
    if (field.kind in EXAMPLES) return typed.normalize("NFKC");
    return typed === "" ? null : (field.values[typed] ?? field.other);
  }

  // `passes` begins with whether each field is missing.
  function reason(list, index, passes, prefix = "") {
    const test = model.conditions[index];
    const item = add(list, "li");
    add(item, "b", passes[index] ? "✓ " : "✗ ", passes[index] ? "good" : "bad");
    item.append(prefix + test.text);
    if (test.field === null) return;
    const [field, isMissing] = [model.fields[test.field], passes[test.field]];
    const isOther = field.other !== null && valueOf(field) === field.other;
    const typed = field.input.selectedOptions?.[0].text ?? field.input.value;
    const standIn = isMissing ? field.missingAs : isOther && field.otherAs;
    add(item, "small", `${field.name} is ${isMissing ? "missing" : typed}${standIn ? `, which counts as ${standIn}` : ""}`);
  }

  function addUp(card, row, matches) {
    const table = add(answer, "table", "", "sum");
    const line = (text, points) => {
      const cells = add(table, "tr");
      add(cells, "td", text);
      add(cells, "td", points, "number");
    };
    line("Start", card.start);
    for (const term of card.terms.filter(matches)) line(`Rule ${term.number}: ${term.text}`, `${term.points < 0 ? "" : "+"}${term.points}`);
    line(card.name, scores(row)[card.name]);
  }

  function verdict(rule, row) {
    const outcome = rule.isScore ? predict(row) : rule.outcome;
    add(answer, "p", `${TARGET} = `, "verdict").append(
      Object.assign(document.createElement("b"), { textContent: outcome, style: `color: ${rule.colour}` }),
    );
    if (model.risk === null) return;
    add(answer, "p", `Probability of ${CLASSES[model.risk]}: ${(100 * predictProba(row)[model.risk]).toFixed(1)}%`);
  }

  function explain(rule, passed, earlier, passes) {
    const isElse = rule.number === "0";
    const why = add(answer, "p");
    add(why, "a", isElse ? "ELSE" : `Rule ${rule.number}`).href = `#rule-${rule.number}`;
    why.append(isElse ? " decides, because no other rule matches." : " decides, because:");
    const list = add(answer, "ul");
    for (const test of passed) reason(list, test, passes);
    if (!model.ordered || !earlier.length) return;
    const details = add(answer, "details");
    details.open = earlier.length <= 6;
    add(details, "summary", "Why no earlier rule matches");
    const failures = add(details, "ul");
    for (const [number, test] of earlier) reason(failures, test, passes, `Rule ${number}: `);
  }

  function update() {
    answer.replaceChildren();
    delete answer.dataset.rule;
    const row = Object.fromEntries(model.fields.map((field) => [field.name, valueOf(field)]));
    try {
      answer.dataset.rule = ruleId(row);
    } catch (error) {
      const unread = model.fields.find((field) => field.name === error.column);
      return add(answer, "p", `Write ${unread.name} as in ${EXAMPLES[unread.kind]}, or leave it empty.`, "bad");
    }
    const passes = model.conditions.length ? holds(row) : [];
    const failure = (tests) => tests.find((test) => !passes[test]);
    const place = model.rules.findIndex((rule) => rule.number === answer.dataset.rule);
    const earlier = model.rules.slice(0, place).flatMap((rule) => rule.alternatives.map((tests) => [rule.number, failure(tests)]));
    const rule = model.rules[place];
    const passed = ({ alternatives }) => alternatives.find((tests) => failure(tests) === undefined);
    verdict(rule, row);
    for (const card of model.cards) addUp(card, row, passed);
    explain(rule, passed(rule), earlier, passes);
    const told = typeof reasons === "function" ? reasons(row) : [];
    if (told.length) add(answer, "p", "Reasons, the weightiest first:");
    const list = add(answer, "ol");
    for (const text of told) add(list, "li", text);
  }

  for (const field of model.fields) {
    const label = add(form, "label");
    add(label, "span", field.unit ? `${field.name} (${field.unit})` : field.name);
    if (field.kind in EXAMPLES) {
      field.input = add(label, "input");
      field.input.placeholder = field.kind === "number" ? "missing" : `missing, or ${EXAMPLES[field.kind]}`;
    } else {
      field.input = add(label, "select");
      const choices = field.other !== null ? [...field.choices, "(any other value)"] : field.choices;
      field.input.add(new Option("(missing)", ""));
      choices.forEach((text, code) => field.input.add(new Option(text, code)));
    }
  }
  form.addEventListener("input", update);
  form.addEventListener("change", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("try").hidden = false;
  update();
})();
