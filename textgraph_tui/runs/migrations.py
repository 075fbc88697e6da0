"""Bringing what an older textgraph stored to today's format, as it is loaded.

Each file says which version it is at, so a folder may hold files of several, and none is rewritten
by being read. Models and readers know today's form only.

Format 1 was written by two releases. The first lacks some keys that the second has.
"""

import json
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from textgraph_tui.classification.metrics import proportion_interval
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.errors import check_version
from textgraph_tui.runs import layout
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array, under

Json = dict[str, Any]

MARKS_1 = "marks.json"
_ANSWERS_NOTES = {"reading", "encoder", "supervision", "estimate"}

# By model: what the first release did, where a later setting has another default.
_FIRST_SETTINGS: dict[str, Json] = {
    "tensorgcn": {"input_dropout": 0.0},
    "text-level-gnn": {"embedding_rate_factor": 1.0},
    "gfn": {
        "embedding_rate_factor": 1.0,
        "edge_weights": True,
        "residual": False,
        "public_edge": False,
    },
    # Packing draws other dropout masks, and a stopped run goes on as it would have.
    "bert": {"unpadded": False},
    **{
        model: {"select_share": False, "unpadded": False}
        for model in ("bertgcn", "bertgat", "mfegcn")
    },
}
# The default model's keys in format 1, as patterns, and their replacements.
_RENAMED_WEIGHTS = {
    r"^lexicon\.word_holders$": "extractor.document_frequency",
    r"^lexicon\.pair_holders$": "extractor.pair_frequency",
    r"^lexicon\.": "extractor.",
    r"^(scorer\.polls\.\w+)\.opinions": r"\1.labels",
    r"^(scorer\.polls\.\w+)\.sums": r"\1.label_sums",
    r"^(scorer\.polls\.\w+)\.voters": r"\1.degrees",
    r"^scorer\.polls\.": "scorer.propagations.",
    r"^weighing$": "stacking",
    r"^quantized_vector_steps$": "extractor.word_vector_steps",
}
_OLD_FOLDS = "pool.out_of_fold"
# For each model that has a prior: an array whose last axis is the classes, and the prior's key.
_PRIORS = {"own_logits": "offsets", "learnt.logits": "offsets", "graphs.output": "graphs.offsets"}


def record(stored: Json, version: int) -> Json:
    """Upgrade the content of run.json."""
    if version >= 2:
        return stored
    request = stored["request"]
    settings = model_settings(request["model"], request["settings"])
    if request.get("encoder", {}).get("encoder") and "prefix" not in settings:
        settings = {"pooling": "mean", "prefix": ""} | settings
    if settings.get("select_share", False) is None:  # it was chosen unless the user gave a share
        settings["select_share"] = settings["graph_share"] == 0.7
    parts = {
        split: {name: _score_1_to_2(score) for name, score in scores.items()}
        for split, scores in stored.get("parts", {}).items()
    }
    scores = {
        split: _score_1_to_2(stored[split]) for split in ("validation", "test") if stored[split]
    }
    # Test texts were in the graph unless the user said otherwise.
    protocol = request["protocol"] | {"transductive": not request["protocol"]["inductive"]}
    request = request | {"settings": settings, "protocol": protocol}
    strategy = None
    if request["model"] == "graph-linear" and stored["has_model"]:
        propagated = any(each.startswith("Propagated") for each in stored.get("findings", []))
        strategy = "propagation" if propagated else "stacking"
    return stored | scores | {"request": request, "parts": parts, "strategy": strategy}


def model_settings(model: str, stored: Json) -> Json:
    """A model's settings, with the behaviour of their time for any that did not exist then."""
    return _FIRST_SETTINGS.get(model, {}) | stored


def weights(state: Arrays, version: int) -> Arrays:
    """Upgrade a model's `state_dict`."""
    if version >= 2:
        return state
    state = {_renamed(key): array for key, array in state.items()}
    if "scorer.bias" in state:
        state = _default_model_1_to_2(state)
    for key in state.keys() & _PRIORS:
        state.setdefault(_PRIORS[key], np.zeros(state[key].shape[-1], np.float32))
    if (mode := state.pop("encoder.pooling", None)) is not None:
        options = {"pooling": {"modes": [text_of_array(mode)]}}
        state["encoder.options"] = array_of_text(json.dumps(options))
    return state


def checkpoint(arrays: Arrays, version: int) -> Arrays:
    """Upgrade a file of checkpoints/."""
    if version >= 2 or "tally" not in arrays:
        return arrays
    stopping = json.loads(text_of_array(arrays["tally"]))
    stopping["last_improvement"] = stopping.pop("last_gain")
    stateful = {
        f"stateful.{key.removeprefix('memory')}": array
        for key, array in arrays.items()
        if key.startswith("memory")
    }
    if old := under(f"best.{_OLD_FOLDS}", arrays):
        stateful |= prefixed("stateful.0", _folds_1_to_2(old, len(arrays["best.scorer.bias"])))
    best = prefixed("best", weights(under("best", arrays), version))
    return stateful | best | {"early_stopping": array_of_text(json.dumps(stopping))}


def names(stored: Json) -> Json:
    """Upgrade the content of names.json, which has no version of its own."""
    return {"label_sets": [], "descriptions": {}} | stored


def corpus(folder: Path, arrays: Arrays, version: int) -> Arrays:
    """Upgrade the corpus.safetensors of the run in `folder`."""
    if version < 2 and "line_checksums" not in arrays:
        with (folder / layout.DOCUMENTS).open("rb") as file:
            arrays = arrays | {"line_checksums": np.fromiter(map(zlib.crc32, file), np.uint32)}
    if version < 2 and "names_checksum" not in arrays:
        checksum = zlib.crc32((folder / layout.NAMES).read_bytes())
        arrays = arrays | {"names_checksum": np.array([checksum])}
    return arrays


def predictions(folder: Path, arrays: Arrays, version: int) -> Arrays:
    """Upgrade the predictions.safetensors of the run in `folder`.

    Format 1 scored every document of a split, and kept its few-label folds among the weights.
    """
    if version >= 2:
        return arrays
    corpus = _some_arrays(folder / layout.CORPUS, "splits", "nodes")
    scored = {"validation": corpus["splits"] == 1, "test": corpus["splits"] == 2}
    samples = {split: np.flatnonzero(mask) for split, mask in scored.items() if mask.any()}
    weights = {split: np.ones(len(positions)) for split, positions in samples.items()}
    if old := under(_OLD_FOLDS, _some_arrays(folder / layout.WEIGHTS, _OLD_FOLDS)):
        folds = _folds_1_to_2(old, arrays["probabilities"].shape[1])
        folds["nodes"] = np.flatnonzero(corpus["nodes"] >= 0)[folds["nodes"]]
        arrays = arrays | prefixed("out_of_fold", folds)
        if len(folds["nodes"]) and "validation" not in samples:
            arrays["probabilities"][folds["nodes"]] = folds["probabilities"]
            samples["validation"] = folds["nodes"]
            weights["validation"] = old["weights"].astype(float)
    for split, positions in samples.items():
        arrays = arrays | prefixed(
            f"samples.{split}", {"positions": positions, "weights": weights[split]}
        )
    return arrays


def reference(state: Arrays, version: int) -> Arrays:
    """Upgrade a model file's statistics of its training data."""
    if version >= 2 or not state:
        return state
    keys = "confidence", "signals", "unknown_shares", "class_counts"
    correct = state.get("out_of_fold.correct", state["correct"])
    evidence = {
        "confidence": state.get("out_of_fold.confidence", state["confidence"])[: len(correct)],
        "correct": correct,
        "weights": np.ones(len(correct)),
        "design_effect": np.ones(1),
    }
    held_out = {key: state[key] for key in keys} | {
        "label_counts": np.zeros(len(state["class_counts"]) + 1, np.int64),
        "is_unseen": np.array([len(state["correct"]) > 0]),
    }
    profile = prefixed("profile", under("profile", state))
    words = {
        "words.documents": state["profile.documents"],
        "words.frequency": state["profile.document_frequency"],
        "words.most_hidden": state["profile.documents"],  # not known
    }
    return profile | words | prefixed("held_out", held_out) | prefixed("evidence", evidence)


def drift(stored: Json) -> Json:
    """Upgrade the `drift` of a saved evaluation, which has no version of its own."""
    if "cannot_tell" in stored:
        return stored
    no_ranks = {"mean_rank": None, "rank_p_value": None}
    tests = {name: stored[name] | no_ranks for name in ("confidence", "novelty", "unknown_words")}
    return stored | tests | dict.fromkeys(["cannot_tell", "word_shares", "score", "label_shares"])


def model_metadata(metadata: dict[str, str], version: int) -> dict[str, str]:
    """Upgrade a model file's header, but for its record, which has its own version."""
    if version < 2 and (rule := json.loads(metadata["thresholds"])):
        thresholds = {"of_classes": rule[0], "at_least_one": rule[1]}
        metadata = metadata | {"thresholds": json.dumps(thresholds)}
    return metadata


def estimator(state: Json) -> tuple[Json, Mapping[str, bytes] | None]:
    """Upgrade a pickled estimator's attributes.

    Returns:
        Those that remain, and the files of a run, by name, which format 1 held in place of a model
        file. The first release's have the documents too.
    """
    state = {"text_column": None, "feature_column": None, "raw_text": False} | state
    return state, state.pop("files_", None)


def marks(path: Path) -> bytes:
    """Upgrade marks.json, which held a whole history, to a log of edits."""
    stored = json.loads(path.read_bytes())
    if not isinstance(version := stored.get("format_version"), int):
        raise ValueError('its "format_version" is not a number')
    check_version(path, version, 1)
    steps = [{"record": "step", "edits": _correction_1_to_2(each)} for each in stored["history"]]
    return _log_line({"marks_format_version": 2}) + b"".join(map(_log_line, steps))


def answers(content: bytes) -> bytes:
    """Upgrade a log of answers, line for line. A line that it does not know stays as it is."""
    if not re.match(rb'\s*{\s*"answers_format_version"\s*:\s*1\s*}', content):
        return content
    upgraded = [_log_line({"answers_format_version": 2})]
    for number, line in enumerate(content.splitlines(keepends=True)[1:], start=1):
        try:
            # A log that was shortened while open was padded to its old length with zeros.
            entry = json.loads(line.rpartition(b"\0")[2])
            upgraded.append(_log_line(_answers_entry_1_to_2(entry, number)))
        except ValueError:
            upgraded.append(line)
    return b"".join(upgraded)


def _score_1_to_2(score: Json) -> Json:
    """Upgrade a score. One without an interval gets one that counts documents."""
    size = score["documents"]
    return {"interval": proportion_interval(score["accuracy"] * size, size)} | score


def _renamed(key: str) -> str:
    for pattern, replacement in _RENAMED_WEIGHTS.items():
        key = re.sub(pattern, replacement, key)
    return key


def _default_model_1_to_2(state: Arrays) -> Arrays:
    absent: Arrays = {
        "extractor.character_keys": np.empty(0, np.int64),
        "extractor.character_idf": np.empty(0, np.float32),
    }
    for key in state:
        if key.endswith(".degrees"):  # the first release centred the labels themselves
            absent[key.removesuffix("degrees") + "mean"] = np.zeros_like(state["scorer.bias"])
    if "stacking" in state:
        stacking = json.loads(text_of_array(state["stacking"]))
        renamed = {"guessing": "supervised", "shares": "importances", "tempering": "temperature"}
        stacking = {renamed.get(key, key): value for key, value in stacking.items()}
        state = state | {"stacking": array_of_text(json.dumps(stacking))}
    return absent | state


def _folds_1_to_2(old: Arrays, classes: int) -> Arrays:
    """Upgrade out-of-fold predictions.

    Only each prediction's own probability was kept, so the other classes share the rest.
    """
    probabilities = np.tile((1 - old["confidence"][:, None]) / (classes - 1), classes)
    probabilities[np.arange(len(probabilities)), old["predicted"]] = old["confidence"]
    return {
        "nodes": old["nodes"],
        "probabilities": probabilities,
        "seen": np.array([old["seen"].mean() if len(old["seen"]) else 1.0]),
        "is_distilled": np.array([True]),
    }


def _some_arrays(path: Path, *prefixes: str) -> Arrays:
    with safetensors.safe_open(path, "numpy") as file:
        return {key: file.get_tensor(key) for key in file.keys() if key.startswith(prefixes)}  # noqa: SIM118


def _log_line(record: Json) -> bytes:
    """A record as a line of a log.

    A stray byte that a command line put in a name becomes U+FFFD.
    """
    return cell_text(json.dumps(record, ensure_ascii=False)).encode() + b"\n"


def _correction_1_to_2(entry: Any) -> list[Json]:
    match entry:
        case {"id": str(identifier)}:
            return [_mark_1_to_2(entry | {"ids": [identifier]}, "chosen")]
        case {"marks": list(groups)}:
            # Only accepting the suspects' suggestions gave several classes in one step.
            classes = {each["label"] for each in groups if isinstance(each.get("label"), str)}
            origin = "model" if len(classes) > 1 else "group"
            return [_mark_1_to_2(each, origin) for each in groups if each.get("ids") != []]
        case {"merge": list(classes), "into": str(into)}:
            return [{"edit": "rename", "classes": classes, "into": into}]
        case {"ignore_word": str(word)}:
            return [{"edit": "ignore", "text": word}]
        case {"ignore_pattern": str(pattern)}:
            return [{"edit": "ignore", "text": pattern, "is_pattern": True}]
    raise ValueError(f"{json.dumps(entry)[:80]} is not a mark, a merge or ignored text")


def _mark_1_to_2(mark: Json, origin: str) -> Json:
    match {"excluded": False} | mark:
        case {"ids": list(ids), "excluded": True}:
            return {"edit": "exclude", "keys": ids, "origin": origin}
        case {"ids": list(ids), "excluded": False, "label": str() | list() | None as label}:
            if label != "":
                return {"edit": "label", "keys": ids, "label": label, "origin": origin}
    raise ValueError(f"{json.dumps(mark)[:80]} is not a mark")


def _answers_entry_1_to_2(entry: Any, line: int) -> Json:
    match entry:
        case {"undo": int(number)}:
            return {"record": "undo", "number": number}
        case {"answer": answer}:
            step = {"edits": [_answer_1_to_2(answer)]}
        case {"rename": {"old": old, "new": new}}:
            step = {"edits": [{"edit": "rename", "classes": [old], "into": new}]}
        case {"import": {"file": file, "answers": list(imported)}}:
            step = {"edits": list(map(_answer_1_to_2, imported)), "file": file}
        case dict() if len(entry) == 1 and entry.keys() <= _ANSWERS_NOTES:
            [(name, value)] = entry.items()
            return {"record": "note", "name": name, "value": value}
        case _:
            raise ValueError
    return {"record": "step", "number": entry.get("step", line)} | step


def _answer_1_to_2(answer: Any) -> Json:
    """Upgrade an answer to an edit.

    Which answers were random is worked out from the random order, as for a new log.
    """
    match answer:
        case {"texts": list(texts), "label": label}:
            fields = {"keys": texts, "origin": "group" if len(texts) > 1 else "chosen"}
            if label in (None, ""):
                return {"edit": "exclude"} | fields
            return {"edit": "label", "label": label} | fields
    raise ValueError
