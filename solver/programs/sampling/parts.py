"""A program as a list of words, from which a model can build its task's embedding."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

from solver.programs import cell_attributes
from solver.programs.language import NONE, Colour, Kind, Sort, Term
from solver.programs.literals import AT_MOST, EQUALS, HAS, IS_BACK, IS_FIGURE, IS_OWN, Literal
from solver.programs.program import Layers, Program
from solver.programs.resizing import Padding
from solver.programs.rules import OWN_COLOUR, CellRule, MotifRule, ObjectRule, Rule, eraser
from solver.programs.sizes import Size

_TESTS = {EQUALS: "is", AT_MOST: "at-most", HAS: "has", IS_BACK: "background", IS_OWN: "own", IS_FIGURE: "figure"}
_MAX_WORDS = 6  # of an argument


def _slug(value: Any) -> str:
    return "-".join(re.findall(r"-?\d+|[a-z]+", str(value).lower())[:_MAX_WORDS])


def _of_term(role: str, term: Term) -> Iterator[str]:
    name = f"{role}:{term.operation.name.partition('.')[2]}"
    yield name
    for argument in term.arguments:
        yield from _of_argument(role, name, argument)


def _of_argument(role: str, name: str, argument: Any) -> Iterator[str]:
    if isinstance(argument, Term):
        yield from _of_term(role, argument)
    elif isinstance(argument, Literal):
        yield from _of_literal("test", argument)
    elif isinstance(argument, Colour):
        yield f"{name}@{argument.value}"
    elif isinstance(argument, Enum):
        yield ":".join([*dict.fromkeys([role, _slug(type(argument).__name__)]), _slug(argument)])
    elif isinstance(argument, Size):
        yield from (f"{axis}:{_slug(side.words(axis))}" for axis, side in argument._asdict().items())
    elif isinstance(argument, Padding):
        yield from (f"{name}:{argument.mode}", *_of_argument(role, name, argument.place))
    elif isinstance(argument, tuple):
        for index, field in enumerate(argument):
            yield from _of_argument(role, name if hasattr(argument, "_fields") else f"{name}:{index}", field)
    elif argument is not None and not isinstance(argument, float):
        yield f"{name}:{_slug(argument)}"


def _of_literal(role: str, literal: Literal) -> Iterator[str]:
    yield from _of_term(role, literal.attribute)
    kind, test = literal.attribute.kind, f"{role}:{'not-' * literal.negated}{_TESTS[literal.test]}"
    if kind is Kind.NUMBER:
        yield f"{test}:{literal.value}"
    elif kind is Kind.FLAG:
        yield from [f"{role}:not"] * literal.negated
    else:
        names_colour = literal.test in (EQUALS, HAS) and literal.value != NONE
        yield test + f"@{literal.value}" * names_colour


def _of_rule(rule: Rule) -> Iterator[str]:
    if isinstance(rule, CellRule):
        domain, *tests = rule.condition
        yield list(_of_literal("cells", domain))[-1]
        yield from (part for literal in tests for part in _of_literal("where", literal))
        is_constant = rule.source.operation is cell_attributes.constant
        yield from [f"paint@{rule.source.arguments[0].value}"] if is_constant else _of_term("copy", rule.source)
    elif isinstance(rule, MotifRule):
        yield "action:motif"
        for down, right, colour in rule.motifs[0][1]:
            yield f"motif:{down},{right}" + ("" if colour == OWN_COLOUR else f"@{colour}")
    elif isinstance(rule, ObjectRule):
        yield from _of_term("parse", rule.parse)
        for literal in rule.condition:
            is_domain = literal.test == IS_BACK and literal.attribute.operation.name == "object.colour"
            yield from list(_of_literal("objects", literal))[-1:] if is_domain else _of_literal("test", literal)
        yield from _of_term("action", rule.action)
        if rule.aim:
            yield from _of_term("direction" if rule.aim.operation.sort is Sort.DIRECTIONS else "partner", rule.aim)
        if isinstance(rule.source, Term):
            yield from _of_term("colour", rule.source)
        else:
            yield "colour:carried" if rule.source is None else f"paint@{rule.source}"
        if rule.clip:
            yield f"clip:{_slug(rule.clip)}"


def _numbered(number: int, parts: list[str]) -> list[str]:
    return parts if number == 1 else [f"{number}:{part}" for part in parts]


def name_parts(program: Program) -> list[str]:
    """Rules and grid operations are numbered apart. A rule's eraser is one part of that rule."""
    parts, rules, operations = list(_of_term("frame", program.frame)) if program.frame else [], 0, 0
    for step in program.steps:
        if not isinstance(step, Layers):
            operations += 1
            parts += _numbered(operations, [*_of_term("op", step), *["op:after-rules"] * bool(rules)])
            continue
        erased: list[Rule] = []
        again = ["on-result"] * bool(rules)
        for rule in step.rules:
            if rule not in erased:
                erasing = eraser(rule.parse, rule.condition) if isinstance(rule, ObjectRule) else rule
                moves = erasing != rule and erasing in step.rules
                erased += [erasing] * moves
                rules += 1
                parts += _numbered(rules, [*_of_rule(rule), *["erase"] * moves, *again])
    return list(dict.fromkeys(parts))
