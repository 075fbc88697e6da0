"""HTML and e-mail are read as a person sees them, and plain text stays as it is."""

import base64
import csv
import json
import pickle
import shutil
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import pytest

import textgraph_tui as tg
from tests import samples
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.markup.visible import find_markup, visible_text
from textgraph_tui.events import silent

ROWS = samples.separable_rows(12)
TEMPLATES = [
    "<html><head><title>Desk</title><style>p{{margin:0}}</style></head><body><p>{}</p></body></html>",
    '<div style="display:none">preview</div><table><tr><td class="cell">{}</td></tr></table>',
    "{}",
]
MIME = "From: ann@example.com\nMIME-Version: 1.0\n"


def as_html(text, number):
    return TEMPLATES[number // 3 % 3].format(text)


def as_mail(text, number):
    message = EmailMessage()
    message["From"], message["To"] = f"user{number}@example.com", "desk@example.com"
    message.set_content(text, cte="base64")
    message.add_alternative(f"<p>{text}</p>", subtype="html", cte="quoted-printable")
    message.add_attachment("attached words", filename="notes.txt")
    return message.as_string()


def table(wrap, rows=ROWS, name="data.jsonl"):
    wrapped = [row | {"text": wrap(row["text"], at)} for at, row in enumerate(rows)]
    return samples.write_rows(Path(name), wrapped)


def texts_in(name):
    return [json.loads(line)["text"] for line in Path(name).read_text().splitlines()]


def markup_of(texts, **reading):
    return find_markup([Document("", text) for text in texts], tg.ReadSettings(**reading), silent)


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("<p>un<b>believ</b>able</p><p>next</p>", "unbelievable\nnext"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("one<br>two", "one\ntwo"),
        ("<p>caf&eacute;&nbsp;&#x1F600; &lt;b&gt; in&shy;voice</p>", "café 😀 <b> invoice"),
        ("<p>a<!-- <p>no</p> --></p><script>if (a<b) no()</script><p>b</p>", "a\nb"),
        ("<div hidden><p>no</p></div><p style='DISPLAY: none !important'>no<p>yes</p>", "yes"),
        ("<p style='max-height:0;overflow:hidden'>no</p><p style='opacity:0.5'>yes</p>", "yes"),
        (
            "<style>/* x */ .a,#b{display:none} @media print{.c{color:red} .d{display:none}}"
            "</style><p class='z a'>no</p><p id=b>no</p><p class=d>yes</p>",
            "yes",
        ),
        ("<html><meta charset=koi8-r><body>é</body></html> after", "é\nafter"),
        ("Subject <html><head><title>no</title></head><body>body</body></html>", "Subject body"),
        ("⟦channel=web⟧ <p>text</p>", "⟦channel=web⟧ text"),
        ("Tom &amp; Jerry", "Tom & Jerry"),
    ],
)
def test_html_is_what_a_browser_shows(html, seen):
    assert visible_text(html, "HTML") == seen


@pytest.mark.parametrize(
    "text",
    [
        "if a < b and c > d,\n  stop",
        "Write to Ann <name@example.com>",
        "Why is my <div> not centred?",
        "<p> must be closed by </p> in XHTML",
        "This fails: `<b>bold</b>`\n```\n<p>x</p>\n```",
        "see example.com/?a=1&copy=2, R&D; List<a>",
        "From: Paris\nTo: Rome\n\nTwo seats",
    ],
)
def test_plain_text_stays_as_it_is(text):
    assert visible_text(text, "e-mail") == text
    assert markup_of([text] * 20) is None


def test_what_a_corpus_is_taken_for():
    plain, page = ["some words"] * 3000, ["<div>some words</div>"]
    assert markup_of(plain + page * 100) == "HTML"
    assert markup_of(plain + page) is None
    assert markup_of(["Good.<br /><br />Very good", "Bad"] * 10) == "HTML"
    assert markup_of(['Why does <div class="a">this</div> not wrap?'] * 20) is None
    assert markup_of(["Late <div>my parcel</div>"] * 20, text_column=("a", "b")) == "HTML"
    assert markup_of(["From: a@b.edu\nSubject: Re: orbits\nLines: 1\n\nA post"] * 20) is None
    assert markup_of([as_mail("words", 0), *page, "plain"]) == "e-mail"


def encoded(text, charset):
    return base64.b64encode(text.encode(charset)).decode()


@pytest.mark.parametrize(
    ("charset", "transfer", "body", "seen"),
    [
        ("gb2312", "base64", encoded("发票喆", "gbk"), "发票喆"),
        ("iso-8859-1", "quoted-printable", "caf=E9 bro=\nken", "café broken"),
        ("iso-2022-jp", "7bit", "請求".encode("iso-2022-jp").decode(), "請求"),
        ("koi8-r", "8bit", "счёт", "счёт"),
        ("utf-8", "8bit", "café", "café"),
        ("no-such\0", "base64", encoded("café", "utf-8"), "café"),
        ("utf-8", "base64", encoded("late parcel", "utf-8")[:9], "late p"),
    ],
)
def test_a_body_is_decoded_in_its_own_charset(charset, transfer, body, seen):
    headers = f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: {transfer}"
    source = f"{MIME}Subject: =?utf-8?q?R=C3=A9?=\n =?utf-8?q?clamation?=\n{headers}\n\n{body}"
    assert visible_text(source, "e-mail") == f"Réclamation\n{seen}"
    assert visible_text(source.replace("\n", "\r\n"), "e-mail") == f"Réclamation\n{seen}"


def multipart(boundary):
    return f"Content-Type: multipart/mixed; boundary={boundary}\n\n--{boundary}\n"


HOSTILE = {
    "deep": "<div>" * 30_000 + "</b>" * 30_000 + "<p>word</p>",
    "attribute": f'<p title="{"x" * 2_000_000}">word</p>',
    "unclosed": "".join(f"<b id={at}><p>" for at in range(5000)) + "word</p>",
    "many parts": MIME + multipart("b") + "\nword\n--b\n" * 20_000,
    "deep parts": f"{MIME}Subject: word\n" + "".join(multipart(f"b{at}") for at in range(5000)),
    "parameters": f"{MIME}Subject: word\nContent-Type: multipart/x; boundary*=a; boundary*0=b\n",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_gives_its_text(name):
    assert set(visible_text(HOSTILE[name], "e-mail").split()) == {"word"}


@pytest.mark.parametrize("wrap", [as_html, as_mail])
def test_a_model_is_that_of_the_plain_texts(textgraph, wrap):
    texts = [row["text"] for row in ROWS]
    plain = tg.train(table(lambda text, _: text, name="plain.jsonl"), "linear", output="plain")
    assert "--raw-text" in textgraph("train", table(wrap), "--model", "linear", "-o", "run").err
    textgraph("export-corpus", "run", "-o", "export.jsonl")
    originals = texts_in("data.jsonl")
    assert texts_in("export.jsonl") == originals
    expected = plain.probabilities(texts)
    for model in (tg.load("run"), tg.load(tg.export_model("run", "model.safetensors").path)):
        np.testing.assert_allclose(model.probabilities(originals), expected, atol=0.02)
        np.testing.assert_array_equal(model.probabilities(originals), model.probabilities(texts))
    first = tg.read("data.jsonl")[0].id
    assert textgraph("inspect", "run", first, "--json").json["text"] == texts[0]


def test_a_pickle_keeps_the_decision():
    labels, page = [row["label"] for row in ROWS], "<p>apple</p><!-- iron zinc steel iron -->"
    pages = [as_html(row["text"], at) for at, row in enumerate(ROWS)]
    estimator = pickle.loads(pickle.dumps(tg.TextGraphClassifier("linear").fit(pages, labels)))
    assert estimator.predict([page]).tolist() == ["fruit"]
    raw = tg.TextGraphClassifier("linear", raw_text=True).fit(pages, labels)
    assert raw.predict([page]).tolist() == ["metal"]


def test_a_graph_has_tags_only_if_asked(textgraph):
    # The markup begins after the texts that are looked at first.
    late = table(
        lambda text, at: as_html(text, at) if at > 1000 else text, [{"text": "a b"}] * 1200
    )

    def words(*flags):
        textgraph("build-graph", late, "-o", "graph.npz", *flags)
        return set(tg.load_graph("graph.npz").words)

    assert words() == {"a", "b"}
    assert "td" in words("--raw-text")
    assert "td" in words("--preset", "textgcn-short")


def test_mail_files_keep_their_own_charsets(textgraph):
    for name, body in {"bills/1.eml": "счёт", "parcels/2.eml": "посылка"}.items():
        (path := Path("mail", name)).parent.mkdir(parents=True)
        source = f"{MIME}Subject: {body}\nContent-Type: text/plain; charset=koi8-r\n\n{body}\n"
        path.write_bytes(source.encode("koi8-r"))
    for data in ("mail", shutil.make_archive("mail", "zip", "mail")):
        assert set(tg.build_graph(data, report=silent).words) == {"счёт", "посылка"}
    assert tg.build_graph("mail/bills/1.eml", report=silent).words == ["счёт"]


def test_answers_stay_with_their_texts_and_reach_copies(textgraph):
    texts = ["<p>apple pear</p>", "<div><b>apple</b> pear</div>", "<p><img src=a></p>"]
    texts += ["<p>iron zinc</p>", "<p>harp drum</p>"]
    samples.write_rows(Path("pile.jsonl"), [{"text": text} for text in texts])
    log = ["--answers", "log.jsonl"]
    samples.write_rows(
        Path("old.jsonl"),
        [{"text": texts[0], "label": "fruit"}, {"text": texts[2], "label": "art"}],
    )
    textgraph("answer", "pile.jsonl", "--from", "old.jsonl", "--raw-text", *log)
    # The released version read raw texts, and had no flag to remember.
    lines = Path("log.jsonl").read_text().splitlines(keepends=True)
    Path("log.jsonl").write_text("".join(line for line in lines if "raw_text" not in line))

    textgraph("suggest", "pile.jsonl", "-o", "todo.csv", *log)
    with Path("todo.csv").open(encoding="utf-8-sig", newline="") as file:
        todo = {row["text"]: row["visible_text"] for row in csv.DictReader(file)}
    assert todo == {texts[3]: "iron zinc", texts[4]: "harp drum"}
    exported = textgraph("export-corpus", "pile.jsonl", "-o", "out.jsonl", *log)
    assert "no longer" not in exported.err
    labels = [each.label for each in tg.read("out.jsonl")]
    assert labels == ["fruit", "fruit", "art", None, None]
    assert texts_in("out.jsonl") == texts


def test_a_training_text_in_another_template_is_not_new(textgraph):
    tg.train(table(as_html), "linear", output="run", report=silent)
    plain = table(lambda text, _: text, name="plain.jsonl")
    wrapped = table(lambda text, _: f"<div><i>{text}</i></div>", name="other.jsonl")
    file = tg.export_model("run", "model.safetensors")
    assert file.to_dict()["markup"] == "HTML"
    learnt = sum(row["split"] != "test" for row in ROWS)
    for model in ("run", file.path):
        for data in (plain, wrapped):
            assert textgraph("evaluate", model, data, "--json").json["trained_on"] == learnt
