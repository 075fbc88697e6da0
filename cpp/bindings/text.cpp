#include <mutex>
#include <tuple>

#include "bindings/arrays.hpp"
#include "kernels/text_scorer.hpp"
#include "kernels/vocabulary.hpp"

namespace textgraph::bindings {
namespace {

Text text_of(py::handle string) {
  PyObject* const object = string.ptr();
  if (!PyUnicode_Check(object)) throw py::type_error("each text must be a str");
  const py::ssize_t length = PyUnicode_GetLength(object);
  if (length < 0) throw py::error_already_set();
  return {PyUnicode_DATA(object), std::size_t(length), int(PyUnicode_KIND(object))};
}

// Python's strings, read where they lie. The tuple keeps them alive while the GIL is released.
struct OwnedTexts {
  explicit OwnedTexts(const py::iterable& given) : strings(given) {
    texts.reserve(strings.size());
    for (const py::handle string : strings) texts.push_back(text_of(string));
  }

  py::tuple strings;
  std::vector<Text> texts;
};

py::object to_str(std::string_view utf8) {
  PyObject* const string = PyUnicode_DecodeUTF8(utf8.data(), std::ssize(utf8), "surrogatepass");
  if (!string) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(string);
}

py::tuple to_arrays(Ragged rows) {
  return py::make_tuple(to_numpy(std::move(rows.ids)), to_numpy(std::move(rows.offsets)));
}

// The code points that append(text, points) gives for each text.
template <auto append>
py::tuple code_points(const py::iterable& strings) {
  const OwnedTexts owned(strings);
  return to_arrays(without_gil([&] {
    Ragged rows;
    for (const Text text : owned.texts) {
      append(text, rows.ids);
      rows.offsets.push_back(std::ssize(rows.ids));
    }
    return rows;
  }));
}

// Tokenises documents and builds their vocabulary.
struct WordNumberer {
  WordNumberer(Tokenization tokenization, std::size_t max_token_length)
      : tokenizer(tokenization, max_token_length) {}

  Tokenizer tokenizer;
  Lexicon lexicon;
  Ragged documents;
  std::mutex guard;
};

void bind_tokenizer(py::module_& module) {
  py::enum_<Tokenization>(module, "Tokenization")
      .value("UNICODE", Tokenization::kUnicode)
      .value("TEXTGCN", Tokenization::kTextGcn)
      .value("SGC", Tokenization::kSgc);

  module.def(
      "split",
      [](const py::str& text, Tokenization tokenization, std::size_t max_token_length) {
        Tokenizer tokenizer(tokenization, max_token_length);
        tokenizer.split(text_of(text));
        py::list tokens, starts, ends;
        for (std::size_t at = 0; at < tokenizer.size(); ++at) {
          tokens.append(to_str(tokenizer.token(at)));
          starts.append(tokenizer.span(at).start);
          ends.append(tokenizer.span(at).end);
        }
        return py::make_tuple(tokens, starts, ends);
      },
      "text"_a, "tokenization"_a, "max_token_length"_a);

  py::class_<WordNumberer>(module, "WordNumberer")
      .def(py::init<Tokenization, std::size_t>(), "tokenization"_a, "max_token_length"_a)
      .def(
          "add_texts",
          [](WordNumberer& self, const py::iterable& texts) {
            const OwnedTexts owned(texts);
            without_gil([&] {
              const std::lock_guard lock(self.guard);
              for (const Text text : owned.texts) {
                self.tokenizer.split(text);
                self.lexicon.add_all(self.tokenizer, self.documents.ids);
                self.documents.offsets.push_back(std::ssize(self.documents.ids));
              }
            });
          },
          "texts"_a)
      .def("take", [](WordNumberer& self) {
        const auto lock = without_gil([&] { return std::unique_lock(self.guard); });
        py::list words;
        for (Index id = 0; id < self.lexicon.size(); ++id) {
          words.append(to_str(self.lexicon.word(id)));
        }
        return py::make_tuple(words, to_arrays(std::exchange(self.documents, {})));
      });

  module.def("normalized_code_points", &code_points<unicode::append_normalized>, "texts"_a);
  module.def("padded_code_points", &code_points<append_padded>, "words"_a);
}

void bind_vocabulary(py::module_& module) {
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

void bind_ngrams(py::module_& module) {
  module.attr("CODE_POINTS") = kCodePoints;

  module.def(
      "count_ngrams",
      [](const OwnedCsrView& corpus, int min_n, int max_n) {
        NgramCounts counts = without_gil([&] { return count_ngrams(corpus.csr, {min_n, max_n}); });
        return py::make_tuple(to_numpy(std::move(counts.keys)),
                              to_numpy(std::move(counts.frequencies)));
      },
      "corpus"_a, "min_n"_a, "max_n"_a);

  py::class_<KeyIndex>(module, "KeyIndex")
      .def(py::init([](const Array<NgramKey>& keys) {
             return without_gil([&] { return KeyIndex(view(keys)); });
           }),
           "keys"_a)
      .def(
          "encode",
          [](const KeyIndex& self, const OwnedCsrView& corpus, int min_n, int max_n,
             bool keep_absent, int threads) {
            return to_arrays(without_gil(
                [&] { return self.encode(corpus.csr, {min_n, max_n}, keep_absent, threads); }));
          },
          "corpus"_a, "min_n"_a, "max_n"_a, "keep_absent"_a, "threads"_a);

  module.def(
      "tf_idf",
      [](const OwnedCsrView& corpus, const Array<float>& idf, const Array<float>& position_weights,
         const Array<double>& other_squares, int threads) {
        return without_gil([&] {
          return tf_idf(corpus.csr, view(idf), view(position_weights), view(other_squares),
                        threads);
        });
      },
      "corpus"_a, "idf"_a, "position_weights"_a, "other_squares"_a, "threads"_a);
}

// A kernel's object, with the Python objects that it reads.
template <typename T>
struct Holding {
  T value;
  py::tuple held;
};

// An index, and the least and the greatest n
using NgramArguments = std::tuple<py::object, int, int>;
// The idf, k1, b, delta and the mean length
using Bm25Arguments = std::tuple<Array<double>, double, double, double, double>;

Ngrams ngrams_of(const NgramArguments& arguments) {
  const auto& [index, min_n, max_n] = arguments;
  if (!py::isinstance<KeyIndex>(index)) throw py::type_error("n-grams need a KeyIndex");
  return {index.cast<const KeyIndex*>(), {min_n, max_n}};
}

std::optional<Bm25> bm25_of(const std::optional<Bm25Arguments>& arguments) {
  if (!arguments) return std::nullopt;
  const auto& [idf, k1, b, delta, mean_length] = *arguments;
  return Bm25{view(idf), {Weighting::kBm25Plus, k1, b, delta, mean_length}};
}

void bind_features(py::module_& module) {
  py::enum_<View>(module, "View")
      .value("WORDS", View::kWords)
      .value("OPENING", View::kOpening)
      .value("PAIRS", View::kPairs)
      .value("RARE_PAIRS", View::kRarePairs)
      .value("CHARACTERS", View::kCharacters)
      .value("UNKNOWN_WORDS", View::kUnknownWords)
      .value("EMBEDDED_WORDS", View::kEmbeddedWords)
      .value("EMBEDDED_OPENING", View::kEmbeddedOpening)
      .value("LINKED_WORDS", View::kLinkedWords)
      .value("LINKED_OPENING", View::kLinkedOpening);

  py::class_<WordReader>(module, "WordReader")
      .def(py::init([](Tokenization tokenization, std::size_t max_token_length,
                       const py::iterable& spellings, const Array<Index>& in_vocabulary,
                       const Array<Index>& to_model) {
             return WordReader(tokenization, max_token_length, OwnedTexts(spellings).texts,
                               view(in_vocabulary), view(to_model));
           }),
           "tokenization"_a, "max_token_length"_a, "spellings"_a, "in_vocabulary"_a, "to_model"_a);

  py::class_<Holding<FeatureSpace>>(module, "FeatureSpace")
      .def(
          py::init([](const WordReader& reader, const Array<float>& word_idf,
                      const Array<float>& opening_weights, const std::optional<Bm25Arguments>& bm25,
                      const NgramArguments& pairs, const Array<float>& pair_idf,
                      const Array<float>& rare_pair_idf, const NgramArguments& characters,
                      const Array<float>& character_idf, const NgramArguments& of_unknown_words,
                      float unknown_idf, const Array<float>& word_vectors) {
            return Holding<FeatureSpace>{
                {&reader, view(word_idf), view(opening_weights), bm25_of(bm25), ngrams_of(pairs),
                 view(pair_idf), view(rare_pair_idf), ngrams_of(characters), view(character_idf),
                 ngrams_of(of_unknown_words), unknown_idf, matrix(word_vectors)},
                py::make_tuple(word_idf, opening_weights, bm25, pairs, pair_idf, rare_pair_idf,
                               characters, character_idf, of_unknown_words, word_vectors)};
          }),
          py::keep_alive<1, 2>(), "reader"_a, "word_idf"_a, "opening_weights"_a, "bm25"_a,
          "pairs"_a, "pair_idf"_a, "rare_pair_idf"_a, "characters"_a, "character_idf"_a,
          "of_unknown_words"_a, "unknown_idf"_a, "word_vectors"_a);
}

void bind_scorer(py::module_& module) {
  using Table = Holding<WeightTable>;
  py::class_<Table>(module, "WeightTable")
      .def(py::init([](const Array<float>& weights) {
             return Table{WeightTable(matrix(weights)), py::make_tuple(weights)};
           }),
           "weights"_a)
      .def(py::init([](const OwnedCsrView& pattern, const Array<Weight>& weights,
                       const Array<Weight>& shifts) {
             return Table{{pattern.csr, view(weights), view(shifts)},
                          py::make_tuple(weights, shifts)};
           }),
           py::keep_alive<1, 2>(), "pattern"_a, "weights"_a, "shifts"_a);

  static constexpr auto table_of = [](const py::object& table) {
    if (!py::isinstance<Table>(table)) throw py::type_error("each term needs a WeightTable");
    return table.cast<const Table&>().value;
  };
  // A view, its label sums, its degrees, the mean label and the smoothing
  using Propagation = std::tuple<View, py::object, Array<float>, Array<float>, float>;
  py::class_<Holding<TextScorer>>(module, "TextScorer")
      .def(py::init([](const Holding<FeatureSpace>& space, std::int64_t classes,
                       const std::vector<std::pair<View, py::object>>& coefficients,
                       const std::vector<Propagation>& propagations) {
             std::vector<LinearTerm> linear;
             for (const auto& [name, table] : coefficients)
               linear.push_back({name, table_of(table)});
             std::vector<PropagationTerm> propagated;
             for (const auto& [name, table, degrees, mean, smoothing] : propagations) {
               propagated.push_back({name, table_of(table), view(degrees), view(mean), smoothing});
             }
             return Holding<TextScorer>{{space.value, classes, linear, propagated},
                                        py::make_tuple(coefficients, propagations)};
           }),
           py::keep_alive<1, 2>(), "space"_a, "classes"_a, "coefficients"_a, "propagations"_a)
      .def(
          "score",
          [](const Holding<TextScorer>& self, const py::iterable& texts, int threads) {
            const OwnedTexts owned(texts);
            Array<float> scores(
                std::vector<py::ssize_t>{std::ssize(owned.texts), self.value.classes()});
            ReadTexts read = without_gil(
                [&] { return self.value.score(owned.texts, writable(scores), threads); });
            return py::make_tuple(scores, to_arrays(std::move(read.words)),
                                  to_numpy(std::move(read.unknown)));
          },
          "texts"_a, "threads"_a);
}

}  // namespace

void bind_text(py::module_& module) {
  bind_tokenizer(module);
  bind_vocabulary(module);
  bind_ngrams(module);
  bind_features(module);
  bind_scorer(module);
}

}  // namespace textgraph::bindings
