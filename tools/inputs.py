"""Write docs/inputs.md from the compact model's table of inputs: `python -m tools.inputs`."""

from pathlib import Path

from solver.models.compact.inputs.table import CODE_TABLE, CODES, LINK_TABLE, LINKS, POOL_TABLE, POOLS

PAGE = Path(__file__).parents[1] / "docs" / "inputs.md"


def _table(heading: str, columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *([f"`{name}`", *rest] for name, *rest in rows)]
    return f"## {heading}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def page() -> str:
    links = [[one.name, one.kind, one.meaning, one.parts.replace(" ", ", ")] for one in LINK_TABLE]
    codes = [
        [one.name, one.meaning, "one for each link" if one.name == "link" else ", ".join(one.parts)]
        for one in CODE_TABLE
    ]
    sections = [
        "# The compact model's inputs\n",
        "`python -m tools.inputs` writes this page from `solver/models/compact/inputs/table.py`. A weight file names\n"
        "an input as `NAME.PART`. [The model](model.md#what-a-cell-sees) explains the terms, and how to add one.\n",
        _table(f"{LINKS} links", ["Name", "Kind", "Leads to", "Parts"], links),
        _table(f"{CODES} codes", ["Name", "Describes", "Parts"], codes),
        _table(f"{POOLS} pools", ["Name", "Holds"], [list(item) for item in POOL_TABLE.items()]),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
