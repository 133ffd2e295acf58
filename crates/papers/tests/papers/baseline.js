// Writes baseline.json: what JavaScript itself sorts and hashes. Run `node baseline.js`.
const hash = (text) => require("crypto").createHash("sha256").update(text).digest("hex");
const byLocale = (a, b) => a.localeCompare(b, "en");
let seed = 1;
const pick = (items) => items[(seed = (seed * 48271) % 2147483647) % items.length];
const word = (parts, length) => Array.from({ length }, () => pick(parts)).join("");

const ascii = Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index));
const words = Array.from({ length: 300 }, (_, index) => word("aAbB1_-./", 2 + (index % 3)));
const plain = (text) =>
  text.replace(/\r\n?/g, "\n").split("\n").map((line) => line.trimEnd()).join("\n")
    .replace(/\n{3,}/g, "\n\n").trim();
const parts = ["a", "文", " ", "\t", "\n", "\n", "\r\n", "\r", "\ufeff", "\u0085", "\u3000"];
const texts = Array.from({ length: 30 }, () => word(parts, 14));

require("fs").writeFileSync(`${__dirname}/baseline.json`, JSON.stringify({
  collated: [...new Set([...ascii, "\t", "\n", ...words])].sort(byLocale),
  texts: texts.map((text) => [text, hash(plain(text))]),
}) + "\n");
