// Converts arrays and releases the GIL. The kernels check the values.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <mutex>
#include <utility>

#include "kernels/adjacency.hpp"
#include "kernels/document_edges.hpp"
#include "kernels/document_graphs.hpp"
#include "kernels/numbering.hpp"
#include "kernels/product.hpp"
#include "kernels/sampling.hpp"
#include "kernels/strongest.hpp"
#include "kernels/svm.hpp"
#include "kernels/vocabulary.hpp"
#include "kernels/word_edges.hpp"

namespace py = pybind11;
using namespace pybind11::literals;
using namespace textgraph;

namespace {

// Without forcecast, an array that would lose values in conversion is refused.
template <typename T>
using Array = py::array_t<T, py::array::c_style>;

template <typename T>
std::span<const T> view(const Array<T>& array) {
  if (array.ndim() != 1) throw std::invalid_argument("arrays must have one dimension");
  return {array.data(), std::size_t(array.size())};
}

template <typename T>
Dense<const T> matrix(const Array<T>& array) {
  if (array.ndim() != 2) throw std::invalid_argument("matrices must have two dimensions");
  return {array.data(), array.shape(0), array.shape(1)};
}

template <typename T>
Dense<T> writable(Array<T>& array) {
  const Dense<const T> shape = matrix(array);
  return {array.mutable_data(), shape.height, shape.width};
}

// NumPy reads the vector's memory in place, and keeps the owner alive meanwhile.
template <typename Vector>
py::array share(const Vector& vector, py::handle owner) {
  return Array<typename Vector::value_type>(py::ssize_t(vector.size()), vector.data(), owner);
}

template <typename Vector>
py::array give(Vector vector) {
  auto held = std::make_unique<Vector>(std::move(vector));
  const py::capsule owner(held.get(), [](void* pointer) { delete static_cast<Vector*>(pointer); });
  return share(*held.release(), owner);
}

template <typename Work>
auto without_gil(Work work) {
  py::gil_scoped_release released;
  return work();
}

// Ctrl-C is noticed whenever progress is reported.
Execution interruptible(int threads, const py::object& progress) {
  return {threads, [&progress](double share) {
            py::gil_scoped_acquire held;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!progress.is_none()) progress(share);
          }};
}

// Holds the arrays that a Corpus only looks at.
struct OwnedCorpus {
  OwnedCorpus(Array<Index> token_array, Array<Offset> offset_array, Index words)
      : tokens(token_array), offsets(offset_array), corpus(view(tokens), view(offsets), words) {}

  Array<Index> tokens;
  Array<Offset> offsets;
  Corpus corpus;
};

struct GuardedNumberer : WordNumberer {
  using WordNumberer::WordNumberer;
  std::mutex guard;
};

void bind_numbering(py::module_& module) {
  py::enum_<Splitting>(module, "Splitting")
      .value("WORDS", Splitting::kWords)
      .value("TEXTGCN", Splitting::kTextGcn);

  py::class_<GuardedNumberer>(module, "WordNumberer")
      .def(py::init<Splitting, std::size_t>(), "splitting"_a, "longest_token"_a)
      .def(
          "add_texts",
          [](GuardedNumberer& self, const std::vector<py::bytes>& texts) {
            const std::vector<std::string_view> views(texts.begin(), texts.end());
            without_gil([&] {
              const std::lock_guard lock(self.guard);
              for (const std::string_view text : views) self.add_text(text);
            });
          },
          "texts"_a)
      .def("take", [](GuardedNumberer& self) {
        const auto lock = without_gil([&] { return std::unique_lock(self.guard); });
        py::list words;
        for (Index id = 0; id < self.words(); ++id) words.append(self.word(id));
        return py::make_tuple(words, give(std::exchange(self.ids, {})),
                              give(std::exchange(self.offsets, {0})));
      });

  module.def(
      "count_words",
      [](const OwnedCorpus& owned, const Array<bool>& chosen) {
        return give(without_gil([&] { return count_words(owned.corpus, view(chosen)); }));
      },
      "corpus"_a, "chosen"_a);

  module.def(
      "renumber",
      [](const OwnedCorpus& owned, const Array<Index>& new_ids) {
        Renumbered result = without_gil([&] { return renumber(owned.corpus, view(new_ids)); });
        return py::make_tuple(give(std::move(result.tokens)), give(std::move(result.offsets)),
                              give(std::move(result.unknown)));
      },
      "corpus"_a, "new_ids"_a);
}

void bind_builder(py::module_& module) {
  py::enum_<Counting>(module, "Counting")
      .value("WINDOWS", Counting::kWindows)
      .value("PAIRS", Counting::kPairs);
  py::enum_<Weighting>(module, "Weighting")
      .value("TFIDF", Weighting::kTfIdf)
      .value("BM25_PLUS", Weighting::kBm25Plus);

  py::class_<OwnedCorpus>(module, "Corpus")
      .def(py::init<Array<Index>, Array<Offset>, Index>(), "tokens"_a, "offsets"_a, "words"_a);

  py::class_<Csr>(module, "Csr")
      .def_property_readonly("shape",
                             [](const Csr& csr) { return py::make_tuple(csr.height(), csr.width); })
      .def_property_readonly("offsets",
                             [](py::object self) { return share(self.cast<Csr&>().offsets, self); })
      .def_property_readonly("columns",
                             [](py::object self) { return share(self.cast<Csr&>().columns, self); })
      .def_property_readonly(
          "weights", [](py::object self) { return share(self.cast<Csr&>().weights, self); });

  module.def(
      "word_edges",
      [](const OwnedCorpus& owned, int window, Counting counting, double min_pmi, Index top_k,
         int threads, const py::object& progress) {
        return without_gil([&] {
          return word_edges(owned.corpus, {window, counting, min_pmi, top_k},
                            interruptible(threads, progress));
        });
      },
      "corpus"_a, "window"_a, "counting"_a, "min_pmi"_a, "top_k"_a, "threads"_a,
      "progress"_a = py::none());

  module.def(
      "estimate_word_entries",
      [](const OwnedCorpus& owned, int window, Counting counting, double min_pmi, int threads,
         const py::object& progress) {
        return without_gil([&] {
          return estimate_word_entries(owned.corpus, {window, counting, min_pmi},
                                       interruptible(threads, progress));
        });
      },
      "corpus"_a, "window"_a, "counting"_a, "min_pmi"_a, "threads"_a, "progress"_a = py::none());

  module.def(
      "word_row",
      [](const OwnedCorpus& owned, int window, Counting counting, double min_pmi, Index word) {
        const std::vector<Entry> row =
            without_gil([&] { return word_row(owned.corpus, {window, counting, min_pmi}, word); });
        std::vector<Index> columns;
        std::vector<Weight> weights;
        for (const Entry entry : row) {
          columns.push_back(entry.column);
          weights.push_back(entry.weight);
        }
        return py::make_tuple(give(std::move(columns)), give(std::move(weights)));
      },
      "corpus"_a, "window"_a, "counting"_a, "min_pmi"_a, "word"_a);

  module.def(
      "inverse_document_frequencies",
      [](const OwnedCorpus& owned, Weighting weighting) {
        return give(
            without_gil([&] { return inverse_document_frequencies(owned.corpus, weighting); }));
      },
      "corpus"_a, "weighting"_a);

  module.def(
      "document_edges",
      [](const OwnedCorpus& owned, const Array<double>& idf, Weighting weighting, double k1,
         double b, double delta, double mean_length, int threads) {
        const py::object unwatched = py::none();
        const std::span<const double> idf_values = view(idf);
        return without_gil([&] {
          return document_edges(owned.corpus, idf_values, {weighting, k1, b, delta, mean_length},
                                interruptible(threads, unwatched));
        });
      },
      "corpus"_a, "idf"_a, "weighting"_a, "k1"_a, "b"_a, "delta"_a, "mean_length"_a, "threads"_a);

  module.def("assemble_adjacency", &assemble_adjacency, "document_edges"_a, "word_edges"_a,
             "threads"_a, py::call_guard<py::gil_scoped_release>());

  module.def(
      "normalize",
      [](const Array<Offset>& offsets, const Array<Index>& columns, const Array<Weight>& weights,
         int threads) {
        Normalized result = without_gil(
            [&] { return normalize(view(offsets), view(columns), view(weights), threads); });
        return py::make_tuple(give(std::move(result.weights)), give(std::move(result.degrees)));
      },
      "offsets"_a, "columns"_a, "weights"_a, "threads"_a);
}

void bind_document_graphs(py::module_& module) {
  module.def(
      "nearby_edges",
      [](const OwnedCorpus& owned, const OwnedCorpus& nodes, int reach, int threads) {
        return without_gil(
            [&] { return nearby_edges(owned.corpus, nodes.corpus, reach, threads); });
      },
      "corpus"_a, "nodes"_a, "reach"_a, "threads"_a);

  module.def(
      "cut_edges",
      [](const OwnedCorpus& nodes, const OwnedCorpus& graph, const Array<Weight>& weights,
         int threads) {
        return without_gil(
            [&] { return cut_edges(nodes.corpus, graph.corpus, view(weights), threads); });
      },
      "nodes"_a, "graph"_a, "weights"_a, "threads"_a);

  module.def(
      "strongest_messages",
      [](const OwnedCorpus& sources, const Array<Weight>& weights, const Array<float>& states) {
        const std::vector<py::ssize_t> shape{sources.corpus.documents(), matrix(states).width};
        Array<float> result(shape);
        Array<Index> winners(shape);
        without_gil([&] {
          strongest_messages(sources.corpus, view(weights), matrix(states), writable(result),
                             writable(winners));
        });
        return py::make_tuple(result, winners);
      },
      "sources"_a, "weights"_a, "states"_a);

  module.def(
      "strongest_gradients",
      [](const OwnedCorpus& sources, const Array<Weight>& weights, const Array<float>& states,
         const Array<Index>& winners, const Array<float>& gradient) {
        Array<float> of_states({matrix(states).height, matrix(states).width});
        std::vector<float> of_weights(view(weights).size());
        without_gil([&] {
          std::fill_n(of_states.mutable_data(), of_states.size(), 0.0f);
          add_strongest_gradients(sources.corpus, view(weights), matrix(states), matrix(winners),
                                  matrix(gradient), writable(of_states), of_weights);
        });
        return py::make_tuple(of_states, give(std::move(of_weights)));
      },
      "sources"_a, "weights"_a, "states"_a, "winners"_a, "gradient"_a);
}

void bind_sampling(py::module_& module) {
  py::class_<EdgeSampler>(module, "EdgeSampler")
      .def(py::init([](const OwnedCorpus& rows, const Array<Weight>& weights) {
             return without_gil([&] { return EdgeSampler(rows.corpus, view(weights)); });
           }),
           "rows"_a, "weights"_a);

  // The vectors change in place, so a converted copy would not do.
  module.def(
      "embed_by_sampling",
      [](Array<float> word_vectors,
         std::vector<std::pair<const EdgeSampler*, Array<float>>> networks, std::int64_t rounds,
         int negatives, double first_rate, double last_rate, std::uint64_t seed,
         const py::object& progress) {
        std::vector<SampledNetwork> views;
        for (auto& [sampler, vectors] : networks) {
          if (!sampler) throw std::invalid_argument("each network needs a sampler");
          views.push_back({sampler, writable(vectors)});
        }
        without_gil([&] {
          embed_by_sampling(writable(word_vectors), views,
                            {rounds, negatives, first_rate, last_rate, seed},
                            interruptible(1, progress));
        });
      },
      "word_vectors"_a.noconvert(), "networks"_a.noconvert(), "rounds"_a, "negatives"_a,
      "first_rate"_a, "last_rate"_a, "seed"_a, "progress"_a = py::none());
}

void bind_linear_algebra(py::module_& module) {
  py::enum_<Instructions>(module, "Instructions")
      .value("PORTABLE", Instructions::kPortable)
      .value("AVX2", Instructions::kAvx2)
      .value("AVX512", Instructions::kAvx512);
  module.def("widest_instructions", &widest_instructions);

  module.def(
      "multiply",
      [](const OwnedCorpus& rows, const Array<Weight>& weights, const Array<float>& dense,
         int threads, Instructions instructions) {
        Array<float> result(std::vector<py::ssize_t>{rows.corpus.documents(), matrix(dense).width});
        without_gil([&] {
          multiply(rows.corpus, view(weights), matrix(dense), writable(result), threads,
                   instructions);
        });
        return result;
      },
      "rows"_a, "weights"_a, "dense"_a, "threads"_a, "instructions"_a = widest_instructions());

  py::class_<TiledMatrix>(module, "TiledMatrix")
      .def(py::init([](const OwnedCorpus& rows, const Array<Weight>& weights, int threads) {
             return without_gil([&] { return TiledMatrix(rows.corpus, view(weights), threads); });
           }),
           "rows"_a, "weights"_a, "threads"_a)
      .def(
          "multiply",
          [](const TiledMatrix& self, const Array<float>& dense, int threads,
             Instructions instructions) {
            Array<float> result(std::vector<py::ssize_t>{self.height, matrix(dense).width});
            without_gil(
                [&] { multiply(self, matrix(dense), writable(result), threads, instructions); });
            return result;
          },
          "dense"_a, "threads"_a, "instructions"_a = widest_instructions());

  module.def(
      "fit_svm",
      [](const OwnedCorpus& rows, const Array<Weight>& weights, const Array<float>& dense,
         const Array<float>& variances, const Array<float>& signed_costs, std::uint64_t seed) {
        return give(without_gil([&] {
          return fit_svm({rows.corpus, view(weights), matrix(dense)}, view(variances),
                         view(signed_costs), seed);
        }));
      },
      "rows"_a, "weights"_a, "dense"_a, "variances"_a, "signed_costs"_a, "seed"_a);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  bind_numbering(module);
  bind_builder(module);
  bind_document_graphs(module);
  bind_sampling(module);
  bind_linear_algebra(module);
}
