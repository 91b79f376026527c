#pragma once

#include <string>
#include <string_view>

namespace pt2c {

/// A cursor for the small languages that pt2c parses. Every step first skips white space.
class Scanner {
 public:
  /// `what` names the text in errors.
  Scanner(std::string_view text, std::string_view what) : text_(text), rest_(text), what_(what) {}

  bool at_end();
  bool sees(std::string_view token);
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// The longest run of letters, digits, underscores and `extra` characters; perhaps empty.
  std::string_view word(std::string_view extra = {});
  /// The text between a pair of `quote`, with backslash escapes resolved.
  std::string quoted(char quote);
  /// The text up to the `close` that pairs with an `open` just read, and steps past it.
  std::string_view until_closing(char open, char close);
  std::string_view rest() const { return rest_; }

  /// Throws an Error that says where the scanner stands.
  [[noreturn]] void fail(std::string_view problem) const;

  /// Calls `item` for each comma-separated item up to `close`.
  template <typename Item>
  void list_until(std::string_view close, Item item) {
    for (bool first = true; !accept(close); first = false) {
      if (!first) expect(",");
      item();
    }
  }

 private:
  void skip_space();

  std::string_view text_;
  std::string_view rest_;
  std::string_view what_;
};

}  // namespace pt2c
