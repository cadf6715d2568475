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
    const field = model.fields[test.field];
    const [passed, isMissing] = [passes[index], passes[test.field]];
    const isOther = field.other !== null && valueOf(field) === field.other;
    const typed = field.input.selectedOptions?.[0].text ?? field.input.value;
    const standIn = isMissing ? field.missingAs : isOther && field.otherAs;
    const item = add(list, "li");
    add(item, "b", passed ? "✓ " : "✗ ", passed ? "good" : "bad");
    item.append(prefix + test.text);
    add(item, "small", `${field.name} is ${isMissing ? "missing" : typed}${standIn ? `, which counts as ${standIn}` : ""}`);
  }

  function explain(rule, passed, earlier, passes) {
    add(answer, "p", `${TARGET} = `, "verdict").append(
      Object.assign(document.createElement("b"), { textContent: rule.outcome, style: `color: ${rule.colour}` }),
    );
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
    const passes = model.fields.length ? holds(row) : [];
    const failure = (tests) => tests.find((test) => !passes[test]);
    const place = model.rules.findIndex((rule) => rule.number === answer.dataset.rule);
    const earlier = model.rules.slice(0, place).flatMap((rule) => rule.alternatives.map((tests) => [rule.number, failure(tests)]));
    const rule = model.rules[place];
    explain(rule, rule.alternatives.find((tests) => failure(tests) === undefined), earlier, passes);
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
