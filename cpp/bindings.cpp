// Converts arrays and releases the GIL. The kernels check the values.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>

#include "kernels/adjacency.hpp"
#include "kernels/document_edges.hpp"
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

}  // namespace

PYBIND11_MODULE(_native, module) {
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
