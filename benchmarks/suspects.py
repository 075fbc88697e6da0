"""With 5% of R8's training labels flipped at random, how many of the top suspects are those?"""

import numpy as np

from benchmarks.common import corpus_path, kept_run, results_folder
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.source import Source

FLIPPED_SHARE = 0.05


def main() -> None:
    print("| Seed | Flipped | Among as many top suspects |")
    for seed in range(3):
        random = np.random.default_rng(seed)
        documents = list(Source(str(corpus_path("r8")), ReadSettings()))
        labels = sorted({str(document.label) for document in documents})
        training = [at for at, document in enumerate(documents) if document.split is Split.TRAIN]
        flipped = random.choice(training, round(FLIPPED_SHARE * len(training)), replace=False)
        for at in flipped:
            others = [label for label in labels if label != documents[at].label]
            documents[at] = documents[at]._replace(label=str(random.choice(others)))
        noisy = results_folder() / f"r8-flipped-{seed}.jsonl"
        noisy.write_bytes(b"".join(document.json_line() for document in documents))

        opened = OpenRun(kept_run(noisy.stem, noisy, "-m", "textgcn", "--preset", "textgcn"))
        top = {suspect.id for suspect in opened.suspects().listed(weak=True)[: len(flipped)]}
        found = sum(documents[at].id in top for at in flipped)
        print(f"| {seed} | {len(flipped)} | {found} ({found / len(flipped):.1%}) |", flush=True)


if __name__ == "__main__":
    main()
