#include "archive/pickle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/limits.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

using Kind = Pickle::Kind;
using Object = Pickle::Object;

enum class Opcode : uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  BinFloat = 'G',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  ShortBinUnicode = 0x8c,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
};

[[noreturn]] void malformed(std::string_view why) {
  throw Error(fmt::format("a pickle in the archive is malformed: {}", why));
}

/// The stack machine of the pickle format, building objects that refer to each other by index.
class Machine {
 public:
  Machine(Bytes bytes, std::deque<Object>& objects) : rest_(as_text(bytes)), objects_(objects) {}

  uint32_t run() {
    for (auto op = opcode(); op != Opcode::Stop; op = opcode()) step(op);
    return top();
  }

 private:
  void step(Opcode op) {
    switch (op) {
      case Opcode::Proto: take(1); break;
      case Opcode::Frame: take(8); break;
      case Opcode::Mark: mark(); break;
      case Opcode::None: push(Kind::None); break;
      case Opcode::NewTrue: push(Kind::Integer).integer = 1; break;
      case Opcode::NewFalse: push(Kind::Integer).integer = 0; break;
      case Opcode::BinInt: push_signed(4); break;
      case Opcode::BinInt1: push(Kind::Integer).integer = static_cast<int64_t>(number(1)); break;
      case Opcode::BinInt2: push(Kind::Integer).integer = static_cast<int64_t>(number(2)); break;
      case Opcode::Long1: push_signed(number(1)); break;
      case Opcode::BinFloat: push(Kind::Real).text = take(8); break;
      case Opcode::BinUnicode:
      case Opcode::BinBytes:
      case Opcode::BinString: push(Kind::Text).text = take(number(4)); break;
      case Opcode::ShortBinUnicode:
      case Opcode::ShortBinBytes:
      case Opcode::ShortBinString: push(Kind::Text).text = take(number(1)); break;
      case Opcode::Global: push_named_global(); break;
      case Opcode::StackGlobal: push_stacked_global(); break;
      case Opcode::EmptyTuple:
      case Opcode::EmptyList: push(Kind::Sequence); break;
      case Opcode::EmptyDict: push(Kind::Dict); break;
      case Opcode::Tuple: gather(Kind::Sequence, since_mark()); break;
      case Opcode::Tuple1: gather(Kind::Sequence, 1); break;
      case Opcode::Tuple2: gather(Kind::Sequence, 2); break;
      case Opcode::Tuple3: gather(Kind::Sequence, 3); break;
      case Opcode::Reduce:
      case Opcode::NewObj: gather(Kind::Call, 2); break;
      case Opcode::BinPersId: gather(Kind::Persistent, 1); break;
      case Opcode::Append: extend(1); break;
      case Opcode::SetItem: extend(2); break;
      case Opcode::Appends:
      case Opcode::SetItems: extend(since_mark()); break;
      case Opcode::Build: set_state(); break;
      case Opcode::BinPut: remember(number(1)); break;
      case Opcode::LongBinPut: remember(number(4)); break;
      case Opcode::Memoize: remember(memo_.size()); break;
      case Opcode::BinGet: recall(number(1)); break;
      case Opcode::LongBinGet: recall(number(4)); break;
      default: malformed(fmt::format("it uses opcode 0x{:02x}", static_cast<int>(op)));
    }
  }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) malformed("it ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(uint64_t bytes) {
    if (bytes > sizeof(uint64_t)) malformed("an integer is wider than 64 bits");
    uint64_t value = 0;
    std::memcpy(&value, take(bytes).data(), bytes);
    return value;
  }

  Opcode opcode() { return static_cast<Opcode>(number(1)); }

  std::string_view line() {
    const std::string_view text = take(before(rest_, "\n").size());
    take(1);
    return text;
  }

  Object& push(Kind kind) {
    kPickleObjectLimit.enforce(objects_.size() + 1);
    stack_.push_back(static_cast<uint32_t>(objects_.size()));
    objects_.emplace_back().kind = kind;
    return objects_.back();
  }

  void push_signed(uint64_t bytes) {
    const uint64_t bits = number(bytes);
    const uint64_t unused = (64 - 8 * bytes) % 64;
    push(Kind::Integer).integer = static_cast<int64_t>(bits << unused) >> unused;
  }

  void push_named_global() {
    Object& global = push(Kind::Global);
    global.module = line();
    global.text = line();
  }

  void push_stacked_global() {
    const std::vector<uint32_t> parts = pop(2);
    Object& global = push(Kind::Global);
    global.module = objects_[parts[0]].text;
    global.text = objects_[parts[1]].text;
  }

  uint32_t top() const {
    if (stack_.empty()) malformed("its stack runs empty");
    return stack_.back();
  }

  std::vector<uint32_t> pop(size_t count) {
    if (count > stack_.size()) malformed("its stack runs empty");
    std::vector<uint32_t> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  void mark() {
    marks_.push_back(stack_.size());
    kPickleDepthLimit.enforce(marks_.size());
  }

  size_t since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) malformed("a mark is missing");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void gather(Kind kind, size_t count) {
    const std::vector<uint32_t> items = pop(count);
    add_items(push(kind), items);
  }

  void extend(size_t count) {
    const std::vector<uint32_t> items = pop(count);
    add_items(objects_[top()], items);
  }

  void add_items(Object& parent, const std::vector<uint32_t>& items) {
    for (const uint32_t item : items)
      parent.depth = std::max<uint16_t>(parent.depth, objects_[item].depth + 1);
    kPickleDepthLimit.enforce(parent.depth);
    parent.items.insert(parent.items.end(), items.begin(), items.end());
  }

  void set_state() {
    const uint32_t state = pop(1)[0];
    objects_[top()].state = state;
  }

  void remember(uint64_t slot) {
    // Python numbers the slots in order, and stores an object once.
    if (slot > objects_.size()) malformed("it stores more objects than it has");
    memo_[slot] = top();
  }

  void recall(uint64_t slot) {
    const auto found = memo_.find(slot);
    if (found == memo_.end()) malformed("it refers to an object that it never stored");
    stack_.push_back(found->second);
  }

  std::string_view rest_;
  std::deque<Object>& objects_;
  std::vector<uint32_t> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, uint32_t> memo_;
};

}  // namespace

Pickle::Pickle(Bytes bytes) { root_ = Machine(bytes, objects_).run(); }

const Object& Pickle::item(const Object& parent, size_t index) const {
  if (index >= parent.items.size()) malformed("an object lacks one of its parts");
  return objects_[parent.items[index]];
}

const Object& Pickle::item(const Object& parent, size_t index, Kind kind) const {
  const Object& found = item(parent, index);
  if (found.kind != kind) malformed("an object has a part of the wrong type");
  return found;
}

}  // namespace pt2c
