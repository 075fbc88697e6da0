"""The plain ways to classify, given the labels that textgraph was given."""

import warnings

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import LinearSVC

import textgraph_tui as tg
from textgraph_tui.classification.labels import Label
from textgraph_tui.models.capabilities import frozen_embeddings
from textgraph_tui.semisupervised.class_names import class_texts
from textgraph_tui.utils.arrays import Floats


def plain_predictions(run: tg.Classifier, texts: list[str]) -> dict[str, list[Label]]:
    """Each plain way's labels for the texts, by its name."""
    documents = run.run.documents.all()
    labelled = [e for e in documents if e.label is not None and not _is_given_test(run, e)]
    if not labelled:
        return {"nearest name": _nearest_name(run, texts)}
    known, labels = [each.text for each in labelled], [each.label for each in labelled]
    words = TfidfVectorizer(sublinear_tf=True).fit([each.text for each in documents])
    ways = {
        "linear SVM": (LinearSVC(random_state=0), words.transform),
        "logistic regression": (LogisticRegression(C=100), lambda some: _vectors(run, some)),
    }
    found = {}
    for name, (classifier, features) in ways.items():
        with warnings.catch_warnings(action="ignore"):  # of convergence, and of tiny classes
            if run.thresholds:
                sets = MultiLabelBinarizer()
                fitted = OneVsRestClassifier(classifier).fit(
                    features(known), sets.fit_transform(labels)
                )
                found[name] = sets.inverse_transform(fitted.predict(features(texts)))
            else:
                fitted = classifier.fit(features(known), labels)
                found[name] = fitted.predict(features(texts)).tolist()
    return found


def _is_given_test(run: tg.Classifier, document: tg.Document) -> bool:
    return document.split is tg.Split.TEST and not run.run.record.learnt_test


def _nearest_name(run: tg.Classifier, texts: list[str]) -> list[Label]:
    similarities = _vectors(run, texts) @ _vectors(run, class_texts(run.classes, {})).T
    return [run.classes[at] for at in similarities.argmax(axis=1)]


def _vectors(run: tg.Classifier, texts: list[str]) -> Floats:
    """The encoder's embeddings, or else the sums of the model's word vectors."""
    batch = run.encode(texts)
    vectors = frozen_embeddings(run.model, batch)
    return np.asarray(normalize(run.model.document_vectors(batch) if vectors is None else vectors))
