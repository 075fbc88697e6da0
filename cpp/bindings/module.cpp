#include "bindings/arrays.hpp"

PYBIND11_MODULE(_native, module) {
  textgraph::bindings::bind_graphs(module);
  textgraph::bindings::bind_linear_algebra(module);
  textgraph::bindings::bind_text(module);
}
