"""The public names. Add one here, and the package exports it."""

from .api.classifiers import load as load
from .api.classifiers import predict as predict
from .api.classifiers import train as train
from .api.corpora import build_graph as build_graph
from .api.corpora import load_graph as load_graph
from .api.corpora import read as read
from .api.corpora import save_graph as save_graph
from .api.fixing import ignore as ignore
from .api.fixing import mark as mark
from .api.fixing import merge_classes as merge_classes
from .api.fixing import retrain as retrain
from .api.fixing import undo as undo
from .config.settings import ComputeSettings as ComputeSettings
from .config.settings import GraphSettings as GraphSettings
from .config.settings import ProtocolSettings as ProtocolSettings
from .config.settings import ReadSettings as ReadSettings
from .corpus.documents import Document as Document
from .corpus.documents import Split as Split
from .errors import InputError as InputError
from .errors import TextgraphError as TextgraphError
from .estimator import TextGraphClassifier as TextGraphClassifier
from .graphs.npz import NamedGraph as NamedGraph
from .runs.classifier import Classifier as Classifier
from .training.fitted import Prediction as Prediction
