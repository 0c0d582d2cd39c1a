"""From a sentence's dependency tree, in spaCy's English scheme, to the tagger's labels.

A phrase may go only if it is set off and does not restrict, or if it adds a circumstance to a
verb that the sentence asserts. The guards in `summarize/cuts.py` then forbid more.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from prosefold.summarize.grammar import MARKS, Tag
from prosefold.text.words import split_words, word_set

FINITE = word_set("VBD VBZ VBP MD")
SUBJECTS = word_set("nsubj nsubjpass expl csubj csubjpass")
COMPLEMENTS = word_set("dobj attr acomp ccomp xcomp oprd prt auxpass prep agent")
SAYING = word_set(
    "said says say told tells reported reports announced confirmed heard revealed added claimed"
    " claims admitted found shows showed wrote believe believes believed"
)
# These say nothing without the time or place that follows them.
NEED_MORE = word_set(
    "come comes came coming follows followed happened happens occurred occurs began begins begun"
    " started emerged ended named called look looked looking took taken born based located put"
    " placed held set lived built founded made released published remained resulted"
)
STAND_ALONE = word_set("died resigned collapsed drowned vanished disappeared retired crashed fled")
THIRD_PERSON = word_set("he him his she her hers it its they them their theirs")
TIMES = word_set(
    "year years week weekend month morning afternoon evening season summer winter spring autumn"
    " fall century days decade monday tuesday wednesday thursday friday saturday sunday"
)
PLACES_AND_TIMES = word_set("GPE LOC FAC DATE TIME")
STOPS = word_set(". ! ?")


@dataclass
class Node:
    start: int  # in characters
    word: str
    tag: str
    relation: str
    head: Node
    entity: str
    index: int
    children: list[Node] = field(default_factory=list)

    def child(self, *relations):
        return next((child for child in self.children if child.relation in relations), None)

    def below(self):
        return [self, *(node for child in self.children for node in child.below())]

    def above(self):
        return [self] if self.head is self else [self, *self.head.above()]

    def extent(self):
        """The first and last of its words, less the marks around them."""
        inner = [node.index for node in self.below() if node.word not in MARKS | STOPS]
        return min(inner, default=self.index), max(inner, default=self.index)

    __eq__, __hash__, __repr__ = object.__eq__, object.__hash__, object.__repr__


def tree_of(tokens):
    nodes = [
        Node(start, {"—": "--", "–": "--"}.get(word, word.lower()), *rest, index)
        for index, (start, word, *rest) in enumerate(tokens)
    ]
    for node in nodes:
        node.head = nodes[node.head]
        if node.head is not node:
            node.head.children.append(node)
    return nodes


def human_nouns(parses):
    """The singular nouns that "who" follows more often than "which" and "that"."""
    votes = Counter()
    for parse in parses:
        tokens = parse["tokens"]
        for _, word, _, _, verb, _ in tokens:
            if word in ("who", "which", "that") and tokens[verb][3] == "relcl":
                votes[tokens[tokens[verb][4]][1].lower()] += 1 if word == "who" else -1
    return frozenset(word for word, count in votes.items() if count >= 2)


def is_asserted(verb):
    if verb.relation == "ROOT":
        return verb.tag.startswith("VB")
    reported = verb.relation == "ccomp" and verb.head.word in SAYING
    return (reported or verb.relation in ("conj", "xcomp")) and is_asserted(verb.head)


def has_happened(verb):
    """Not a rule or a plan, where "when" and "after" are conditions."""
    helpers = [c for c in verb.children if c.relation in ("aux", "auxpass") and c.tag != "TO"]
    if not helpers and verb.tag not in FINITE and verb.relation in ("conj", "xcomp"):
        passive = verb.head.child("auxpass")
        return has_happened(verb.head) and (verb.relation == "conj" or passive is not None)
    if any(helper.tag == "MD" for helper in helpers):
        return False
    perfect = any(helper.word in ("has", "have", "'ve") for helper in helpers)
    return perfect or verb.tag in ("VBD", "VBG") or any(h.tag == "VBD" for h in helpers)


def may_go(node, nodes):
    head, (first, last) = node.head, node.extent()
    opening = nodes[first].word
    closed = last + 1 == len(nodes) or nodes[last + 1].word in MARKS | STOPS
    trails = first > head.index
    set_off = closed and (nodes[first - 1].word in MARKS if trails else True)
    if head.tag.startswith("NN") or node.relation == "relcl":
        if not (set_off and trails):
            return False
        if node.relation == "appos":
            two_places = node.entity in PLACES_AND_TIMES and head.entity in PLACES_AND_TIMES
            listed = head.child("conj") or node.child("conj") or head.relation == "conj"
            describes = head.tag == "NNP" and (node.tag != "NNP" or opening == "the")
            adds = describes or opening in ("a", "an") or (node.tag == "CD" and first == last)
            return adds and not two_places and not listed
        if node.relation == "relcl":
            return opening != "that" and any(n.tag[0] == "W" for n in nodes[first : first + 4])
        if node.relation == "prep":
            return node.word in ("of", "from", "including", "near", "along", "with")
        return node.relation in ("acl", "amod") and node.word not in ("based", "compared")
    if not is_asserted(head):
        return False
    if node.relation == "advcl" and set_off and trails and nodes[first].tag in ("VBG", "WDT"):
        return True
    if node.relation == "prep" and set_off and trails and node.word in ("with", "including"):
        return True
    others = [c for c in head.children if (c is not node and c.index < first) or not trails]
    whole = head.word in STAND_ALONE or any(c.relation in COMPLEMENTS for c in others)
    if not whole or head.word in NEED_MORE or not (trails or set_off):
        return False
    if node.relation == "advcl":
        if opening in ("after", "when", "as", "while", "before", "because"):
            same = nodes[first - 1].word in ("as", "just", "only", "even", "so")
            return not same and (has_happened(head) or (opening == "after" and node.tag == "VBD"))
        return set_off and nodes[first].tag in ("VBG", "VBN") and has_happened(head)
    if node.relation != "prep" or not has_happened(head):
        return False
    if node.word in ("after", "following", "amid", "during", "before", "despite", "while"):
        return trails or node.word in ("after", "following")
    place = node.child("pobj")
    counted = any(n.tag == "CD" and n.entity != "DATE" for n in head.below() if n.index < first)
    return bool(
        node.word in ("in", "at", "on")
        and place
        and place.entity in PLACES_AND_TIMES
        and (trails or node.word == "on")
        and head.child("dobj", "auxpass")
        and not counted
    )


def further_clause(node, nodes):
    """The span of an "and" clause, or of all after a semicolon, that the sentence can lose."""
    head = node.head
    if node.relation == "ccomp" and head.relation == "ROOT" and is_clause(node):
        first, last = node.extent()
        edge = last if nodes[last].word == ";" else last + 1
        if first == 0 and edge < len(nodes) and nodes[edge].word == ";":
            return edge, len(nodes) - 1
    joint = head.child("cc")
    if node.relation != "conj" or not joint or joint.word != "and" or head.relation == "conj":
        return None
    whole = any(
        c.relation in COMPLEMENTS - {"auxpass"} and c.index < joint.index for c in head.children
    )
    if node.tag.startswith("VB") and is_asserted(head) and whole and not head.child("preconj"):
        return joint.index, node.extent()[1]
    return None


def is_clause(verb):
    helpers = [c for c in verb.children if c.relation in ("aux", "auxpass")]
    return any(v.tag in FINITE for v in [verb, *helpers]) and verb.child(*SUBJECTS) is not None


def points(node, nodes):
    """Whether it stands for something named elsewhere, as "it" in "it is hard to say" does not."""
    if node.word in ("this", "that", "these", "those"):
        following = nodes[node.index + 1].word if node.index + 1 < len(nodes) else ""
        defined = node.word in ("those", "that") and node.child("relcl", "prep", "acl", "amod")
        return node.tag == "DT" and following not in TIMES and not defined
    if node.word == "it" and node.relation in SUBJECTS:
        verb = node.head
        empty = node.relation == "nsubjpass" or verb.word in word_set(
            "is was 's be been seems seemed appears appeared emerged took takes remains became"
        )
        deferred = verb.child("ccomp") or (verb.child("acomp") and verb.child("xcomp"))
        return not (empty and deferred)
    return node.word in THIRD_PERSON


def needs_comma(mark, nodes):
    """Whether the mark that closes a cut also serves what follows."""
    if mark.index + 1 == len(nodes):
        return False
    following = nodes[mark.index + 1]
    verb = following.head if following.relation in ("aux", "auxpass", "advmod") else following
    subject = verb.child(*SUBJECTS) if verb.tag.startswith("VB") else None
    if subject and subject.index < mark.index:
        return False
    in_subject = any(node.relation in SUBJECTS for node in following.above())
    return in_subject or not (
        following.relation in ("prep", "dobj", "cc")
        or following.tag == "TO"
        or following.word == "that"
    )


def labels_of(parse, humans):
    """The sentence's words, their truth values [word, Tag], and their nodes."""
    nodes, words = tree_of(parse["tokens"]), split_words(parse["text"])
    starts = [words.span(index, index + 1)[0] for index in range(len(words))]
    owners = np.searchsorted([node.start for node in nodes], starts, side="right") - 1
    spans = [node.extent() for node in nodes if node.head is not node and may_go(node, nodes)]
    spans += filter(None, (further_clause(node, nodes) for node in nodes))

    def is_cut(first, stop):
        inside = {i for a, b in spans if first <= a and b < stop for i in range(a, b + 1)}
        rest = (nodes[i].word for i in range(first, stop) if i not in inside)
        return bool(inside) and all(word in MARKS for word in rest)

    labels = np.zeros((len(words), len(Tag)), bool)
    end = len(nodes) - (nodes[-1].word in STOPS)
    marks = [index for index, key in enumerate(words.keys) if key in MARKS]
    for index, owner in enumerate(owners):
        node, row = nodes[owner], labels[index]
        after_mark = index and words.keys[index - 1] in MARKS
        row[Tag.TAIL] = (
            index and not after_mark and node.start == starts[index] and is_cut(owner, end)
        )
        if index == 0 or index in marks:
            closers = [mark for mark in marks if mark > index][:2]
            for tag, closer in zip((Tag.TO_NEXT, Tag.TO_SECOND), closers, strict=False):
                row[tag] = is_cut(owner, owners[closer])
            row[Tag.COMMA] = needs_comma(node, nodes)
        noun = node.tag.startswith("NN") and node.relation != "compound"
        person = noun and node.tag[-1] != "S" and (node.entity == "PERSON" or node.word in humans)
        row[Tag.PERSON] = person
        row[Tag.THING] = noun and not person and node.tag[-1] != "S"
        row[Tag.MANY] = noun and bool(
            node.tag[-1] == "S" or node.entity == "ORG" or node.child("conj")
        )
        row[Tag.SUBJECT] = node.relation in SUBJECTS
        row[Tag.POINTER] = points(node, nodes)
    labels[0, Tag.CLAUSE] = any(node.head is node and is_clause(node) for node in nodes)
    return words, labels, [nodes[owner] for owner in owners]
