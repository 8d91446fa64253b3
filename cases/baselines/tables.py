"""The tables in the examples' documents."""


def rows(text):
    """The rows of the one Markdown table in the text, each by its column headings."""
    lines = [line for line in text.splitlines() if line.startswith("|")]
    header, _, *body = ([cell.strip() for cell in line[1:-1].split("|")] for line in lines)
    return [dict(zip(header, cells, strict=True)) for cells in body]
