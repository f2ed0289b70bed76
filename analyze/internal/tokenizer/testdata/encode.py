"""Prints Hugging Face's ids for the JSON list of texts on standard input."""

import json
import sys

from tokenizers import Tokenizer


def main(path: str) -> None:
    tokenizer = Tokenizer.from_file(path)
    texts: list[str] = json.load(sys.stdin.buffer)
    ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    json.dump({"ids": ids, "framing": len(tokenizer.encode("").ids)}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
