import pytest

from textgraph_tui.runs.edits import Ignore
from textgraph_tui.runs.marks import Marks


def drawn_edges(user):
    nodes = user.app.screen.query_one("NeighborhoodView").nodes
    return {(node.parent.name, node.name): node.weight for node in nodes if node.parent}


def edges_of(neighborhood):
    edges = {}
    for branch in neighborhood["branches"]:
        edges[neighborhood["center"], branch["word"]] = branch["weight"]
        edges |= {(branch["word"], each["id"]): each["edge_weight"] for each in branch["documents"]}
    return edges


# The first two have exact contributions, and the last is explained by leaving words out.
@pytest.mark.parametrize("model", ["graph-linear", "textgcn", "cnn"])
async def test_the_drawn_edges_are_those_of_inspect(launch, trained, textgraph, model):
    run, document = trained(model), "wrong-test-2"
    inspected = textgraph("inspect", run, document, "--json").json
    async with launch(run, (200, 50)) as user:
        await user.open_document(document)
        drawn = drawn_edges(user)
        whole = edges_of(inspected["neighborhood"])  # with more documents than there is room for
        assert drawn == pytest.approx({edge: whole[edge] for edge in drawn}, rel=1e-5)
        to_words = {word: weight for (start, word), weight in drawn.items() if start == document}
        contributions = {each["word"]: each["contribution"] for each in inspected["words"]}
        words = [branch["word"] for branch in inspected["neighborhood"]["branches"]]
        assert to_words == pytest.approx({word: contributions[word] for word in words}, rel=1e-5)
        assert len(drawn) > 4 * len(words) > 8
    word, neighbor = next(edge for edge in drawn if edge[0] != document)
    theirs = textgraph("inspect", run, neighbor, "--json").json["words"]
    weight = next(each["edge_weight"] for each in theirs if each["word"] == word)
    assert drawn[word, neighbor] == pytest.approx(weight)


async def test_arrows_move_enter_recentres_and_escape_returns(launch, own_run, textgraph):
    run = own_run()
    async with launch(run) as user:
        await user.open_document("wrong-test-2")
        graph = user.app.screen.view.graph
        await user.press("right")
        word = graph.current.name
        await user.press("right")
        neighbor = graph.current.name
        assert graph.current.parent.name == word
        await user.press("enter")
        await user.sees(f"Document {neighbor}", "words by contribution")
        await user.press("escape", "left", "enter")
        await user.sees(f"› Word {word}", "PMI")
        drawn = drawn_edges(user)
        await user.press("i", "escape")
        await user.sees("Document wrong-test-2", "1 correction")
    whole = edges_of(textgraph("word", run, word, "--json").json["neighborhood"])
    assert drawn and drawn.items() <= whole.items()
    assert Marks(run).ignored == [Ignore(word)]
