"""The app's keys. Each has one meaning, which is also its name in the footer."""

from textual.binding import Binding

KEYS = {
    "All": "a",
    "By": "b",
    "Compare": "c",
    "Continue": "C",
    "Contrast": "d",
    "Deploy": "D",
    "Export": "e",
    "Evaluate": "E",
    "Filter": "f",
    "Use folder": "F",
    "Curves": "g",
    "Report": "H",
    "Ignore": "i",
    "Label": "l",
    "Labelling": "L",
    "Merge": "m",
    "Next": "n",
    "Overview": "o",
    "Words only": "O",
    "Previous": "p",
    "Replay": "P",
    "Quit": "q",
    "Runs": "r",
    "Retrain": "R",
    "Sort": "s",
    "Reverse": "S",
    "Try": "t",
    "Theme": "T",
    "Undo": "u",
    "Split": "v",
    "Wrong": "w",
    "Augmented": "W",
    "Exclude": "x",
    "Stop": "X",
    "Accept": "y",
    "Layout": "z",
    "Select": "space",
    "Select all": "asterisk",
    "Find": "slash",
    "Help": "question_mark",
    "Zoom in": "plus,equals_sign",
    "Zoom out": "minus",
    "Grow": "greater_than_sign",
    "Shrink": "less_than_sign",
}


def bind(meaning: str, action: str, tooltip: str, *, show: bool = True) -> Binding:
    """The binding of a meaning's key. The tooltip is its line in the help and the palette."""
    return Binding(KEYS[meaning], action, meaning, show=show, tooltip=tooltip)
