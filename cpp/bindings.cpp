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
#include "kernels/half.hpp"
#include "kernels/max_aggregate.hpp"
#include "kernels/negative_sampling.hpp"
#include "kernels/ngrams.hpp"
#include "kernels/spmm.hpp"
#include "kernels/svm.hpp"
#include "kernels/tf_idf.hpp"
#include "kernels/tokenizer.hpp"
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
py::array numpy_view(const Vector& vector, py::handle owner) {
  return Array<typename Vector::value_type>(py::ssize_t(vector.size()), vector.data(), owner);
}

template <typename Vector>
py::array to_numpy(Vector vector) {
  auto held = std::make_unique<Vector>(std::move(vector));
  const py::capsule owner(held.get(), [](void* pointer) { delete static_cast<Vector*>(pointer); });
  return numpy_view(*held.release(), owner);
}

template <typename Work>
auto without_gil(Work work) {
  py::gil_scoped_release released;
  return work();
}

template <auto convert, typename From, typename To>
Array<To> converted(const Array<From>& values) {
  Array<To> result(std::ssize(view(values)));
  without_gil([&] { convert_all<convert>(view(values), result.mutable_data()); });
  return result;
}

// Ctrl-C is noticed whenever progress is reported.
Execution interruptible(int threads, const py::object& progress) {
  return {threads, [&progress](double fraction) {
            py::gil_scoped_acquire held;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!progress.is_none()) progress(fraction);
          }};
}

// A CsrView that keeps its arrays alive.
struct OwnedCsrView {
  OwnedCsrView(Array<Index> index_array, Array<Offset> offset_array, Index columns)
      : indices(index_array), offsets(offset_array), csr(view(indices), view(offsets), columns) {}

  Array<Index> indices;
  Array<Offset> offsets;
  CsrView csr;
};

struct GuardedTokenizer : Tokenizer {
  using Tokenizer::Tokenizer;
  std::mutex guard;
};

void bind_tokenizer(py::module_& module) {
  py::enum_<Tokenization>(module, "Tokenization")
      .value("WORDS", Tokenization::kWords)
      .value("TEXTGCN", Tokenization::kTextGcn);

  py::class_<GuardedTokenizer>(module, "Tokenizer")
      .def(py::init<Tokenization, std::size_t>(), "tokenization"_a, "max_token_length"_a)
      .def(
          "add_texts",
          [](GuardedTokenizer& self, const std::vector<py::bytes>& texts) {
            const std::vector<std::string_view> views(texts.begin(), texts.end());
            without_gil([&] {
              const std::lock_guard lock(self.guard);
              for (const std::string_view text : views) self.add_text(text);
            });
          },
          "texts"_a)
      .def("take", [](GuardedTokenizer& self) {
        const auto lock = without_gil([&] { return std::unique_lock(self.guard); });
        py::list words;
        for (Index id = 0; id < self.words(); ++id) words.append(self.word(id));
        return py::make_tuple(words, to_numpy(std::exchange(self.ids, {})),
                              to_numpy(std::exchange(self.offsets, {0})));
      });

  module.def(
      "count_words",
      [](const OwnedCsrView& corpus, const Array<bool>& mask) {
        return to_numpy(without_gil([&] { return count_words(corpus.csr, view(mask)); }));
      },
      "corpus"_a, "mask"_a);

  module.def(
      "concatenate_ranges",
      [](const Array<Index>& ids, const Array<Offset>& starts, const Array<Offset>& lengths) {
        return to_numpy(without_gil(
            [&] { return concatenate_ranges(view(ids), view(starts), view(lengths)); }));
      },
      "ids"_a, "starts"_a, "lengths"_a);

  module.def(
      "remap_ids",
      [](const OwnedCsrView& corpus, const Array<Index>& new_ids) {
        Remapped result = without_gil([&] { return remap_ids(corpus.csr, view(new_ids)); });
        return py::make_tuple(to_numpy(std::move(result.tokens)),
                              to_numpy(std::move(result.offsets)),
                              to_numpy(std::move(result.unknown)));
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

  py::class_<OwnedCsrView>(module, "CsrView")
      .def(py::init<Array<Index>, Array<Offset>, Index>(), "indices"_a, "offsets"_a, "columns"_a);

  py::class_<Csr>(module, "Csr")
      .def_property_readonly("shape",
                             [](const Csr& csr) { return py::make_tuple(csr.rows(), csr.columns); })
      .def_property_readonly(
          "offsets", [](py::object self) { return numpy_view(self.cast<Csr&>().offsets, self); })
      .def_property_readonly(
          "columns", [](py::object self) { return numpy_view(self.cast<Csr&>().indices, self); })
      .def_property_readonly(
          "weights", [](py::object self) { return numpy_view(self.cast<Csr&>().weights, self); });

  py::class_<BufferedRows>(module, "BufferedRows")
      .def_property_readonly("entries", &BufferedRows::entries);

  module.def(
      "word_edges",
      [](const OwnedCsrView& corpus, int window, Counting counting, double min_pmi, Index top_k,
         int threads, const py::object& progress) {
        return without_gil([&] {
          return word_edges(corpus.csr, {window, counting, min_pmi, top_k},
                            interruptible(threads, progress))
              .to_csr(threads);
        });
      },
      "corpus"_a, "window"_a, "counting"_a, "min_pmi"_a, "top_k"_a, "threads"_a,
      "progress"_a = py::none());

  module.def(
      "buffered_word_edges",
      [](const OwnedCsrView& corpus, int window, Counting counting, double min_pmi, Index top_k,
         int threads, const py::object& progress) {
        return without_gil([&] {
          return word_edges(corpus.csr, {window, counting, min_pmi, top_k},
                            interruptible(threads, progress));
        });
      },
      "corpus"_a, "window"_a, "counting"_a, "min_pmi"_a, "top_k"_a, "threads"_a,
      "progress"_a = py::none());

  module.def(
      "estimate_word_entries",
      [](const OwnedCsrView& corpus, int window, Counting counting, double min_pmi, int threads,
         const py::object& progress) {
        return without_gil([&] {
          return estimate_word_entries(corpus.csr, {window, counting, min_pmi},
                                       interruptible(threads, progress));
        });
      },
      "corpus"_a, "window"_a, "counting"_a, "min_pmi"_a, "threads"_a, "progress"_a = py::none());

  module.def(
      "word_row",
      [](const OwnedCsrView& corpus, int window, Counting counting, double min_pmi, Index word) {
        const std::vector<Entry> row =
            without_gil([&] { return word_row(corpus.csr, {window, counting, min_pmi}, word); });
        std::vector<Index> columns;
        std::vector<Weight> weights;
        for (const Entry entry : row) {
          columns.push_back(entry.column);
          weights.push_back(entry.weight);
        }
        return py::make_tuple(to_numpy(std::move(columns)), to_numpy(std::move(weights)));
      },
      "corpus"_a, "window"_a, "counting"_a, "min_pmi"_a, "word"_a);

  module.def(
      "inverse_document_frequencies",
      [](const OwnedCsrView& corpus, Weighting weighting) {
        return to_numpy(
            without_gil([&] { return inverse_document_frequencies(corpus.csr, weighting); }));
      },
      "corpus"_a, "weighting"_a);

  module.def(
      "document_edges",
      [](const OwnedCsrView& corpus, const Array<double>& idf, Weighting weighting, double k1,
         double b, double delta, double mean_length, int threads) {
        const py::object no_progress = py::none();
        const std::span<const double> idf_values = view(idf);
        return without_gil([&] {
          return document_edges(corpus.csr, idf_values, {weighting, k1, b, delta, mean_length},
                                interruptible(threads, no_progress));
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
        return py::make_tuple(to_numpy(std::move(result.weights)),
                              to_numpy(std::move(result.degrees)));
      },
      "offsets"_a, "columns"_a, "weights"_a, "threads"_a);
}

void bind_document_graphs(py::module_& module) {
  module.def(
      "cooccurrence_edges",
      [](const OwnedCsrView& corpus, const OwnedCsrView& nodes, int radius, int threads) {
        return without_gil(
            [&] { return cooccurrence_edges(corpus.csr, nodes.csr, radius, threads); });
      },
      "corpus"_a, "nodes"_a, "radius"_a, "threads"_a);

  module.def(
      "induced_subgraphs",
      [](const OwnedCsrView& nodes, const OwnedCsrView& graph, const Array<Weight>& weights,
         int threads) {
        return without_gil(
            [&] { return induced_subgraphs(nodes.csr, graph.csr, view(weights), threads); });
      },
      "nodes"_a, "graph"_a, "weights"_a, "threads"_a);

  module.def(
      "max_aggregate",
      [](const OwnedCsrView& sources, const Array<Weight>& weights, const Array<float>& states) {
        const std::vector<py::ssize_t> shape{sources.csr.rows(), matrix(states).width};
        Array<float> result(shape);
        Array<Index> argmax(shape);
        without_gil([&] {
          max_aggregate(sources.csr, view(weights), matrix(states), writable(result),
                        writable(argmax));
        });
        return py::make_tuple(result, argmax);
      },
      "sources"_a, "weights"_a, "states"_a);

  module.def(
      "max_aggregate_backward",
      [](const OwnedCsrView& sources, const Array<Weight>& weights, const Array<float>& states,
         const Array<Index>& argmax, const Array<float>& gradient) {
        Array<float> grad_states({matrix(states).height, matrix(states).width});
        std::vector<float> grad_weights(view(weights).size());
        without_gil([&] {
          std::fill_n(grad_states.mutable_data(), grad_states.size(), 0.0f);
          max_aggregate_backward(sources.csr, view(weights), matrix(states), matrix(argmax),
                                 matrix(gradient), writable(grad_states), grad_weights);
        });
        return py::make_tuple(grad_states, to_numpy(std::move(grad_weights)));
      },
      "sources"_a, "weights"_a, "states"_a, "argmax"_a, "gradient"_a);
}

void bind_sampling(py::module_& module) {
  py::class_<EdgeSampler>(module, "EdgeSampler")
      .def(py::init([](const OwnedCsrView& pattern, const Array<Weight>& weights) {
             return without_gil([&] { return EdgeSampler(pattern.csr, view(weights)); });
           }),
           "pattern"_a, "weights"_a);

  // The vectors change in place, so a converted copy would not do.
  module.def(
      "train_embeddings",
      [](Array<float> word_vectors,
         std::vector<std::pair<const EdgeSampler*, Array<float>>> networks, std::int64_t rounds,
         int negatives, double initial_lr, double final_lr, std::uint64_t seed,
         const py::object& progress) {
        std::vector<SampledNetwork> views;
        for (auto& [sampler, vectors] : networks) {
          if (!sampler) throw std::invalid_argument("each network needs a sampler");
          views.push_back({sampler, writable(vectors)});
        }
        without_gil([&] {
          train_embeddings(writable(word_vectors), views,
                           {rounds, negatives, initial_lr, final_lr, seed},
                           interruptible(1, progress));
        });
      },
      "word_vectors"_a.noconvert(), "networks"_a.noconvert(), "rounds"_a, "negatives"_a,
      "initial_lr"_a, "final_lr"_a, "seed"_a, "progress"_a = py::none());
}

void bind_linear_algebra(py::module_& module) {
  py::enum_<Instructions>(module, "Instructions")
      .value("PORTABLE", Instructions::kPortable)
      .value("AVX2", Instructions::kAvx2)
      .value("AVX512", Instructions::kAvx512);
  module.def("widest_instructions", &widest_instructions);
  module.def("to_half", &converted<to_half, float, Half>, "values"_a);
  module.def("from_half", &converted<from_half, Half, float>, "bits"_a);

  module.def(
      "spmm",
      [](const OwnedCsrView& pattern, const Array<Weight>& weights, const Array<float>& dense,
         int threads, Instructions instructions) {
        Array<float> result(std::vector<py::ssize_t>{pattern.csr.rows(), matrix(dense).width});
        without_gil([&] {
          spmm(pattern.csr, view(weights), matrix(dense), writable(result), threads, instructions);
        });
        return result;
      },
      "pattern"_a, "weights"_a, "dense"_a, "threads"_a, "instructions"_a = widest_instructions());

  py::class_<TiledMatrix>(module, "TiledMatrix")
      .def(py::init([](const OwnedCsrView& pattern, const Array<Weight>& weights, int threads) {
             return without_gil([&] { return TiledMatrix(pattern.csr, view(weights), threads); });
           }),
           "pattern"_a, "weights"_a, "threads"_a)
      .def(
          "spmm",
          [](const TiledMatrix& self, const Array<float>& dense, int threads,
             Instructions instructions) {
            Array<float> result(std::vector<py::ssize_t>{self.height, matrix(dense).width});
            without_gil(
                [&] { spmm(self, matrix(dense), writable(result), threads, instructions); });
            return result;
          },
          "dense"_a, "threads"_a, "instructions"_a = widest_instructions());
}

void bind_linear_models(py::module_& module) {
  module.def(
      "count_ngrams",
      [](const OwnedCsrView& corpus, int min_n, int max_n) {
        NgramCounts counts = without_gil([&] { return count_ngrams(corpus.csr, {min_n, max_n}); });
        return py::make_tuple(to_numpy(std::move(counts.keys)),
                              to_numpy(std::move(counts.frequencies)));
      },
      "corpus"_a, "min_n"_a, "max_n"_a);

  py::class_<NgramIndex>(module, "NgramIndex")
      .def(py::init([](const Array<NgramKey>& keys) {
             return without_gil([&] { return NgramIndex(view(keys)); });
           }),
           "keys"_a)
      .def(
          "encode",
          [](const NgramIndex& self, const OwnedCsrView& corpus, int min_n, int max_n,
             bool keep_unknown, int threads) {
            NgramIndex::Encoded encoded = without_gil(
                [&] { return self.encode(corpus.csr, {min_n, max_n}, keep_unknown, threads); });
            return py::make_tuple(to_numpy(std::move(encoded.ids)),
                                  to_numpy(std::move(encoded.offsets)));
          },
          "corpus"_a, "min_n"_a, "max_n"_a, "keep_unknown"_a, "threads"_a);

  module.def(
      "tf_idf",
      [](const OwnedCsrView& corpus, const Array<float>& idf, const Array<float>& position_weights,
         int threads) {
        return without_gil(
            [&] { return tf_idf(corpus.csr, view(idf), view(position_weights), threads); });
      },
      "corpus"_a, "idf"_a, "position_weights"_a, "threads"_a);

  // The duals change in place, so a converted copy would not do.
  module.def(
      "fit_svms",
      [](const std::vector<std::pair<const OwnedCsrView*, Array<Weight>>>& sparse,
         const std::vector<std::pair<Array<float>, float>>& dense, const Array<Index>& rows,
         const Array<bool>& targets, const Array<float>& costs, const Array<float>& positive_scales,
         Array<float> duals, int ratio_power, float tolerance, std::uint64_t seed, int threads,
         const py::object& progress, Instructions instructions) {
        Features features;
        for (const auto& [pattern, values] : sparse) {
          if (!pattern) throw std::invalid_argument("each sparse block needs a pattern");
          features.sparse.push_back({&pattern->csr, view(values)});
        }
        for (const auto& [values, scale] : dense) features.dense.push_back({matrix(values), scale});
        const SvmProblem problem{
            features,  view(rows), matrix(targets), view(costs), view(positive_scales), ratio_power,
            tolerance, seed};
        Array<float> weights(std::vector<py::ssize_t>{
            features.sparse_width() + features.dense_width() + 1, problem.targets.width});
        without_gil([&] {
          fit_svms(problem, writable(duals), writable(weights), interruptible(threads, progress),
                   instructions);
        });
        return weights;
      },
      "sparse"_a, "dense"_a, "rows"_a, "targets"_a, "costs"_a, "positive_scales"_a,
      "duals"_a.noconvert(), "ratio_power"_a, "tolerance"_a, "seed"_a, "threads"_a,
      "progress"_a = py::none(), "instructions"_a = widest_instructions());
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  bind_tokenizer(module);
  bind_builder(module);
  bind_document_graphs(module);
  bind_sampling(module);
  bind_linear_algebra(module);
  bind_linear_models(module);
}
