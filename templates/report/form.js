// "Try a case". Values take the model's own form: a 64-bit float, a category's position, or null if missing.
(() => {
  const model = JSON.parse(document.getElementById("logic").textContent);
  const form = document.getElementById("case");
  const answer = document.getElementById("answer");
  const NUMBER = /^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$/i;
  const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?(Z|[+-]\d\d:\d\d)?)?$/;
  const EXAMPLES = {
    "number": "1234.5",
    "date": "2024-01-31",
    "timestamp": "2024-01-31 14:30:00",
    "timestamp utc": "2024-01-31 14:30:00Z",
  };

  function add(parent, tag, text = "", className = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
  }

  function parseNumber(text) {
    return NUMBER.test(text) ? Number(text.replace(/inf.*/i, "Infinity")) : NaN;
  }

  function parseMoment(text, kind) {
    const [, day, time, seconds = "00", fraction = "", zone] = MOMENT.exec(text) ?? [];
    const midnight = new Date(`${day}T00:00Z`);
    // Date would roll 30 February over into March.
    if (isNaN(midnight) || !midnight.toISOString().startsWith(day)) return NaN;
    if (kind === "date") return time ? NaN : midnight / 86400000;
    const milliseconds = Date.parse(`${day}T${time ?? "00:00"}:${seconds}${zone ?? "Z"}`);
    if (isNaN(milliseconds) || (zone && kind === "timestamp")) return NaN;
    return Number(BigInt(milliseconds) * 1000n + BigInt(fraction.padEnd(6, "0")));
  }

  // NaN stands for text that is no value of the field's kind.
  function read(field) {
    const text = field.input.value.normalize("NFKC").trim();
    if (text === "") return null;
    if (!(field.kind in EXAMPLES)) return Number(text);
    if (field.codes.some((code) => code === text || parseNumber(code) === parseNumber(text))) return null;
    return field.kind === "number" ? parseNumber(text) : parseMoment(text, field.kind);
  }

  function holds(test, values) {
    const value = values[test.field];
    if (value === null) return test.missing;
    if (test.members) return test.members.includes(value) !== test.negated;
    const above = !test.low || (test.low[1] ? value >= test.low[0] : value > test.low[0]);
    return above && (!test.high || (test.high[1] ? value <= test.high[0] : value < test.high[0]));
  }

  function reason(list, test, values, prefix = "") {
    const field = model.fields[test.field];
    const passed = holds(test, values);
    const value = values[test.field];
    const isOther = value === field.choices.length && !(field.kind in EXAMPLES);
    const typed = field.input.selectedOptions?.[0].text ?? field.input.value;
    const standIn = value === null ? field.missingAs : isOther && field.otherAs;
    const item = add(list, "li");
    add(item, "b", passed ? "✓ " : "✗ ", passed ? "good" : "bad");
    item.append(prefix + test.text);
    add(item, "small", `${field.name} is ${value === null ? "missing" : typed}${standIn ? `, which counts as ${standIn}` : ""}`);
  }

  function explain(rule, passed, earlier, values) {
    add(answer, "p", `${model.target} = `, "verdict").append(
      Object.assign(document.createElement("b"), { textContent: rule.outcome, style: `color: ${rule.colour}` }),
    );
    const isElse = rule.number === "0";
    const why = add(answer, "p");
    add(why, "a", isElse ? "ELSE" : `Rule ${rule.number}`).href = `#rule-${rule.number}`;
    why.append(isElse ? " decides, because no other rule matches." : " decides, because:");
    const list = add(answer, "ul");
    for (const test of passed) reason(list, test, values);
    if (!model.ordered || !earlier.length) return;
    const details = add(answer, "details");
    details.open = earlier.length <= 6;
    add(details, "summary", "Why no earlier rule matches");
    const failures = add(details, "ul");
    for (const [number, test] of earlier) reason(failures, test, values, `Rule ${number}: `);
  }

  function decide() {
    answer.replaceChildren();
    delete answer.dataset.rule;
    const values = model.fields.map(read);
    const unread = model.fields.find((_, place) => Number.isNaN(values[place]));
    if (unread) return add(answer, "p", `Write ${unread.name} as in ${EXAMPLES[unread.kind]}, or leave it empty.`, "bad");
    const earlier = [];
    for (const rule of model.rules) {
      const alternatives = rule.alternatives.map((tests) => tests.map((index) => model.conditions[index]));
      const failed = alternatives.map((tests) => tests.find((test) => !holds(test, values)));
      if (failed.includes(undefined)) {
        answer.dataset.rule = rule.number;
        return explain(rule, alternatives[failed.indexOf(undefined)], earlier, values);
      }
      earlier.push(...failed.map((test) => [rule.number, test]));
    }
  }

  for (const field of model.fields) {
    const label = add(form, "label");
    add(label, "span", field.name);
    if (field.kind in EXAMPLES) {
      field.input = add(label, "input");
      field.input.placeholder = field.kind === "number" ? "missing" : `missing, or ${EXAMPLES[field.kind]}`;
    } else {
      field.input = add(label, "select");
      const choices = field.open ? [...field.choices, "(any other value)"] : field.choices;
      field.input.add(new Option("(missing)", ""));
      choices.forEach((text, code) => field.input.add(new Option(text, code)));
    }
  }
  form.addEventListener("input", decide);
  form.addEventListener("change", decide);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("try").hidden = false;
  decide();
})();
