#include "bindings/arrays.hpp"
#include "kernels/adjacency.hpp"
#include "kernels/document_edges.hpp"
#include "kernels/document_graphs.hpp"
#include "kernels/max_aggregate.hpp"
#include "kernels/negative_sampling.hpp"
#include "kernels/word_edges.hpp"

namespace textgraph::bindings {
namespace {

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
      .def(py::init([](const OwnedCsrView& pattern, const Array<Weight>& weights) {
             const CsrView& from = pattern.csr;
             if (view(weights).size() != from.indices.size()) {
               throw std::invalid_argument("there must be a weight for each column");
             }
             Csr copy{from.columns,
                      {from.offsets.begin(), from.offsets.end()},
                      Buffer<Index>(from.indices.size()),
                      Buffer<Weight>(from.indices.size())};
             std::ranges::copy(from.indices, copy.indices.begin());
             std::ranges::copy(view(weights), copy.weights.begin());
             return copy;
           }),
           "pattern"_a, "weights"_a)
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
      "count_cooccurrences",
      [](const OwnedCsrView& corpus, int window, Counting counting) {
        Cooccurrences found =
            without_gil([&] { return count_cooccurrences(corpus.csr, window, counting, {}); });
        return py::make_tuple(to_numpy(std::move(found.counts)), to_numpy(std::move(found.columns)),
                              to_numpy(std::move(found.offsets)),
                              to_numpy(std::move(found.window_frequencies)), found.windows);
      },
      "corpus"_a, "window"_a, "counting"_a);

  module.def(
      "word_edges_from_counts",
      [](const OwnedCsrView& pairs, const Array<std::int64_t>& counts,
         const Array<std::int64_t>& window_frequencies, std::int64_t windows, double min_pmi,
         Index top_k, int threads) {
        const py::object no_progress = py::none();
        return without_gil([&] {
          return word_edges_from_counts(pairs.csr, view(counts), view(window_frequencies), windows,
                                        min_pmi, top_k, interruptible(threads, no_progress));
        });
      },
      "pairs"_a, "counts"_a, "window_frequencies"_a, "windows"_a, "min_pmi"_a, "top_k"_a,
      "threads"_a);

  module.def(
      "document_frequencies",
      [](const OwnedCsrView& corpus) {
        return to_numpy(without_gil([&] { return document_frequencies(corpus.csr); }));
      },
      "corpus"_a);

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

}  // namespace

void bind_graphs(py::module_& module) {
  bind_builder(module);
  bind_document_graphs(module);
  bind_sampling(module);
}

}  // namespace textgraph::bindings
