// Runs an exported module on rows. Both come as JSON on standard input, and the answers go to standard output.
import { text } from "node:stream/consumers";

const { source, rows, nReasons } = JSON.parse(await text(process.stdin));
try {
  const code = await import(`data:text/javascript;base64,${Buffer.from(source).toString("base64")}`);
  const answers = ["predict", "ruleId", "predictProba", "scores", "reasons"].map((name) => code[name] && rows.map((row) => code[name](row, nReasons)));
  answers[3] &&= answers[3].map(Object.entries);
  const exactly = (_, value) => (typeof value === "bigint" ? { digits: String(value) } : value);
  console.log(JSON.stringify({ fingerprint: code.FINGERPRINT ?? null, answers }, exactly));
} catch (error) {
  console.log(JSON.stringify({ error: String(error).slice(0, 500) }));
}
