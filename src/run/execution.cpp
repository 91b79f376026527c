#include "run/execution.h"

#include <fmt/core.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "ir/tensor.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

Error failure_at(const Node& node, const std::string& call, const std::string& why) {
  std::string where = call.empty() ? "the model fails" : "the model fails on " + call;
  if (node.origin != nullptr) {
    where += fmt::format(" at {}", node.origin->op);
    if (const std::optional<Location> line = node.origin->location())
      where += fmt::format(" ({}:{})", line->file, line->line);
  }
  return Error(fmt::format("{}: {}", where, why));
}

}  // namespace

std::vector<const Input*> given_inputs(const Program& program) {
  std::vector<const Input*> given;
  for (const Input& input : program.inputs) {
    if (input.role == Input::Role::User && input.value.value()) given.push_back(&input);
  }
  return given;
}

Execution::Execution(const Program& program, std::span<const Call> calls)
    : graph_(&program.graph),
      dying_(
          std::make_shared<std::vector<std::vector<ValueId>>>(last_uses(*graph_, graph_->main()))) {
  Frame start;
  for (const Input& input : program.inputs) {
    if (input.initial) start.values[input.value.value().index] = Array(*input.initial);
  }
  const std::vector<const Input*> given = given_inputs(program);
  for (const Call& call : calls) {
    Frame& frame = frames_.emplace_back(start);
    for (size_t i = 0; i < given.size(); ++i)
      frame.values[given[i]->value.value().index] = call.inputs.at(i);
    names_.push_back(call.name);
  }
}

void Execution::advance(const Substitutes& substitutes) {
  report_progress({Progress::Stage::Running, position_, graph_->main().nodes.size()});
  const Node& node = next();
  Step step(*graph_, node);
  for (const auto& [constant, value] : substitutes) step.substitute(constant, value);
  run_in_parallel(frames_.size(), SIZE_MAX, [&](size_t call) {
    try {
      step.run(frames_[call]);
    } catch (const Refusal& refusal) {
      throw failure_at(node, "", "pt2c cannot run it, as " + refusal.reason);
    } catch (const Error& error) {
      throw failure_at(node, names_[call], error.what());
    }
    for (const ValueId id : (*dying_)[position_]) frames_[call].values.erase(id.index);
  });
  ++position_;
}

std::vector<Arrays> Execution::finish() {
  while (!is_done()) advance();
  std::vector<Arrays> outputs(frames_.size());
  for (const Arg& output : graph_->main().outputs) {
    const Arrays values = output.value() ? values_of(output.value()) : Arrays(frames_.size());
    for (size_t call = 0; call < values.size(); ++call) outputs[call].push_back(values[call]);
  }
  return outputs;
}

Arrays Execution::values_of(ValueId id) const {
  if (const Constant* constant = graph_->constant_of(id))
    return Arrays(frames_.size(), Array(*constant));
  Arrays values;
  for (const Frame& frame : frames_) values.push_back(frame.values.at(id.index));
  return values;
}

void Execution::change(ValueId id, const std::function<Array(const Array&)>& replacement) {
  run_in_parallel(frames_.size(), SIZE_MAX, [&](size_t call) {
    Array& value = frames_[call].values.at(id.index);
    value = replacement(value);
  });
}

void Execution::drop_calls(size_t count) {
  frames_.erase(frames_.begin(), frames_.begin() + static_cast<ptrdiff_t>(count));
  names_.erase(names_.begin(), names_.begin() + static_cast<ptrdiff_t>(count));
}

}  // namespace pt2c
