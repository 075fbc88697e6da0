"""The catalog of models. A row is all that the commands, the app and the shared tests need."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from textgraph_tui.config import hyperparameters as settings
from textgraph_tui.config.hyperparameters import ModelSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


@dataclass(frozen=True)
class ModelSpec:
    name: str
    summary: str
    paper: str | None  # a paper's model reads a known corpus with that corpus's published preset
    settings: type[ModelSettings]
    import_path: str
    transductive: bool  # it learns from the texts that it will be scored on
    uses_torch: bool = True
    uses_vectors: bool = False
    uses_word_edges: bool = False  # the corpus's PMI edges, though it is inductive
    # It never changes its vectors, so it can use those of words that training did not see.
    freezes_vectors: bool = False
    uses_encoder: bool = False
    may_use_encoder: bool = False  # only if --encoder names one
    takes_sample_weights: bool = True
    takes_supervision: bool = False  # --classes and --links
    # It is `Refittable`, and quick enough for cross-validation and for a final fit.
    refits: bool = False
    weighting: str | None = None  # of document edges, unless the user gives one
    # Under the default preset. It was chosen on held-out rows: see docs/models.md.
    min_count: int | None = None
    # Though inductive on the test split, it learns from the validation and unlabelled texts.
    semi_supervised: bool = False

    @property
    def takes_encoder(self) -> bool:
        return self.uses_encoder or self.may_use_encoder

    def parse_settings(self, texts: Mapping[str, str]) -> ModelSettings:
        return self.settings.parse(texts, owner=self.name)


_TEXTGCN = "Yao, Mao and Luo 2019, Graph Convolutional Networks for Text Classification"
_TEXTING = "Zhang et al. 2020, Every Document Owns Its Structure"
_TENSORGCN = "Liu et al. 2020, Tensor Graph Convolutional Networks for Text Classification"
_BERTGCN = "Lin et al. 2021, BertGCN: Transductive Text Classification by Combining GCN and BERT"

MODELS = {
    spec.name: spec
    for spec in (
        ModelSpec(
            "graph-linear",
            "Linear models over words, pairs and the graph, blended",
            None,
            settings.GraphLinearSettings,
            "textgraph_tui.models.graph_linear.model:GraphLinear",
            transductive=True,
            uses_torch=False,
            may_use_encoder=True,
            takes_supervision=True,
            refits=True,
        ),
        ModelSpec(
            "textgcn",
            "Two graph convolutions over words and documents",
            _TEXTGCN,
            settings.TextGCNSettings,
            "textgraph_tui.models.textgcn:TextGCN",
            transductive=True,
            min_count=2,
        ),
        ModelSpec(
            "textgcn-vectors",
            "TextGCN with word vectors as its node features",
            f"A variant of {_TEXTGCN}",
            settings.TextGCNSettings,
            "textgraph_tui.models.textgcn_vectors:TextGCNWithVectors",
            transductive=True,
            uses_vectors=True,
        ),
        ModelSpec(
            "textgcn-attention",
            "TextGCN with attention over a document's words",
            f"A variant of {_TEXTGCN}",
            settings.TextGCNSettings,
            "textgraph_tui.models.textgcn_attention:TextGCNWithAttention",
            transductive=True,
            min_count=2,
        ),
        ModelSpec(
            "linear",
            "TF-IDF and a linear SVM: the baseline",
            None,
            settings.LinearSettings,
            "textgraph_tui.models.linear:Linear",
            transductive=False,
            uses_torch=False,
            refits=True,
        ),
        ModelSpec(
            "sgc",
            "Two steps over the graph, then logistic regression",
            "Wu et al. 2019, Simplifying Graph Convolutional Networks",
            settings.SGCSettings,
            "textgraph_tui.models.sgc:SGC",
            transductive=True,
            min_count=2,
        ),
        ModelSpec(
            "hetegcn",
            "A path of layers over word and document graphs",
            "Ragesh et al. 2021, HeteGCN: Heterogeneous Graph Convolutional Networks",
            settings.HeteGCNSettings,
            "textgraph_tui.models.hetegcn:HeteGCN",
            transductive=True,
        ),
        ModelSpec(
            "tensorgcn",
            "Sequential, semantic and syntactic graphs, linked",
            _TENSORGCN,
            settings.TensorGCNSettings,
            "textgraph_tui.models.tensorgcn.model:TensorGCN",
            transductive=True,
            uses_vectors=True,
        ),
        ModelSpec(
            "tensorgcn-merged",
            "Those three graphs as one, with learned edge weights",
            _TENSORGCN,
            settings.MergedSettings,
            "textgraph_tui.models.tensorgcn.merged:MergedTensorGCN",
            transductive=True,
            uses_vectors=True,
        ),
        ModelSpec(
            "text-level-gnn",
            "A graph for each text, with shared edge weights",
            "Huang et al. 2019, Text Level Graph Neural Network for Text Classification",
            settings.TextLevelSettings,
            "textgraph_tui.models.text_level_gnn:TextLevelGNN",
            transductive=False,
            uses_vectors=True,
        ),
        ModelSpec(
            "texting",
            "Gated steps over a graph for each text",
            _TEXTING,
            settings.TextINGSettings,
            "textgraph_tui.models.texting:TextING",
            transductive=False,
            uses_vectors=True,
            freezes_vectors=True,
        ),
        ModelSpec(
            "texting-m",
            "TextING, voting with a channel on the corpus's PMI graph",
            _TEXTING,
            settings.TextINGSettings,
            "textgraph_tui.models.texting_m:TextINGM",
            transductive=False,
            uses_word_edges=True,
            semi_supervised=True,
            uses_vectors=True,
            freezes_vectors=True,
            min_count=2,
        ),
        ModelSpec(
            "texting-encoder",
            "TextING over a frozen encoder's token states",
            f"A variant of {_TEXTING}",
            settings.TextINGEncoderSettings,
            "textgraph_tui.models.texting_encoder:TextINGWithEncoder",
            transductive=False,
            uses_encoder=True,
        ),
        ModelSpec(
            "gfn",
            "Four views of a text's words, fused",
            "Dai et al. 2022, Graph Fusion Network for Text Classification",
            settings.GFNSettings,
            "textgraph_tui.models.gfn:GFN",
            transductive=False,
            uses_vectors=True,
        ),
        ModelSpec(
            "pte",
            "Word vectors from word, document and label networks",
            "Tang, Qu and Mei 2015, PTE: Predictive Text Embedding",
            settings.PTESettings,
            "textgraph_tui.models.pte:PTE",
            takes_sample_weights=False,
            transductive=False,
            semi_supervised=True,
            uses_torch=False,
            min_count=2,
        ),
        ModelSpec(
            "cnn",
            "Convolutions over word vectors",
            "Kim 2014, Convolutional Neural Networks for Sentence Classification",
            settings.CNNSettings,
            "textgraph_tui.models.cnn:CNN",
            transductive=False,
            uses_vectors=True,
        ),
        ModelSpec(
            "lstm",
            "The last hidden state of an LSTM",
            "Hochreiter and Schmidhuber 1997, Long Short-Term Memory",
            settings.LSTMSettings,
            "textgraph_tui.models.lstm:LSTM",
            transductive=False,
            uses_vectors=True,
        ),
        ModelSpec(
            "bert",
            "A fine-tuned transformer encoder",
            "Devlin et al. 2019, BERT: Pre-training of Deep Bidirectional Transformers",
            settings.BertSettings,
            "textgraph_tui.models.bert:Bert",
            transductive=False,
            uses_encoder=True,
        ),
        ModelSpec(
            "bertgcn",
            "An encoder's vectors through two graph convolutions",
            _BERTGCN,
            settings.JointSettings,
            "textgraph_tui.models.bertgcn.model:BertGCN",
            transductive=True,
            uses_encoder=True,
        ),
        ModelSpec(
            "bertgat",
            "An encoder's vectors through graph attention",
            _BERTGCN,
            settings.BertGATSettings,
            "textgraph_tui.models.bertgat:BertGAT",
            transductive=True,
            uses_encoder=True,
        ),
        ModelSpec(
            "mfegcn",
            "BertGCN with BM25+, and synonym replacement",
            "Yang and Liu 2024, MfeGCN",
            settings.MfeGCNSettings,
            "textgraph_tui.models.mfegcn:MfeGCN",
            transductive=True,
            uses_encoder=True,
            weighting="bm25+",
        ),
    )
}
DEFAULT_MODEL = "graph-linear"


def models_where(condition: Callable[[ModelSpec], bool]) -> str:
    """The names of the models that meet the condition, joined for a message."""
    return ", ".join(spec.name for spec in MODELS.values() if condition(spec))


def find_model(name: str) -> ModelSpec:
    if name not in MODELS:
        raise InputError(f"There is no model {quoted(name)}. Choose from: {', '.join(MODELS)}.")
    return MODELS[name]
