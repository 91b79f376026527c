#include "run/step.h"

#include <bit>
#include <list>

#include "base/progress.h"
#include "ir/builder.h"
#include "kernels/kernel.h"
#include "ops/core/control.h"
#include "ops/core/promotion.h"
#include "run/target.h"
#include "sym/substitution.h"

namespace pt2c {
namespace {

/// Empty if the frame lacks one of its symbols.
std::optional<int64_t> size_in(const Frame& frame, Dim size) {
  if (size.is_static()) return size.constant_term();
  for (const Atom* symbol : symbols_in(size)) {
    if (!frame.symbols.contains(symbol)) return std::nullopt;
  }
  return Substitution([&](const Atom& symbol) { return frame.symbols.at(&symbol); })
      .of(size)
      .constant_term();
}

int64_t known_size(const Frame& frame, Dim size) {
  const std::optional<int64_t> known = size_in(frame, size);
  if (!known) refuse("the size " + to_string(size) + " follows from no input and no result");
  return *known;
}

std::optional<Ints> sizes_in(const Frame& frame, const Shape& shape) {
  Ints sizes;
  for (const Dim each : shape) {
    const std::optional<int64_t> size = size_in(frame, each);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

/// `args` with numbers for their sizes, and what `replace` gives for each value.
template <typename Replace>
Args resolved(Args args, const Frame& frame, Replace replace) {
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (leaf.value()) leaf = replace(leaf.value());
      if (!leaf.dim().is_static()) leaf = known_size(frame, leaf.dim());
    });
  }
  return args;
}

/// Calls `visit(id)` for each value that the node or its blocks read.
template <typename Visit>
void for_each_use(const Graph& graph, const Node& node, Visit visit) {
  for_each_value(node.args, visit);
  for (const Arg& arg : node.args) {
    if (!arg.block()) continue;
    for (const NodeId id : graph[arg.block()].nodes) for_each_use(graph, graph[id], visit);
    for_each_value(graph[arg.block()].outputs, visit);
  }
}

Array stacked(const Arrays& rows) {
  Ints sizes = rows[0].sizes();
  sizes.insert(sizes.begin(), std::ssize(rows));
  const Array all(rows[0].dtype(), sizes);
  std::byte* to = all.data();
  for (const Array& row : rows) {
    require_fit(row.sizes() == rows[0].sizes());
    to = std::ranges::copy(row.bytes(), to).out;
  }
  return all;
}

}  // namespace

std::vector<std::vector<ValueId>> last_uses(const Graph& graph, const Block& block) {
  std::unordered_map<uint32_t, size_t> last;
  for (const ValueId input : block.inputs) last[input.index] = 0;
  for (size_t i = 0; i < block.nodes.size(); ++i) {
    for_each_use(graph, graph[block.nodes[i]], [&](ValueId id) {
      if (const auto own = last.find(id.index); own != last.end()) own->second = i;
    });
    for (const ValueId result : graph[block.nodes[i]].results) last[result.index] = i;
  }
  for_each_value(block.outputs, [&](ValueId id) { last.erase(id.index); });
  std::vector<std::vector<ValueId>> dying(block.nodes.size() + 1);
  for (const auto& [index, place] : last) dying[place].emplace_back(index);
  return dying;
}

/// The steps of a nested block or of a decomposition.
class Step::Sequence {
 public:
  Sequence(const Graph& graph, const Block& block)
      : graph_(graph), block_(block), dying_(last_uses(graph, block)) {
    for (const NodeId id : block.nodes) steps_.emplace_back(graph, graph[id]);
  }

  void substitute(ValueId constant, const Array& value) {
    for (Step& step : steps_) step.substitute(constant, value);
  }

  Arrays run(Frame& frame, const Arrays& inputs) const {
    for (size_t i = 0; i < inputs.size(); ++i) frame.values[block_.inputs[i].index] = inputs[i];
    // A loop's body may find other sizes in each pass.
    for (const NodeId id : block_.nodes) {
      if (graph_[id].op->name == Builder::kSymbol)
        frame.symbols.erase(graph_[id].args[0].dim().as_symbol());
    }
    auto dying = dying_.begin();
    for (const Step& step : steps_) {
      step.run(frame);
      for (const ValueId id : *dying++) frame.values.erase(id.index);
    }
    Arrays outputs;
    for (const Arg& output : block_.outputs) {
      const Constant* constant = graph_.constant_of(output.value());
      outputs.push_back(constant != nullptr ? Array(*constant)
                                            : frame.values.at(output.value().index));
    }
    return outputs;
  }

 private:
  const Graph& graph_;
  const Block& block_;
  std::vector<std::vector<ValueId>> dying_;
  std::list<Step> steps_;
};

struct Step::Expansion {
  explicit Expansion(Graph made) : graph(std::move(made)) {}

  Graph graph;
  Sequence steps{graph, graph.main()};
};

Step::Step(const Graph& graph, const Node& node) : graph_(graph), node_(node) {
  for (const Arg& arg : node.args) {
    if (arg.block()) blocks_.emplace_back(graph, graph[arg.block()]);
  }
}

Step::~Step() = default;

void Step::substitute(ValueId constant, const Array& value) {
  constants_[constant.index] = value;
  for (Sequence& block : blocks_) block.substitute(constant, value);
}

void Step::run(Frame& frame) const {
  const Args& args = node_.args;
  Arrays results;
  if (node_.op->name == Builder::kSymbol) {
    const Array x = args[1].value() ? value_of(args[1].value(), frame) : Array();
    frame.symbols[args[0].dim().as_symbol()] = !x ? known_size(frame, args[3].dim())
                                               : args[2].is_none()
                                                   ? x.at(0).integer
                                                   : x.size(args[2].dim().constant_term());
  } else if (node_.op->name == Builder::kNumber) {
    results = {value_of(args[0].value(), frame)};
  } else if (node_.op->name == kIf) {
    results = blocks_[value_of(args[0].value(), frame).at(0).integer != 0 ? 0 : 1].run(frame, {});
  } else if (node_.op->name == kLoop) {
    results = run_loop(frame);
  } else {
    results = has_kernel(*node_.op, args, graph_) ? run_kernel(frame) : run_expansion(frame);
  }
  for (size_t i = 0; i < node_.results.size(); ++i)
    frame.values[node_.results[i].index] = results.at(i);
}

Array Step::value_of(ValueId id, const Frame& frame) const {
  const Constant* constant = graph_.constant_of(id);
  if (constant == nullptr) return frame.values.at(id.index);
  const std::lock_guard lock(mutex_);
  Array& loaded = constants_[id.index];
  if (!loaded) loaded = Array(*constant);
  return loaded;
}

Arrays Step::run_kernel(const Frame& frame) const {
  const bool is_fast = has_fast_kernel(*node_.op, node_.args, graph_);
  const Type type = node_.results.empty() ? Type() : graph_.type_of(node_.results[0]);
  KernelCall call{node_.op->name,
                  {},
                  {},
                  is_fast ? compute_type(type.dtype) : type.dtype,
                  sizes_in(frame, type.shape).value_or(Ints())};
  call.args = resolved(node_.args, frame, [&](ValueId id) {
    const Array x = value_of(id, frame);
    call.operands.push_back(is_fast ? x.cast_to(DType::Float32) : x);
    return ValueId(call.operands.size() - 1);
  });
  Arrays results = (*(is_fast ? fast_kernel : reference_kernel)(call.op))(call);
  if (is_fast) results[0] = results[0].cast_to(type.dtype);
  return results;
}

Arrays Step::run_expansion(const Frame& frame) const {
  Ints key;
  Arrays inputs;
  const auto is_input = [&](ValueId id) {
    return frame.values.contains(id.index) && !graph_.is_number(id);
  };
  const Args args = resolved(node_.args, frame, [&](ValueId id) {
    if (is_input(id)) {
      const Ints& sizes = inputs.emplace_back(frame.values.at(id.index)).sizes();
      key.insert(key.end(), sizes.begin(), sizes.end());
    } else if (frame.values.contains(id.index)) {
      const Element number = frame.values.at(id.index).at(0);
      key.push_back(number.is_real ? std::bit_cast<int64_t>(number.real) : number.integer);
    }
    return id;
  });
  Arg(args).for_each_leaf([&](const Arg& leaf) { key.push_back(leaf.dim().constant_term()); });

  const auto operand = [&](ValueId id) {
    Builder& builder = Builder::current();
    const Type& type = graph_.type_of(id);
    if (is_input(id)) return builder.input({type.dtype, to_shape(value_of(id, frame).sizes())});
    if (!type.is_number) {
      const auto other = constants_.find(id.index);
      return builder.constant(other != constants_.end() ? other->second.to_constant()
                                                        : *graph_.constant_of(id));
    }
    const Element number = graph_.constant_of(id) != nullptr ? graph_.constant_of(id)->elements()[0]
                                                             : frame.values.at(id.index).at(0);
    return builder.literal(
        is_integer(type.dtype) ? Type::of_size(number.integer) : Type::number(type.dtype),
        {number});
  };
  std::shared_ptr<const Expansion> expansion;
  {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Expansion>& known = expansions_[key];
    if (!known) {
      Types results;
      for (const ValueId result : node_.results) {
        const Type& type = graph_.type_of(result);
        const std::optional<Ints> sizes = sizes_in(frame, type.shape);
        results.push_back({type.dtype, sizes ? to_shape(*sizes) : type.shape});
      }
      known = std::make_shared<Expansion>(decomposed(
          graph_, *node_.op, [&] { return resolved(args, frame, operand); }, results));
    }
    expansion = known;
  }
  Frame own;
  return expansion->steps.run(own, inputs);
}

Arrays Step::run_loop(Frame& frame) const {
  const Args& args = node_.args;
  const int64_t count = args[0].is_none() ? INT64_MAX : known_size(frame, args[0].dim());
  Arrays state{{}, value_of(args[1].value(), frame)};
  for (const Arg& carried : args[2].items()) state.push_back(value_of(carried.value(), frame));
  const size_t carried = args[2].items().size();
  std::vector<Arrays> rows(node_.results.size() - carried);
  for (int64_t step = 0; step < count && state[1].at(0).integer != 0; ++step) {
    report_progress({Progress::Stage::Running, 0, 1});  // So that an endless one can be cancelled.
    state[0] = Array::filled(DType::Int64, {}, Element::of_integer(step));
    const Arrays outputs = blocks_[0].run(frame, state);
    std::copy_n(outputs.begin(), 1 + carried, state.begin() + 1);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(outputs[1 + carried + i]);
  }
  Arrays results(state.begin() + 2, state.end());
  for (const Arrays& each : rows) {
    const Type& type = graph_.type_of(node_.results[results.size()]);
    results.push_back(
        !each.empty()
            ? stacked(each)
            : Array(type.dtype, sizes_in(frame, type.shape).value_or(Ints(type.shape.size()))));
  }
  return results;
}

}  // namespace pt2c
