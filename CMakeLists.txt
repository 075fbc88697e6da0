cmake_minimum_required(VERSION 3.18)
project(textgraph LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# There are no C++ modules, and scanning for them needs a tool that not every Clang comes with.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
option(TEXTGRAPH_KERNEL_TESTS "Build the kernel tests beside the extension too" OFF)
set(TEXTGRAPH_KERNEL_FLAGS "" CACHE STRING "Compiler flags for the kernels alone, such as -O1")
set(TEXTGRAPH_SANITIZE "" CACHE STRING "Sanitizers for the kernel tests, such as address,undefined")

if(MSVC)
  message(FATAL_ERROR
    "The kernels need GNU vector extensions and GCC-style options, so MSVC and clang-cl cannot "
    "build them. Use GCC or Clang: see docs/platforms.md.")
endif()

# Fused multiply-adds round differently, and a graph should not depend on the processor.
add_compile_options(-Wall -Wextra -ffp-contract=off)
# Only the hints that vectorise loops: no OpenMP runtime is linked.
add_compile_options(-fopenmp-simd -fno-trapping-math)
if(TEXTGRAPH_SANITIZE)
  add_compile_options(-fsanitize=${TEXTGRAPH_SANITIZE} -fno-sanitize-recover=all -g -O1)
  add_link_options(-fsanitize=${TEXTGRAPH_SANITIZE})
endif()

find_package(Threads REQUIRED)
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter)
endif()

set(unicode_tables ${CMAKE_CURRENT_BINARY_DIR}/unicode_tables.inc)
add_custom_command(OUTPUT ${unicode_tables}
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cpp/make_unicode_tables.py ${unicode_tables}
  DEPENDS cpp/make_unicode_tables.py
  VERBATIM)

add_library(kernels STATIC
  ${unicode_tables}
  cpp/kernels/adjacency.cpp
  cpp/kernels/csr.cpp
  cpp/kernels/csr_view.cpp
  cpp/kernels/document_edges.cpp
  cpp/kernels/document_graphs.cpp
  cpp/kernels/lexicon.cpp
  cpp/kernels/max_aggregate.cpp
  cpp/kernels/negative_sampling.cpp
  cpp/kernels/ngrams.cpp
  cpp/kernels/parallel.cpp
  cpp/kernels/prototypes.cpp
  cpp/kernels/ragged.cpp
  cpp/kernels/simd.cpp
  cpp/kernels/spmm.cpp
  cpp/kernels/svm.cpp
  cpp/kernels/text_features.cpp
  cpp/kernels/text_scorer.cpp
  cpp/kernels/tf_idf.cpp
  cpp/kernels/tiles.cpp
  cpp/kernels/tokenizer.cpp
  cpp/kernels/unicode.cpp
  cpp/kernels/vocabulary.cpp
  cpp/kernels/window_index.cpp
  cpp/kernels/word_edges.cpp)
target_compile_options(kernels PRIVATE ${TEXTGRAPH_KERNEL_FLAGS})
target_include_directories(kernels PUBLIC cpp PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kernels PUBLIC Threads::Threads)

if(SKBUILD)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_native
    cpp/bindings/graphs.cpp
    cpp/bindings/linear_algebra.cpp
    cpp/bindings/module.cpp
    cpp/bindings/text.cpp)
  target_link_libraries(_native PRIVATE kernels)
  # A Clang from outside the system may compile against a newer libstdc++ than NumPy has loaded.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    include(CheckLinkerFlag)
    check_linker_flag(CXX -static-libstdc++ HAS_STATIC_LIBSTDCXX)
    if(HAS_STATIC_LIBSTDCXX)
      target_link_options(_native PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
    endif()
  endif()
  install(TARGETS _native DESTINATION textgraph_tui)
  # Not a second package in pyproject.toml: an editable install would put its parents on the path.
  install(DIRECTORY datasets DESTINATION textgraph_tui PATTERN __pycache__ EXCLUDE)
  # `import textgraph` and `python -m textgraph`
  install(FILES textgraph_tui/_alias.py DESTINATION textgraph RENAME __init__.py)
  install(FILES textgraph_tui/__main__.py textgraph_tui/py.typed DESTINATION textgraph)
endif()

if(NOT SKBUILD OR TEXTGRAPH_KERNEL_TESTS)
  enable_testing()
  add_executable(kernel_tests
    cpp/tests/kernel_tests.cpp
    cpp/tests/linear_algebra_tests.cpp
    cpp/tests/model_kernel_tests.cpp
    cpp/tests/tokenizer_tests.cpp)
  target_link_libraries(kernel_tests PRIVATE kernels)
  add_test(NAME kernels COMMAND kernel_tests)
endif()
