#include "bindings/arrays.hpp"
#include "kernels/half.hpp"
#include "kernels/prototypes.hpp"
#include "kernels/spmm.hpp"
#include "kernels/svm.hpp"

namespace textgraph::bindings {
namespace {

template <auto convert, typename From, typename To>
Array<To> converted(const Array<From>& values) {
  Array<To> result(std::ssize(view(values)));
  without_gil([&] { convert_all<convert>(view(values), result.mutable_data()); });
  return result;
}

void bind_products(py::module_& module) {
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
      "nearest_prototypes",
      [](const OwnedCsrView& vectors, const Array<Weight>& weights,
         const Array<std::int64_t>& classes, const KeyIndex& keys,
         const Array<std::int8_t>& prototypes) {
        return to_numpy(without_gil([&] {
          return nearest_prototypes(vectors.csr, view(weights), view(classes), keys,
                                    matrix(prototypes));
        }));
      },
      "vectors"_a, "weights"_a, "classes"_a, "keys"_a, "prototypes"_a);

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

void bind_linear_algebra(py::module_& module) {
  bind_products(module);
  bind_linear_models(module);
}

}  // namespace textgraph::bindings
