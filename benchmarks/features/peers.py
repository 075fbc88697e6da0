"""What one would run in each feature's place, as functions and as a script: NAME FOLDER.

They read the files that `jobs.prepare` puts in the folder. None is tuned, and each does only the
core of the job.
"""

import csv
import gzip
import json
import sys
from pathlib import Path
from typing import Any

TABLE, POOL, FASTTEXT = "table.jsonl.gz", "pool.jsonl.gz", "fasttext.bin"
TOPICS, SUGGESTIONS = 10, 100


def _columns(path: Path) -> tuple[list[str], list[Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    return [row["text"] for row in rows], [row.get("label") for row in rows]


def _tf_idf(texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(sublinear_tf=True).fit_transform(texts)


def _lsa(texts: list[str]) -> Any:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.preprocessing import normalize

    return normalize(TruncatedSVD(100, random_state=0).fit_transform(_tf_idf(texts)))


def _one_line(text: str) -> str:
    return " ".join(text.lower().split())


def save_fasttext(folder: Path) -> None:
    import fasttext

    texts, labels = _columns(folder / TABLE)
    pairs = zip(labels, texts, strict=True)
    lines = (f"__label__{'_'.join(label.split())} {_one_line(text)}\n" for label, text in pairs)
    (folder / "fasttext.txt").write_text("".join(lines), "utf-8")
    model = fasttext.train_supervised(str(folder / "fasttext.txt"), verbose=0)
    model.save_model(str(folder / FASTTEXT))


def linear_svc(folder: Path) -> None:
    from sklearn.svm import LinearSVC

    texts, labels = _columns(folder / TABLE)
    LinearSVC().fit(_tf_idf(texts), labels)


def cross_validated_svc(folder: Path) -> None:
    from joblib import parallel_config
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.svm import LinearSVC

    texts, labels = _columns(folder / TABLE)
    with parallel_config("threading"):  # processes take seconds to start
        cross_val_predict(LinearSVC(), _tf_idf(texts), labels, cv=KFold(5), n_jobs=-1)


def label_spreading(folder: Path) -> None:
    from sklearn.semi_supervised import LabelSpreading

    texts, labels = _columns(folder / POOL)
    numbers = {name: at for at, name in enumerate(sorted(set(filter(None, labels))))}
    LabelSpreading("knn").fit(_lsa(texts), [numbers.get(each, -1) for each in labels])


def relevance_feedback(folder: Path) -> None:
    from sklearn.linear_model import LogisticRegression

    texts, labels = _columns(folder / POOL)
    vectors, known = _tf_idf(texts), [at for at, label in enumerate(labels) if label]
    is_wanted = [labels[at] == labels[0] for at in known]
    LogisticRegression().fit(vectors[known], is_wanted).decision_function(vectors).argsort()


def k_means(folder: Path) -> None:
    from sklearn.cluster import KMeans

    KMeans(TOPICS, random_state=0).fit(_lsa(_columns(folder / POOL)[0]))


def k_means_centres(folder: Path) -> None:
    from sklearn.cluster import KMeans

    vectors = _lsa(_columns(folder / POOL)[0])
    KMeans(SUGGESTIONS, random_state=0).fit_transform(vectors).argmin(axis=0)


def open_tsne(folder: Path) -> None:
    from openTSNE import TSNE

    TSNE(n_jobs=-1, random_state=0).fit(_lsa(_columns(folder / TABLE)[0]))


def fast_text(folder: Path) -> None:
    import fasttext

    texts = list(map(_one_line, _columns(folder / POOL)[0]))
    labels, probabilities = fasttext.load_model(str(folder / FASTTEXT)).predict(texts)
    with (folder / "theirs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(zip(texts, labels, probabilities, strict=True))


def scipy_graph(folder: Path) -> None:
    from benchmarks import sklearn_build

    (folder / "no-words.txt").touch()
    sklearn_build.main(*(str(folder / each) for each in (TABLE, "no-words.txt", "theirs.npz")))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
