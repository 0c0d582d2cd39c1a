"""Parses the sentences on standard input with spaCy, to JSON Lines. It needs only spaCy."""

import json
import sys

import spacy

parser = spacy.load("en_core_web_md", exclude=["lemmatizer"])


def as_one_sentence(text):
    sentence = parser.make_doc(text.strip())
    for token in sentence[1:]:
        token.is_sent_start = False
    return sentence


for parsed in parser.pipe(map(as_one_sentence, sys.stdin), batch_size=128):
    tokens = [(t.idx, t.text, t.tag_, t.dep_, t.head.i, t.ent_type_) for t in parsed]
    print(json.dumps({"text": parsed.text, "tokens": tokens}))
