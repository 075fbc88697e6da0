"""The headers of several rows that Qualtrics and SurveyMonkey export."""

import re
from collections.abc import Sequence

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")


def survey_header(rows: Sequence[list[str]]) -> tuple[list[list[str]], int]:
    """Return each way in which a table's first rows name its columns, and how many rows they are.

    Qualtrics has codes such as Q1, then the questions, then perhaps JSON. SurveyMonkey has the
    questions, then the options of each.
    """
    names, *below = rows
    if not below:
        return [names], 1
    second = below[0]
    if _is_import_row(second):
        return [names], 2
    if len(below) > 1 and _is_import_row(below[1]):
        return [names, second], 3
    echoes = sum(_squashed(a) == _squashed(b) != "" for a, b in zip(names, second, strict=False))
    if "responseid" in map(_squashed, second) and (echoes or names[0] == "V1"):
        return [names, second], 2
    has_respondents = _squashed(names[0]) == "respondentid" and not any(second[:2])
    if has_respondents or ("Open-Ended Response" in second and not second[0]):
        return [_with_options(names, second, below[1:])], 2
    return [names], 1


def _is_import_row(row: list[str]) -> bool:
    return any(map(_IMPORT_ID.match, row))


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _with_options(questions: list[str], options: list[str], rows: Sequence[list[str]]) -> list[str]:
    """Name the further columns of each question. Its check boxes all get the question's name."""
    names, question = [], ""
    for at in range(max(len(questions), len(options))):
        own, option = ("".join(row[at : at + 1]) for row in (questions, options))
        question = own or question
        answers = {"".join(row[at : at + 1]) for row in rows}
        if own or not option:
            names.append(own)
        elif answers <= {"", option} and "specify" not in option:
            names.append(question)
        else:
            names.append(f"{question} - {option}")
    return names
