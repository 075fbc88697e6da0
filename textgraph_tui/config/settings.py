"""The settings that are not a model's own: how to read a file, build a graph and run a job."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from textgraph_tui.config.options import Options, Repeated, option, repeated_option
from textgraph_tui.errors import InputError
from textgraph_tui.utils.cores import usable_cores
from textgraph_tui.utils.display import quoted

_LARGEST_INDEX = 2**31 - 1


@dataclass(frozen=True)
class Preset:
    """How text becomes words, and how their co-occurrence is counted."""

    tokenizer: str
    stop_list: str | None
    min_count: int
    counting: str


PRESETS = {
    "default": Preset("unicode", None, min_count=1, counting="windows"),
    "textgcn": Preset("textgcn", "nltk-english-179", min_count=5, counting="pairs"),
    "textgcn-short": Preset("textgcn", None, min_count=1, counting="pairs"),
    "sgc": Preset("sgc", "nltk-english-179", min_count=6, counting="pairs"),
    "sgc-short": Preset("sgc", None, min_count=1, counting="pairs"),
}


INPUT_FORMATS = (
    "csv",
    "json",
    "parquet",
    "excel",
    "fasttext",
    "textgcn",
    "lines",
    "arrow",
    "spacy",
)
STANDARD_INPUT = "-"
LEVEL_JOINER = " > "  # between the names of several label columns
IN_MEMORY = "<memory>"  # what a run records as its data, if Python gave it the documents
FILE_SETTINGS = ("validation_file", "test_file", "texts_file")
VOCABULARY_SETTINGS = (
    "preset",
    "min_count",
    "max_words",
)  # of GraphSettings: all that `check` uses


@dataclass(frozen=True)
class ReadSettings(Options):
    """How to read a table: its format, its columns and its labels.

    Each field is the flag of that name. One that may be repeated takes a string or a list, and
    holds a tuple.
    """

    text_column: Repeated = repeated_option(
        "The column of texts; repeat it to join several. Default: found by its name."
    )
    label_column: Repeated = repeated_option(
        "The column of labels; repeat it for 0/1 columns or levels. Default: found by its name."
    )
    label_separator: str | None = option(
        None, "What separates several labels in a cell, such as |."
    )
    id_column: str | None = option(None, "The column of ids; '' numbers the rows from 0.")
    split_column: str | None = option(None, "The column of train, val and test; '' draws them.")
    encoding: str = option(
        "utf-8", "The encoding of files with no byte-order mark, such as gb18030."
    )
    input_format: str | None = option(
        None, "Default: by the file's name, or else its first lines.", choices=INPUT_FORMATS
    )
    header: str | None = option(None, "Names for a table with no header, such as label,text.")
    sheet: str | None = option(None, "An Excel file's sheet. Default: the one with texts.")
    validation_file: str | None = option(None, "A file of documents to validate on.")
    test_file: str | None = option(None, "A file of documents to test on.")
    texts_file: str | None = option(
        None, "The texts of a TextGCN index. Default: corpus/NAME beside it."
    )
    group_column: str | None = option(
        None, "Rows that share its value, such as a customer, stay on one side of every split."
    )
    time_column: str | None = option(None, "The column of dates. The newest rows are held out.")
    date_format: str | None = option(
        None, "The form of its dates, such as %d/%m/%Y. Default: found from the cells."
    )
    feature_column: Repeated = repeated_option(
        "A category that the model may use, such as a product or a channel. Repeatable."
    )
    weight_column: str | None = option(None, "The column of sample weights, for training.")
    multi_label: bool = option(False, "Read every label as a set, and [] as known to have none.")
    missing_label: Repeated = repeated_option(
        "A label that means unlabelled, such as NA. Repeatable."
    )
    literal_labels: bool = option(
        False, "Keep labels as typed: parse no lists, merge no spellings."
    )
    delimiter: str | None = option(
        None, "The character between a table's cells, or tab. Default: found from its first rows."
    )
    quote: str | None = option(
        None, "The character around cells that hold it; '' for none. Default: found likewise."
    )
    raw_text: bool = option(False, "Keep HTML and e-mail as they are, with tags and headers.")
    hierarchy: str | None = option(
        None, "Labels are paths, whose steps this separates, such as / in Billing/Refunds."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_dialect()
        if self.texts_file and (self.validation_file or self.test_file):
            raise InputError("--texts-file is for one index of all the splits. Give no other file.")
        if self.hierarchy is not None and self.hierarchy in ("", self.label_separator):
            raise InputError(
                f"--hierarchy cannot be {quoted(self.hierarchy)}. Give what separates the steps "
                "of one label, such as /, and not what separates several labels."
            )
        inputs = self.feature_column + self.text_column
        if name := next((each for each in self.label_column if each and each in inputs), None):
            raise InputError(
                f"The column {quoted(name)} is given as the label and as the model's input, so "
                "every score would be false. Give it as only one of them."
            )

    def _check_dialect(self) -> None:
        if self.delimiter in ("tab", "\\t"):  # a shell makes it hard to type
            object.__setattr__(self, "delimiter", "\t")
        for flag, mark in (("--delimiter", self.delimiter), ("--quote", self.quote or None)):
            if mark is not None and (len(mark) != 1 or mark in "\r\n\0"):
                raise InputError(f"{flag} cannot be {quoted(mark)}. Give one character.")
        if self.delimiter == ('"' if self.quote is None else self.quote):
            raise InputError("--delimiter and --quote are the same character. Change one.")

    @property
    def says_delimited(self) -> bool:
        """Whether a flag says that text is a table, whatever its file is called."""
        return bool(self.header or self.delimiter or self.quote is not None)

    def with_implied_hierarchy(self, labels: Iterable[object]) -> Self:
        """Set `hierarchy` if these labels were joined from several columns of names."""
        is_joined = len(self.label_column) > 1 and any(
            isinstance(each, str) and LEVEL_JOINER in each for each in labels
        )
        return replace(self, hierarchy=LEVEL_JOINER) if is_joined and not self.hierarchy else self

    @property
    def named_columns(self) -> list[str]:
        """Every column that a flag names."""
        roles = "text", "label", "id", "split", "group", "time", "feature", "weight"
        return [name for role in roles for name in self.columns_for(role) or ()]

    def columns_for(self, role: str) -> tuple[str, ...] | None:
        """The columns that a role's flag names: None without the flag, and none if it is ''."""
        given = getattr(self, f"{role}_column")
        if given in (None, ()):
            return None
        return tuple(filter(None, [given] if isinstance(given, str) else given))

    def for_export(self, multi_label: bool) -> "ReadSettings":
        """The settings that read a corpus in the same way once `export-corpus` has written it."""
        own = ("id", "text", "label", "split")

        def exported(name: str) -> str:
            if name == self.id_column:
                return "id"
            return f"input_{name}" if name.strip().lower() in own else name

        columns: dict[str, Any] = {
            field: exported(name)
            for field in ("weight_column", "group_column", "time_column")
            if (name := getattr(self, field))
        }
        columns["feature_column"] = tuple(map(exported, self.columns_for("feature") or ()))
        if len(self.text_column) > 1:  # so that the new model joins them too
            columns["text_column"] = tuple(map(exported, self.text_column))
        return ReadSettings(
            multi_label=multi_label,
            literal_labels=self.literal_labels,
            raw_text=self.raw_text,
            date_format=self.date_format,
            hierarchy=self.hierarchy,
            **columns,
        )

    @property
    def files(self) -> dict[str, str]:
        """Those given beside DATA, by field."""
        return {name: path for name in FILE_SETTINGS if (path := getattr(self, name))}


@dataclass(frozen=True)
class GraphSettings(Options):
    """How text becomes words, and how the graph's edges are counted and weighted."""

    preset: str | None = option(
        None,
        "How text becomes words. A known corpus brings its paper's preset.",
        choices=tuple(PRESETS),
    )
    min_count: int | None = option(
        None, "Drop words seen fewer times than this. Default: the preset's or model's.", at_least=1
    )
    max_words: int | None = option(None, "Keep only this many of the commonest words.", at_least=1)
    window: int = option(20, "Tokens in the sliding window.", at_least=1, at_most=100_000)
    counting: str | None = option(
        None,
        "Count two words once a window, or once a pair of positions. Default: the preset's.",
        choices=("windows", "pairs"),
    )
    min_pmi: float = option(0.0, "Keep word edges whose PMI is above this.", at_least=0)
    top_k: int | None = option(
        None, "Keep each word's k strongest word edges.", at_least=1, at_most=_LARGEST_INDEX
    )
    weighting: str | None = option(
        None,
        "The weight of document edges. Default: tfidf, but bm25+ for mfegcn.",
        choices=("tfidf", "bm25+"),
    )
    k1: float = option(1.5, "BM25+: how slowly a word's count saturates.", at_least=0, at_most=1000)
    b: float = option(0.75, "BM25+: how much a document's length counts.", at_least=0, at_most=1)
    delta: float = option(1.0, "BM25+: the floor for a word that occurs.", at_least=0, at_most=1000)

    @property
    def recipe(self) -> Preset:
        """The preset, with whatever these settings override."""
        preset = PRESETS[self.preset or "default"]
        return replace(
            preset,
            min_count=self.min_count or preset.min_count,
            counting=self.counting or preset.counting,
        )

    def resolved(self, fallback_preset: str | None = None, weighting: str | None = None) -> Self:
        """These settings with nothing left to a default, as files record them."""
        named = replace(self, preset=self.preset or fallback_preset or "default")
        return replace(
            named,
            min_count=named.recipe.min_count,
            counting=named.recipe.counting,
            weighting=self.weighting or weighting or "tfidf",
        )


Markup = Literal["HTML", "e-mail"]  # a corpus of e-mail may have HTML too
GRAPH_VECTORS, RANDOM_VECTORS = "pmi", "random"


@dataclass(frozen=True)
class VectorSettings(Options):
    """The word vectors that a model starts from."""

    vectors: str = option(
        GRAPH_VECTORS,
        "A GloVe or word2vec file, a spaCy model, random, or pmi: derived from the corpus.",
    )


DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
AUTO_ENCODER = "auto"


@dataclass(frozen=True)
class EncoderSettings(Options):
    """The pretrained transformer that a model reads text with."""

    encoder: str | None = option(
        None,
        "A Hugging Face model's name or folder, a bert run, or auto to suit the texts. "
        f"Default: {DEFAULT_ENCODER}, but none for graph-linear.",
    )


def encoder_names(encoder: str) -> list[str]:
    """The encoders of a NAME, or of the default model's NAME+NAME. A folder's name may have a +."""
    return [encoder] if os.path.exists(encoder) else encoder.split("+")  # noqa: PTH110


@dataclass(frozen=True)
class ThreadSettings(Options):
    threads: int | None = option(
        None, "CPU threads. Default: OMP_NUM_THREADS, or all.", at_least=1, at_most=1024
    )

    @property
    def thread_count(self) -> int:
        return self.threads or usable_cores()

    def shared_by(self, workers: int | None) -> Self:
        """The settings for each of so many local workers, which share the cores evenly."""
        if self.threads or not workers:
            return self
        return replace(self, threads=max(1, usable_cores() // workers))


@dataclass(frozen=True)
class ComputeSettings(ThreadSettings):
    """The hardware to run on."""

    device: str = option("auto", "cpu, cuda or cuda:N. auto picks CUDA when there is one.")


@dataclass(frozen=True)
class ClusterSettings(Options):
    """A Dask cluster to share the work among: a local one, or one that is running."""

    workers: int | None = option(
        None, "Share the work among this many local Dask workers.", at_least=1, at_most=1024
    )
    scheduler: str | None = option(None, "Share it on the Dask cluster at this address.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.workers and self.scheduler is not None:
            raise InputError("--workers and --scheduler conflict. Give only one.")
        if self.scheduler == "":
            raise InputError("--scheduler is empty. Give the address that `dask scheduler` prints.")


@dataclass(frozen=True)
class ProtocolSettings(Options):
    """How a run is evaluated: its seed, what it may see of the test texts, and how many labels."""

    seed: int = option(0, "Seeds the drawn splits and the model.", at_least=0, at_most=2**32 - 1)
    inductive: bool = option(False, "Keep test texts out of the graph, for a paper's corpus too.")
    no_test: bool = option(False, "Leave the test split unscored, while choosing settings.")
    label_share: float | None = option(
        None, "Keep this share of the training labels, and hide the rest.", above=0, at_most=1
    )
    labels_per_class: int | None = option(
        None, "Keep this many training labels of each class, and hide the rest.", at_least=1
    )
    transductive: bool = option(
        False, "Put test texts in the graph, as the papers do. Default: only for their corpora."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label_share and self.labels_per_class:
            raise InputError("--label-share and --labels-per-class conflict. Give only one.")
        if self.inductive and self.transductive:
            raise InputError("--inductive and --transductive conflict. Give only one.")

    def resolved(self, *, is_benchmark: bool) -> Self:
        """With the protocol that a paper's corpus brings, as runs record it."""
        return replace(
            self, transductive=self.transductive or (is_benchmark and not self.inductive)
        )

    @property
    def hides_labels(self) -> bool:
        return bool(self.label_share or self.labels_per_class)


@dataclass(frozen=True)
class SupervisionSettings(Options):
    """What the default model may learn from besides labels: class names and links."""

    classes: str | None = option(
        None, "A file with one class a line, then optionally a tab and a description."
    )
    links: str | None = option(
        None, "A file with the ids of two related documents a line, then optionally a weight."
    )


@dataclass(frozen=True)
class IgnoreSettings(Options):
    """The words and patterns that a model removes from every text, in training and prediction."""

    ignore_word: Repeated = repeated_option(
        "A word that the model removes from every text, new ones too. Repeatable."
    )
    ignore_pattern: Repeated = repeated_option(
        "A regular expression whose matches it removes likewise. Repeatable."
    )
