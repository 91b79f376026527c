#pragma once

// Registers ordinary C++ functions as rules. Every rule file includes this, so it stays light.

#include <cstddef>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

#include "ir/tensor.h"

namespace pt2c {

struct Operator;
struct Parameter;

/// What happens to the dtypes of a call's operands before a rule sees them.
enum class Promote : uint8_t {
  None = 0,
  /// Tensors are cast to their common dtype, in which Scalar arguments have their say.
  Common = 1,
  /// As Common, but bool and integers become float32.
  IntToFloat = Common | 2,
  /// A decomposition computes float16 and bfloat16 in float32, and its results are rounded back.
  Halves = 4,
  CommonHalves = Common | Halves,
  OpMath = IntToFloat | Halves,
};

inline bool includes(Promote all, Promote part) {
  return (static_cast<int>(all) & static_cast<int>(part)) == static_cast<int>(part);
}

/// The arguments that a rule's parameters take, in the schema's order. Left out are those that
/// cannot change a value: layout, device, memory format, pin_memory and the like.
class RuleArguments {
 public:
  RuleArguments(const Operator& op, const Args& args);

  const Args& all() const { return args_; }
  /// Refuses unless every argument past the first `count` has its default.
  void require_consumed(size_t count) const;

  // Each refuses an argument that is not of this type.
  void read(size_t index, Tensor& out) const;
  void read(size_t index, Dim& out) const;
  void read(size_t index, int64_t& out) const;
  void read(size_t index, double& out) const;
  void read(size_t index, bool& out) const;
  void read(size_t index, std::string_view& out) const;
  void read(size_t index, DType& out) const;
  void read(size_t index, Tensors& out) const;
  void read(size_t index, std::vector<MaybeTensor>& out) const;
  void read(size_t index, Shape& out) const;
  void read(size_t index, Ints& out) const;
  void read(size_t index, std::vector<double>& out) const;
  void read(size_t index, Arg& out) const;
  template <typename T>
  void read(size_t index, std::optional<T>& out) const {
    if (!is_absent(index)) read(index, out.emplace());
  }

  template <typename T>
  T get(size_t index) const {
    T value{};
    read(index, value);
    return value;
  }

 private:
  bool is_absent(size_t index) const;
  const Arg& at(size_t index) const;
  const Args& list_at(size_t index) const;
  std::string name_of(size_t index) const;

  const Operator& op_;
  const Args& args_;
  std::vector<size_t> positions_;
};

/// Whether the parameter is one that RuleArguments leaves out.
bool is_inert(const Parameter& parameter);

/// One way to lower one operator. A refusal passes the call on to the next rule.
struct Rule {
  /// Serves only calls whose tensors in the space-separated `parameters` have one of `allowed`,
  /// and the same one. With no names given, that is said of the first parameter.
  Rule& only(DTypeSet allowed, std::string_view parameters = {});
  /// Serves only this opset and later ones.
  Rule& since(int opset);
  /// Is right for complex operands too.
  Rule& also_complex();
  /// Serves only calls with a complex operand or dtype.
  Rule& only_complex();

  std::string_view op;
  bool is_primitive = false;
  Promote promote = Promote::None;
  bool serves_real = true;
  bool serves_complex = false;
  int first_opset = 0;
  DTypeSet dtypes = kAllDTypes;
  std::string_view constrained;

  /// Empty for a rule that takes whatever the operator does, as an alias.
  std::optional<size_t> arity;
  std::optional<Tensors> (*invoke)(const Rule&, const RuleArguments&) = nullptr;
  alignas(void*) std::byte function[48] = {};
};

/// Maps operators to their rules, which are tried in the order of registration.
class RuleSet {
 public:
  using Family = void (*)(RuleSet&);

  RuleSet();
  /// Has each family add its rules, and rejects duplicates.
  explicit RuleSet(std::initializer_list<Family> families);
  RuleSet(RuleSet&& other) noexcept;
  RuleSet& operator=(RuleSet&&) = delete;
  ~RuleSet();

  /// `function` takes the operator's arguments (see RuleArguments) and returns a Tensor, Tensors or
  /// a Dim. It may leave off trailing parameters, and then serves only their defaults. A rule that
  /// is only a shortcut returns an optional, and an empty one where it does not apply: that is far
  /// cheaper than a refusal.
  template <typename Function>
  Rule& add(std::string_view op, Function function, Promote promote = Promote::None) {
    if constexpr (requires { +function; }) {
      return store(op, promote, +function, +function);
    } else {
      return store(op, promote, function, &Function::operator());
    }
  }

  /// Registers the definition of a primitive: a function that checks and normalises its arguments,
  /// and ends in `primitive()`. It runs before any target's rule does.
  template <typename Function>
  Rule& define(std::string_view op, Function function) {
    Rule& rule = add(op, function);
    rule.is_primitive = true;
    return rule.also_complex();
  }

  /// Registers `op` as another name for `target`, which takes the same arguments.
  Rule& alias(std::string_view op, std::string_view target);

  const std::vector<const Rule*>& rules_for(std::string_view op) const;
  /// Sorted.
  std::vector<std::string_view> operators() const;
  /// Throws std::logic_error if some rule is the twin of an earlier one.
  void reject_duplicates() const;

 private:
  struct Table;

  using Outcome = std::optional<Tensors>;
  static Outcome spread(Tensor result);
  static Outcome spread(MaybeTensor result);
  static Outcome spread(Tensors results);
  static Outcome spread(Outcome results);
  static Outcome spread(Dim result);

  template <typename Function, typename... Parameters, size_t... kIndex>
  static Outcome invoke(const Rule& rule, [[maybe_unused]] const RuleArguments& args,
                        std::index_sequence<kIndex...> /*indices*/) {
    const Function& function = *std::launder(reinterpret_cast<const Function*>(rule.function));
    return spread(function(args.get<std::decay_t<Parameters>>(kIndex)...));
  }

  template <typename Function, typename Result, typename... Parameters>
  Rule& store(std::string_view op, Promote promote, Function function,
              Result (* /*signature*/)(Parameters...)) {
    static_assert(
        std::is_trivially_copyable_v<Function> && sizeof function <= sizeof Rule::function,
        "a rule may capture only a few plain values");
    Rule& rule = append(op, promote, sizeof...(Parameters));
    new (rule.function) Function(function);
    rule.invoke = [](const Rule& self, const RuleArguments& args) {
      return invoke<Function, Parameters...>(self, args, std::index_sequence_for<Parameters...>());
    };
    return rule;
  }

  template <typename Function, typename Result, typename... Parameters>
  Rule& store(std::string_view op, Promote promote, Function function,
              Result (Function::* /*signature*/)(Parameters...) const) {
    return store(op, promote, function, static_cast<Result (*)(Parameters...)>(nullptr));
  }

  Rule& append(std::string_view op, Promote promote, size_t arity);

  Table* table_;  // Not a unique_ptr, because <memory> is slow to compile.
};

}  // namespace pt2c
