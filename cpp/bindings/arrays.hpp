// The bindings convert arrays and release the GIL. The kernels check the values.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <utility>

#include "kernels/csr_view.hpp"
#include "kernels/dense.hpp"

namespace textgraph::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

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

// Ctrl-C is noticed whenever progress is reported.
inline Execution interruptible(int threads, const py::object& progress) {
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

void bind_graphs(py::module_& module);
void bind_linear_algebra(py::module_& module);
void bind_text(py::module_& module);

}  // namespace textgraph::bindings
