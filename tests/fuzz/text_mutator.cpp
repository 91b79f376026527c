// Mutates JSON, IR text and size expressions by words and list items. Most changes of single bytes
// would stop at the parser.

#include <cctype>
#include <cstring>
#include <random>

#include "base/text.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace pt2c {
namespace {

constexpr std::string_view kNumbers =
    "0 0 1 1 2 3 4 5 7 -1 -1 -2 -3 -5 64 65 4097 2147483647 2147483648 -2147483649 "
    "4611686018427387904 9223372036854775807 -9223372036854775807 -9223372036854775808";
constexpr std::string_view kDTypes =
    "bool uint8 int8 int16 int32 int64 uint64 float16 bfloat16 float32 float64 complex64 "
    "complex128 float8_e4m3fn float8_e8m0fnu";
constexpr std::string_view kLiterals =
    R"(None True False [] [0] [1,1] 0.5 -0.0 1e300 inf nan "" s0)";

/// A part of the text.
struct Span {
  size_t start;
  size_t length;
};

bool is_in_word(char c) { return std::isalnum(c & 0xff) != 0 || contains("_.%-", {&c, 1}); }

class Mutator {
 public:
  Mutator(std::string text, unsigned seed) : text_(std::move(text)), random_(seed) {}

  std::string mutated() && {
    const size_t choice = below(10);
    if (choice < 4) change_word(is_number, kNumbers);
    if (choice == 4) change_word(is_dtype, kDTypes);
    if (choice == 5) change_word(is_name, "");
    if (choice > 5) change_item();
    return std::move(text_);
  }

 private:
  static bool is_number(std::string_view word) { return parse_real(word).has_value(); }
  static bool is_dtype(std::string_view word) { return is_one_of(word, kDTypes); }
  static bool is_name(std::string_view word) { return !is_number(word); }

  size_t below(size_t count) { return random_() % count; }
  std::string at(Span span) const { return text_.substr(span.start, span.length); }

  std::string one_of(std::string_view words) {
    const std::vector<std::string_view> all = split(words, ' ');
    return std::string(all[below(all.size())]);
  }

  /// A word for which `fits` holds, or an empty span if a few tries find none.
  Span some_word(const auto& fits) {
    constexpr int kTries = 100;
    for (int i = 0; i < kTries; ++i) {
      size_t start = below(text_.size());
      size_t end = start;
      while (start > 0 && is_in_word(text_[start - 1])) --start;
      while (end < text_.size() && is_in_word(text_[end])) ++end;
      if (end > start && fits(at({start, end - start}))) return {start, end - start};
    }
    return {0, 0};
  }

  /// Changing it everywhere keeps the recorded types consistent, and so reaches the writers.
  void change_word(bool (*fits)(std::string_view), std::string_view choices) {
    const Span span = some_word(fits);
    const std::string old_word = at(span);
    if (old_word.empty()) return;
    const auto is_alike = [&](std::string_view word) { return word[0] == old_word[0]; };
    const std::string word = choices.empty() ? at(some_word(is_alike)) : one_of(choices);
    if (below(3) != 0) {
      text_.replace(span.start, span.length, word);
      return;
    }
    for (size_t end = text_.size(); end > 0;) {
      const size_t start = text_.rfind(old_word, end - 1);
      if (start == std::string::npos) return;
      const bool is_whole = (start == 0 || !is_in_word(text_[start - 1])) &&
                            !is_in_word(text_[start + old_word.size()]);
      if (is_whole) text_.replace(start, old_word.size(), word);
      end = start;
    }
  }

  /// What stands between two commas or brackets of one level.
  Span some_item() {
    const size_t lead = text_.find_first_of("([{,", below(text_.size()));
    if (lead == std::string::npos) return {text_.size(), 0};
    size_t end = lead + 1;
    for (int depth = 0; end < text_.size(); ++end) {
      const char c = text_[end];
      if (c == '(' || c == '[' || c == '{') ++depth;
      if (c == ')' || c == ']' || c == '}') --depth;
      if (depth < 0 || (depth == 0 && c == ',')) break;
    }
    return {lead + 1, end - lead - 1};
  }

  void change_item() {
    const Span item = some_item();
    const size_t choice = below(6);
    if (choice == 0) text_.insert(item.start, at(item) + ",");
    if (choice == 1) text_.replace(item.start, item.length, at(some_item()));
    if (choice == 2) text_.replace(item.start, item.length, one_of(kLiterals));
    if (choice == 3) text_.insert(item.start + item.length, "," + one_of(kNumbers));
    if (choice < 4) return;
    const bool follows_comma = text_[item.start - 1] == ',';
    const bool has_comma = follows_comma || text_[item.start + item.length] == ',';
    text_.erase(item.start - (follows_comma ? 1 : 0), item.length + (has_comma ? 1 : 0));
  }

  std::string text_;
  std::mt19937 random_;
};

}  // namespace
}  // namespace pt2c

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  if (size == 0 || seed % 8 == 0) return LLVMFuzzerMutate(data, size, capacity);
  const std::string text = pt2c::Mutator({data, data + size}, seed).mutated();
  if (text.size() > capacity) return size;
  std::memcpy(data, text.data(), text.size());
  return text.size();
}
