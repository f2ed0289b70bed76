// Prints tiktoken's ids for the JSON list of texts on standard input.
const [library, name] = process.argv.slice(2);
const encoding = require(library).get_encoding(name);
const texts = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
const ids = texts.map((text) => Array.from(encoding.encode_ordinary(text)));
console.log(JSON.stringify({ ids, framing: 0 }));
